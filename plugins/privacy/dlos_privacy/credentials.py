"""Secrets that their place gives away: after a name such as `password`, in a URL, or in an HTTP header."""

import base64
import re
from collections.abc import Iterator

from dlos_privacy.detector import Detector, Kind, Match
from dlos_privacy.keys import KEY
from dlos_privacy.placeholders import is_placeholder

PASSWORD = Kind("password", "a password", "[password]", "Leave it out, and change it if it is real.")

PASSWORD_NAME = r"pass(?:word|wd|phrase|code)|pwd|_pass|密码|密碼|口令"
_KEY_NAME = (
    r"(?:api|access|secret|private|account|auth|app|client|encryption|signing|master|subscription)[ _-]?key"
    r"|secret|token|credential|密钥|秘钥|令牌"
)
_IS = r"is(?: now| still| set to)?|was|will be|(?:has been |was |is )?(?:(?:re)?set |changed |updated )?to"
ASSIGNS = (
    r"""["'`*\]]{0,3} {0,8}(?::=|=>|(?:: ?str ?)?=|:)|>"""
    rf"|[*`]{{0,2}}(?: (?:for|of|on|to)(?: [\w@.'-]{{1,40}}){{1,4}}?)? (?:{_IS})[: ]"
    r"| ?(?:已经?|被)?(?:是|就是|(?:重置|设置|修改|改|设)?[为成]):?"
)
_OPENS = r"""(?:\*\*)?\s{0,8}(?:\*\*)?["'`「]?"""
# Latin, Greek and Cyrillic letters and currency signs. Chinese, which has no spaces, ends a value.
_BEYOND_ASCII = "£§€À-ɏΑ-ӿ"
# Printable ASCII, less the quotes and what separates fields.
_PLAIN = rf"[!#-%(-+\--:=?-_a-~{_BEYOND_ASCII}]"
_NAMED = rf"(?i:--(?:password|token|api-key) |(?:{PASSWORD_NAME}|{_KEY_NAME})(?:{ASSIGNS})){_OPENS}"
_LEAD = re.compile(_NAMED, re.ASCII)
_IS_PASSWORD = re.compile(rf"(?:--)?(?:{PASSWORD_NAME})", re.IGNORECASE)
# A separator belongs to the value unless another field follows it.
_BARE = re.compile(rf"{_PLAIN}++(?:[&;,](?![\w ]{{1,30}}=){_PLAIN}++){{0,4}}")
_QUOTED = re.compile(rf"""(?<=(["'`]))[ -~{_BEYOND_ASCII}]{{1,200}}?(?=\1(?![A-Za-z0-9])|\Z)""")
_PUBLIC_TOKEN = re.compile(
    r"(?:page|next|continuation|cursor|sync|pagination|idempotency|public_?key|eos|bos|pad)[ _-]?$", re.IGNORECASE
)
_NO_SECRET = re.compile(
    # Code, and the names of variables.
    r"[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w*)*[(\[](?:.*[)\]])?|[a-z_]+\d?(?:\.[A-Za-z_]+\d?)+|[a-z]\w*\([a-z_.]*"
    r"|[A-Za-z_.]{8,}\([\w.=]*|(?:self|this)\.[\w.]+|(?:process\.env|os\.environ)\b.*"
    r"|[A-Z]+\d?(?:_[A-Z]+\d?)+|[a-z]+(?:_[a-z]+)+"
    # Places, and addresses.
    r"|(?:~|\.\.?)?(?:/[a-z0-9_.-]+)+/?|/(?:home|Users)/.*|[A-Z]:\\.*|\w+://.*|arn:.*|0x[0-9a-fA-F]{40}"
    r"|[\w.+-]+@[\w.-]+\.[a-z]{2,4}|[\w./-]+\.(?:pem|key|json|txt|env|ya?ml)"
    # What is said about passwords.
    r"|(?i:[\w+-]+-(?:char|characters?|digits?|bits?|letters?|days?|hashed|encoded|encrypted|protected|based|enabled)"
    r"|(?:sha|aes|rsa|argon|pbkdf|base|utf)-?\d{1,4}(?:id|-\w+)?|varchar\(\d+\)?|\d\d?-\d{1,3}|\d{4}-\d\d-\d\d(?:T.*)?)",
    re.ASCII,
)
_CLOSING_TAG = re.compile(r"\s{0,8}</")
_DIGIT_OR_SIGN = re.compile(r"[0-9!@#$%^&*+=?~]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_OPENING_BRACKET = re.compile(r"[(\[{]")
_LETTER = re.compile(r"[A-Za-z]")
_DIGIT = re.compile(r"[0-9]")
_SHORTEST_PASSWORD = 6
_SHORTEST_KEY = 12
_LONGEST_HEADER = 500
_SHORTEST_HYPHENATED_KEY = 19


def _confirm_named(text: str, start: int, end: int) -> Iterator[Match]:
    lead = _LEAD.match(text, start, end)
    found = lead and (_QUOTED.match(text, lead.end()) or _BARE.match(text, lead.end()))
    if not lead or not found:
        return
    # With no closing tag, `<password>` is a blank to fill in.
    if lead[0].rstrip().endswith(">") and "=>" not in lead[0] and not _CLOSING_TAG.match(text, found.end()):
        return
    quoted = found.re is _QUOTED
    value = found[0] if quoted else found[0].rstrip(".:?").removesuffix("**")
    if not quoted and not _OPENING_BRACKET.search(value):
        value = value.rstrip(")]}")
    if _IS_PASSWORD.match(text, start):
        # Where the syntax marks a literal, a plain word is a password too.
        literal = quoted or (text[start - 1 : start] == ";" and lead[0].endswith("="))
        kind, likely = PASSWORD, _is_like_password(value, literal, phrase="phrase" in lead[0].lower())
    else:
        kind, likely = KEY, _is_like_key(value) and not _PUBLIC_TOKEN.search(text, max(0, start - 14), start)
    if likely and not is_placeholder(value) and not _NO_SECRET.fullmatch(value[:200]):
        yield Match(found.start(), found.start() + len(value), kind)


def _confirm_in_column(text: str, start: int, end: int) -> Iterator[Match]:
    """The cells under a Markdown table's header "Password"."""
    before = text[max(0, start - _LONGEST_HEADER) : start + 1].rpartition("\n")[2]
    cell = re.compile(rf"\n[ \t]*(?:[^|\n]*\|){{{before.count('|')}}}[ `*]*([^\s|`*]+)[ `*]*(?:\||$)", re.MULTILINE)
    for found in cell.finditer(text, start, end):
        value = found[1]
        if (
            _is_like_password(value, False, False)
            and not is_placeholder(value)
            and not _NO_SECRET.fullmatch(value[:200])
        ):
            yield Match(*found.span(1), PASSWORD)


def _is_like_password(value: str, literal: bool, phrase: bool) -> bool:
    if len(value) < _SHORTEST_PASSWORD:
        return False
    if " " in value:
        return phrase or any(_is_like_password(word, False, False) for word in value.split())
    # A final "!" may be the sentence's.
    return literal or bool(_DIGIT_OR_SIGN.search(value.rstrip("!").strip("*"))) or _has_random_case(value)


def _is_like_key(value: str) -> bool:
    # Prose has short compounds with digits: "the token is ERC20-compatible".
    if len(value) < (_SHORTEST_HYPHENATED_KEY if "-" in value else _SHORTEST_KEY) or " " in value:
        return False
    return bool(_DIGIT.search(value) and _LETTER.search(value)) or _has_random_case(value)


def _has_random_case(value: str) -> bool:
    """Whether the case changes more often than in a name such as `newUserPassword`."""
    return len(_CASE_CHANGE.findall(value)) > max(1, len(value) / 6)


def _confirm_in_url(text: str, start: int, end: int) -> Iterator[Match]:
    start = text.index(":", start + 1) + 1
    password = text[start : end - 1]
    # In `//host:8080?to=ann@example.com` it is a port.
    if not re.match(r"\d{2,5}[?#,;]", password) and not is_placeholder(password):
        yield Match(start, end - 1, PASSWORD)


def _confirm_in_header(text: str, start: int, end: int) -> Iterator[Match]:
    scheme, value = text[start:end].rstrip(".").split(" ")
    likely = _is_login(value) if scheme.lower() == "basic" else len(value) >= 16 and _is_like_key(value)
    if likely and not is_placeholder(value) and not _NO_SECRET.fullmatch(value[:200]):
        start += len(scheme) + 1
        yield Match(start, start + len(value), KEY)


def _is_login(encoded: str) -> bool:
    try:
        login = base64.b64decode(encoded, validate=True).decode()
    except ValueError:
        return False
    return login.isprintable() and not is_placeholder(login.partition(":")[2])


DETECTORS = (
    Detector(r"""://[^\s:/@"'<>\[]*:[^\s/"'<>]+@""", _confirm_in_url),
    Detector(r"\b(?:(?i:bearer|basic)|Token) [\w.~+/-]{12,}={0,2}", _confirm_in_header),
    Detector(rf"{_NAMED}{_PLAIN}+", _confirm_named),
    Detector(rf"\|[^|\n]{{0,12}}(?i:{PASSWORD_NAME})[ *]*\|[^\n]*(?:\n[ \t]*\|[^\n]*)+", _confirm_in_column),
)
