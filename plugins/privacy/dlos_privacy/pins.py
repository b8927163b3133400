"""PINs and cards' security codes. Only their name tells them from any other short number."""

import re
from collections.abc import Iterator
from functools import partial

from dlos_privacy.credentials import ASSIGNS
from dlos_privacy.detector import Detector, Kind, Match

PIN = Kind("pin", "a PIN", "[PIN]", "Leave it out.")
SECURITY_CODE = Kind("security-code", "a card's security code", "[security code]", "Leave it out.")

PIN_NAME = r"(?:\b|_)pin(?:\b|码|[ _-]?(?:code|number))"
CODE_NAME = r"cv[vc]2?|\bcsc\b|security[ _-]?code|card verification (?:code|value)|安全码"

_NUMBER = re.compile(r"[0-9]+")
_GOES_ON = re.compile(r"[A-Za-z0-9%]|[.,:/-][0-9]|[ -](?:digits?|times|days)\b|位")


def _detectors(name: str, digits: str, kind: Kind) -> tuple[Detector, ...]:
    link = rf"""(?i:(?:[ _-]?(?:code|number|no\.)|码)?\)?(?:{ASSIGNS})?)[\s"'`*#(|-]{{0,6}}"""
    return (
        Detector(rf"(?:{name}){link}[0-9]{digits}", partial(_confirm, kind, -1)),
        Detector(
            rf"\b[0-9]{digits} (?i:is|as) (?i:my|your|the|his|her|their) (?:new )?(?:{name})",
            partial(_confirm, kind, 0),
        ),
    )


def _confirm(kind: Kind, place: int, text: str, start: int, end: int) -> Iterator[Match]:
    number = list(_NUMBER.finditer(text, start, end))[place]
    if not _GOES_ON.match(text, number.end()):
        yield Match(*number.span(), kind)


PIN_DETECTORS = _detectors(rf"(?i:{PIN_NAME})|[a-z]Pin|\bPIN", "{4,8}", PIN)
CODE_DETECTORS = _detectors(rf"(?i:{CODE_NAME})", "{3,4}", SECURITY_CODE)
