"""Secrets that their form gives away: providers' keys, web tokens and private keys."""

import re
from collections.abc import Iterator

import re2

from dlos_privacy.detector import Detector, Kind, Match, data_file
from dlos_privacy.placeholders import is_placeholder

_ADVICE = "Leave it out, and revoke it if it is real."
KEY = Kind("secret-key", "a key or token", "[secret]", _ADVICE)
PRIVATE_KEY = Kind("private-key", "a private key", "[private key]", _ADVICE)

_FORMATS: dict[str, str] = data_file("keys.toml")
_KINDS = [KEY._replace(noun=noun) for noun in _FORMATS]
_WHICH_FORMAT = re2.Set.MatchSet()
for _format in _FORMATS.values():
    _WHICH_FORMAT.Add(_format)
_WHICH_FORMAT.Compile()
# A name in code can have a key's prefix, but no digit and few capitals.
_RANDOM = re.compile(r"[0-9]|[A-Z]{2}")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{20,}")
_FOOTER = re.compile(r"-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_UNFINISHED_BODY = re.compile(
    r"(?:\s*+[A-Za-z-]{1,20}: [^\n]{0,80}+){0,4}+(?:\s*+[A-Za-z0-9+/=]{16,}+)++(?:\r?\n[A-Za-z0-9+/=]++$)?"
)


def _confirm_key(text: str, start: int, end: int) -> Iterator[Match]:
    key = text[start:end]
    if _RANDOM.search(key, 4) and not is_placeholder(key):
        formats = _WHICH_FORMAT.Match(key)
        yield Match(start, end, _KINDS[min(formats)] if formats else KEY)


def _confirm_private_key(text: str, start: int, body: int) -> Iterator[Match]:
    dashes = text.find("-----", body)
    limit = dashes if dashes >= 0 else len(text)
    block = _FOOTER.match(text, limit) or _UNFINISHED_BODY.match(text, body, limit)
    if block and any(not is_placeholder(line[0]) for line in _KEY_MATERIAL.finditer(text, body, block.end())):
        yield Match(start, block.end(), PRIVATE_KEY)


DETECTORS = (
    Detector(rf"\b(?:{'|'.join(_FORMATS.values())})[\w-]*", _confirm_key),
    Detector(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----", _confirm_private_key),
)
