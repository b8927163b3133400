"""E-mail addresses."""

import re
from collections.abc import Iterator

from dlos_privacy.detector import Detector, Kind, Match

EMAIL = Kind("email-address", "an e-mail address", "[e-mail address]", "Leave it out, or allow it in the rule set.")

_LETTER = "A-Za-zÀ-ÖØ-öø-ž"
# A masked address, a file such as logo@2x.png, and an SSH login.
_NO_ADDRESS = re.compile(r"(?<=[*•])|git@|[^@]*@[^@]*\.(?:png|jpe?g|gif|svg|webp|js|css)$")


def _confirm(text: str, start: int, end: int) -> Iterator[Match]:
    if not _NO_ADDRESS.match(text, start, end):
        yield Match(start, end, EMAIL)


DETECTORS = (Detector(rf"[{_LETTER}0-9](?:'?[{_LETTER}0-9._%+-])*@(?:[{_LETTER}0-9-]+\.)+[A-Za-z]{{2,}}", _confirm),)
