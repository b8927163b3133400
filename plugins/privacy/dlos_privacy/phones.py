"""Phone numbers, by the numbering plans in `phonenumbers`. Imported only when a check needs them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from phonenumbers import Leniency, PhoneNumberMatch, PhoneNumberMatcher, PhoneNumberType, number_type

from dlos_privacy.detector import Detector, Kind, Match
from dlos_privacy.surroundings import has_cue, has_other_label, is_glued, is_in_decimal

PHONE = Kind("phone-number", "a phone number", "[phone number]", "Leave it out, or allow it in the rule set.", 4)

_CUE = re.compile(
    r"phone|mobile|whatsapp|(?<![a-z])(?:tel|cell|call|text|fax|dial|reach|contact)|电话|手机|致电|拨打|联系|热线"
)
_NAME = re.compile(r"phone|mobile|whatsapp|(?<![a-z])tel(?![a-z])|(?:call|text|ring) me|my number|电话|手机")
_DIALLED = re.compile(r"\(?[+0]|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$|\d{3}-\d{4}$")
_DATE = re.compile(r"[0-3]?\d([-.])[0-3]?\d\1(?:19|20)\d\d\b")
_DATE_OR_DECIMAL = re.compile(r"(?:19|20)\d\d([-.])[01]?\d\1[0-3]?\d\b.*|\d+\.\d+|(?:19|20)\d\d ?- ?(?:19|20)\d\d")
_GAP = r"(?:\)?(?: ?[.-] ?| )?\(?)"
# A longer run of numbers is a table, which the library would take long to read.
_LONGEST_RUN = 120
_SHORTEST_BARE, _MOST_DIGITS = 8, 15


def detector(regions: Sequence[str], *, lenient: bool) -> Detector:
    return Detector(rf"\(?\+?\(?\d(?:{_GAP}\d){{6,}}", partial(_confirm_leniently if lenient else _confirm, regions))


def spellings(value: str, regions: Sequence[str]) -> Iterator[str]:
    """The digits of an allowed number, with and without its prefixes."""
    for found in _numbers(value, regions, Leniency.VALID):
        country, national = found.number.country_code, found.number.national_number
        yield from (f"{prefix}{national}" for prefix in ("", "0", country, f"{country}0", f"00{country}"))


def _confirm(regions: Sequence[str], text: str, start: int, end: int) -> Iterator[Match]:
    run = text[start:end]
    if (len(run) > _LONGEST_RUN and "+" not in run[:2]) or _DATE_OR_DECIMAL.fullmatch(run):
        return
    cued = has_cue(_CUE, text, start, end)
    # The library is slow, so it is spared the ids and amounts that could not count below.
    if not cued and run.isdigit() and (len(run) < _SHORTEST_BARE or is_glued(text, start, end)):
        return
    for found in _numbers(run[:_LONGEST_RUN], regions, Leniency.VALID if cued else Leniency.STRICT_GROUPING):
        first, last = start + found.start, start + found.end
        if text[first] == "(" and ")" not in found.raw_string:
            first += 1
        if is_in_decimal(text, first, last) or (not cued and has_other_label(text, first)):
            continue
        # Many ids are valid fixed-line numbers, so bare digits need more.
        bare = found.raw_string.isdigit() and number_type(found.number) != PhoneNumberType.MOBILE
        if cued or not (bare or is_glued(text, first, last)):
            yield Match(first, last, PHONE)


def _confirm_leniently(regions: Sequence[str], text: str, start: int, end: int) -> Iterator[Match]:
    """Also takes what is named or written as a phone number, of whatever country."""
    valid, run = list(_confirm(regions, text, start, end)), text[start:end]
    yield from valid
    if valid or sum(map(str.isdigit, run)) > _MOST_DIGITS or _DATE_OR_DECIMAL.fullmatch(run) or _DATE.match(run):
        return
    named = has_cue(_NAME, text, start, end) or (_DIALLED.match(run) and has_cue(_CUE, text, start, end))
    if named and not is_glued(text, start, end) and not has_other_label(text, start):
        yield Match(start + (run[0] == "(" and ")" not in run), end, PHONE)


def _numbers(text: str, regions: Sequence[str], leniency: int) -> Iterator[PhoneNumberMatch]:
    # The unknown region, ZZ, reads only numbers with a country code.
    for region in regions or ["ZZ"]:
        for found in PhoneNumberMatcher(text, region, leniency):
            yield found
            if found.end - found.start == len(text):
                return
