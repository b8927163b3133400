"""International bank account numbers: a country's structure, and the check digits."""

import re
from collections import defaultdict
from collections.abc import Iterator

from stdnum import iban, numdb

from dlos_privacy.detector import Detector, Kind, Match

IBAN = Kind("iban", "a bank account number (IBAN)", "[IBAN]", "Give at most its last four characters.", 4)

_GAP = r"[ \t\n.-]{0,2}"
_CLASSES = {"n": "[0-9]", "a": "[A-Z]", "c": "[A-Z0-9]"}
# Some countries allow letters almost everywhere, and one run of words in 97 has the right check digits.
_FEWEST_DIGITS = 8


def _pattern() -> str:
    """Each country's exact structure, so that the words after a number are not read as part of it."""
    countries = defaultdict(list)
    for _, country, _, properties, _ in numdb.get("iban").prefixes:
        parts = re.findall(r"(\d+)!([nac])", properties["bban"])
        countries["".join(f"(?:{_GAP}{_CLASSES[sort]}){{{count}}}" for count, sort in parts)].append(country)
    shapes = (rf"(?:{'|'.join(codes)}) ?\d\d{account}" for account, codes in countries.items())
    return rf"(?i)\b(?:IBAN_?)?(?:{'|'.join(shapes)})\b"


def _confirm(text: str, start: int, end: int) -> Iterator[Match]:
    if text[start : start + 4].upper() == "IBAN":
        start += 5 if text[start + 4] == "_" else 4
    number = "".join(text[start:end].split())
    # The national checks consult lists of banks, which go out of date.
    if sum(map(str.isdigit, number)) >= _FEWEST_DIGITS and iban.is_valid(number, check_country=False):
        yield Match(start, end, IBAN)


DETECTORS = (Detector(_pattern(), _confirm),)
