"""Raised text. On the page it stands apart from a number, and in plain text it would join it."""

import re

# No document holds these two: Unicode keeps them for a program's own use.
OPEN, CLOSE = "\ufdd0", "\ufdd1"

_RAISED = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]{{0,200}}){CLOSE}")
_NOTE = re.compile(rf"^[\s*_(-]{{0,8}}{OPEN}\W?(\w{{1,3}})\W?{CLOSE}", re.MULTILINE)
_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[a-z]|[ivx]{1,4}|[*†‡§]{1,3})[\])]?(?: ?[,–-] ?(?:\d{1,3}|[a-z]))*|\[.*\]")
_CURRENCY = r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|PLN|zł|kr|Kč)\b)"
_WHOLE = r"\d+(?:[,.' ]\d{3})*"
_PRICE = re.compile(rf"{_CURRENCY}[ {CLOSE}]?{_WHOLE}\Z")
_BARE_NUMBER = re.compile(rf"(?<![\d.,]){_WHOLE}\Z")
_CURRENCY_NEXT = re.compile(rf"[ {OPEN}]{{0,2}}{_CURRENCY}")
_CENTS = re.compile(r"[.,]?(\d\d)( ?[€$£])?")
_BASE = re.compile(r"(?:(?<![^\W\d])(?:[kcmdµ]?m|ft|in|yd|mi|/s)|(?<![\w.,$€£¥₹])10)\Z")
_POWER = re.compile(r"[-−]?\d{1,2}")
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_NEAR = 24


def raised(text: str) -> str:
    """Marks it for `settled`, which needs the text around it."""
    core = " ".join(text.replace(OPEN, "").replace(CLOSE, "").split())
    return f"{' ' * text.startswith(' ')}{OPEN}{core}{CLOSE}{' ' * text.endswith(' ')}" if core else text


def without_raised(text: str) -> str:
    return _RAISED.sub("", text) if OPEN in text else text


def settled(text: str) -> str:
    """Cents get their point, and powers their own digits. A footnote's mark is left out."""
    notes = set(_NOTE.findall(text))

    def settle(found: re.Match[str]) -> str:
        mark, before = found[1], text[max(0, found.start() - _NEAR) : found.start()].rstrip("*")
        if mark not in notes:
            if cents := _CENTS.fullmatch(mark):
                if before.endswith((".", ",")) and _PRICE.search(before[:-1]):
                    return cents[1]
                priced = cents[2] or not mark.isdigit() or _CURRENCY_NEXT.match(text, found.end())
                if _PRICE.search(before) or (priced and _BARE_NUMBER.search(before)):
                    return ("," if re.search(r"\.\d{3}\Z", before) else ".") + cents[1] + (cents[2] or "")
            if before.endswith("10") and _BASE.search(before) and _POWER.fullmatch(mark):
                return mark.translate(_SUPERSCRIPTS)
        if mark in ("2", "3") and before[-1:].isalpha() and _BASE.search(before):
            return mark.translate(_SUPERSCRIPTS)
        if _MARK.fullmatch(mark):
            return " " * (before[-1:].isalnum() and text[found.end() : found.end() + 1].isalnum())
        return " " * (before[-1:].isdigit() and mark[0].isdigit()) + mark

    return _RAISED.sub(settle, text).replace(OPEN, " ").replace(CLOSE, "")
