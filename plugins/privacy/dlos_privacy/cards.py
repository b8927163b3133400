"""Payment card numbers: a printed shape, an issuer's prefix and length, and the Luhn checksum."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import luhn

from dlos_privacy.detector import Detector, Kind, Match, data_file
from dlos_privacy.surroundings import has_cue, has_other_label, is_glued, is_in_decimal

CARD = Kind("card-number", "a payment card number", "[card number]", "Give at most its last four digits.", 4)

_CUE = re.compile(
    r"card|visa|amex|american express|maestro|discover|unionpay|jcb|(?<![a-z])(?:cc|pan)(?![a-z])|卡|银联"
)
_GAP = r"(?: ?- ?|\.|[ \t\r\n]{1,2})"
# Its group is empty if the first four digits stand apart.
_START = re.compile(rf"(?<![0-9])[2-689][0-9]{{3}}(?=([0-9]{{2}}|(?={_GAP}[0-9]{{4}})))")
# Longest first: 16 digits may be the start of 19, or be followed by a security code.
_SHAPES = [
    re.compile(rf"{shape}(?![0-9])".replace("~", _GAP), re.ASCII)
    for shape in (
        r"\d{4}~\d{4}~\d{4}~\d{4}~\d{3}",
        r"(?:\d{13,19}|\d{4}~\d{4}~\d{4}~\d{1,4}|\d{4}~\d{6}~\d{4,5}|\d{6}~\d{13})",
    )
]
_DATE = r"(?:(?:0[1-9]|1[0-2])[2-4][0-9]|20[0-4][0-9])"
_GROUP_BEFORE = re.compile(rf"(?<=(?<![0-9/.-])[0-9]{{4}}\s)(?<!{_DATE}\s)|(?<=[A-Z]{{2}}[0-9]{{2}} )")
_GROUP_AFTER = re.compile(rf" (?!{_DATE})[0-9]{{4}}(?![0-9/.-][0-9])")
_LETTER_OR_DIGIT = re.compile(r"[A-Za-z0-9]")
_WITHOUT_GAPS = str.maketrans("", "", " \t\r\n.-")
_ISSUERS = data_file("issuers.toml").values()
_LONGEST_PRINTED = 60
_GROUP_WIDTH = len("4111 ")


def _confirm(text: str, start: int, end: int) -> Iterator[Match]:
    """The candidate is a whole run of numbers, which may hold several cards and other things."""
    done = start
    last = None
    for head in _START.finditer(text, start, end):
        first = head.start()
        follows_card = last is not None and first <= done + 2
        if first < done or not _lengths(head[0]):
            continue
        # A row of four-digit groups is a table or a tracking number. Only a cue or a card can start a card inside it.
        crowded = not follows_card and not head[1] and bool(_GROUP_BEFORE.match(text, first))
        if crowded and first > start + _GROUP_WIDTH:
            continue
        # One number that ends the line before makes no table.
        crowded = crowded and text[first - 1] != "\n"
        if last := _card_at(text, first, crowded):
            done = last.end
            yield last
    # In any other grouping, as when it is read out, the whole run must be the number.
    loose = done == start and end - start <= _LONGEST_PRINTED
    if loose and _is_number(text, start, end, needs_cue=True):
        yield Match(start, end, CARD)


def _card_at(text: str, start: int, crowded: bool) -> Match | None:
    for shape in _SHAPES:
        if printed := shape.match(text, start):
            end = printed.end()
            goes_on = not printed[0].isdigit() and _GROUP_AFTER.match(text, end) and not _opens_card(text, end + 1)
            if _is_number(text, start, end, needs_cue=crowded or bool(goes_on)):
                return Match(start, end, CARD)
    return None


def _opens_card(text: str, start: int) -> bool:
    printed = _SHAPES[-1].match(text, start)
    return bool(printed and _is_number(text, start, printed.end(), needs_cue=False))


def _is_number(text: str, start: int, end: int, needs_cue: bool) -> bool:
    digits = text[start:end].translate(_WITHOUT_GAPS)
    rare = _lengths(digits[:4]).get(len(digits))
    if rare is None or is_in_decimal(text, start, end) or text.count(".", start, end) in (1, 2):
        return False
    if is_glued(text, start, end):
        if _LETTER_OR_DIGIT.match(text, end):
            return False
        needs_cue = True
    in_column = text.count("\n", start, end) > 1
    named_otherwise = end - start == len(digits) and has_other_label(text, start)
    if (needs_cue or rare or in_column or named_otherwise) and not has_cue(_CUE, text, start, end):
        return False
    return luhn.is_valid(digits)


@cache
def _lengths(head: str) -> dict[int, bool]:
    """The lengths issued under these four digits, and whether each is rare."""
    lengths: dict[int, bool] = {}
    for issuer in _ISSUERS:
        for prefix in issuer["prefixes"]:
            low, _, high = prefix.partition("-")
            if low <= head[: len(low)] <= (high or low):
                lengths = dict.fromkeys(issuer.get("rare_lengths", ()), True) | lengths
                lengths |= dict.fromkeys(issuer.get("lengths", ()), False)
    return lengths


DETECTORS = (Detector(rf"\d(?:{_GAP}?\d){{12,}}", _confirm),)
