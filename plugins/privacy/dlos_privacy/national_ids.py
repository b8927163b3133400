"""US Social Security and taxpayer numbers, and Chinese resident identity numbers."""

import re
from collections.abc import Iterator

from stdnum.cn import ric
from stdnum.exceptions import ValidationError
from stdnum.us import itin, ssn

from dlos_privacy.detector import Detector, Kind, Match
from dlos_privacy.surroundings import has_cue, has_other_label, is_glued, is_in_decimal

_ADVICE = "Give at most its last four digits."
US_ID = Kind("us-ssn", "a US Social Security or taxpayer number", "[SSN]", _ADVICE, 4)
CHINESE_ID = Kind("cn-resident-id", "a Chinese resident identity number", "[ID number]", _ADVICE, 4)

US_CUE = re.compile(
    r"(?<![a-z])(?:ssns?|itin|tin|ss ?#|(?:my|your) social(?! [a-hj-z]))(?![a-z])|ssn[\"':= ]"
    r"|social[ _-]?sec|tax(?:payer)?[ _-]?id|社会?安全?号|社会保障号"
)
_CHINESE_CUE = re.compile(
    r"身份证|身份號|身份号|证件号|id[ _-]?(?:card|number|no)|identity|(?:resident|national)[ _-]?id"
)
_PROVINCE = r"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])"
_MONTH_AND_DAY = r"[ -]?(?:0[1-9]|1[0-2])[0-3]\d"


def _confirm_us(text: str, start: int, end: int) -> Iterator[Match]:
    if not text[start].isdigit():
        start += 3
    printed = text[start:end]
    if is_in_decimal(text, start, end):
        return
    needs_cue = printed.count("-") != 2 or is_glued(text, start, end) or has_other_label(text, start)
    if needs_cue and not has_cue(US_CUE, text, start, end):
        return
    digits = re.sub(r"[ .-]", "", printed)
    # The library refuses a few numbers for having been published, so it judges the area and group alone.
    if (ssn.is_valid(f"{digits[:5]}0001") and digits[5:] != "0000") or itin.is_valid(digits):
        yield Match(start, end, US_ID)


def _confirm_chinese(text: str, start: int, end: int) -> Iterator[Match]:
    number = re.sub(r"[ -]", "", text[start:end]).upper()
    if is_in_decimal(text, start, end):
        return
    if len(number) == 15:
        # The old form has no check digit and no century.
        valid = has_cue(_CHINESE_CUE, text, start, end) and _has_birth_date(f"{number[:6]}19{number[6:]}")
    else:
        # Not `ric.is_valid`: it refuses the many people who were born before their county got its code.
        valid = ric.calc_check_digit(number) == number[-1] and _has_birth_date(number)
    if valid:
        yield Match(start, end, CHINESE_ID)


def _has_birth_date(number: str) -> bool:
    try:
        ric.get_birth_date(number)
    except ValidationError:
        return False
    return True


DETECTORS = (
    Detector(r"\b(?i:ssn)?(?:\d{9}|\d{3}[ .-]\d\d[ .-]\d{4})\b", _confirm_us),
    Detector(
        rf"\b{_PROVINCE}\d{{4}}[ -]?(?:(?:19|20)\d\d{_MONTH_AND_DAY}[ -]?\d{{3}}[\dXx]|\d\d{_MONTH_AND_DAY}\d{{3}})\b",
        _confirm_chinese,
    ),
)
