"""Codes, telephone numbers and versions. `unit` holds the code in upper case, without separators."""

import re

from dlos.text.values.digits import SCALES, grouped_by_points
from dlos.text.values.lexicon import phrases
from dlos.text.values.source import Source
from dlos.text.values.units import CURRENCY_SIGNS, read_unit
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_IDENTIFIER, Value

_BEFORE_PLAIN_NUMBER = phrases("before_plain_number")
_BEFORE_CODE = phrases("before_code")
_BEFORE_VERSION = phrases("before_version")
_TELEPHONE = re.compile(
    r"(?:(?:1[-. ])?\(?[0-9]{3}(?:\) ?|[-.])[0-9]{3}[-.][0-9]{4}|1[0-9]{2}[- ][0-9]{4}[- ][0-9]{4}"
    r"|0[0-9]{2,3}-[0-9]{7,8}|(?<=\+)[0-9]{1,3}(?:[- ]?\(?[0-9]{1,4}\)?){2,5}(?<=[0-9]{2})"
    r"|[0-9]{3}-(?![0-9]{2}00)[0-9]{4}|[0-9]{2,6}(?:-[0-9]{2,8}){2,5})(?![0-9])"
)
_VERSION = re.compile(r"(?:v(?=[0-9]+\.[0-9])|(?=[0-9]{1,4}\.[0-9]{1,4}\.[0-9]))([0-9]{1,4}(?:\.[0-9]{1,6}){1,5})")
SHORT_VERSION = re.compile(r"[0-9]{1,4}\.[0-9]{1,6}(?![0-9a-z]|[.,][0-9])")
# A later part joins a code only if it has a digit or is one letter, so "HAT136-bound" stops early.
_CODE = re.compile(r"[a-z0-9]++(?:_[a-z0-9]++|-(?=[a-z]{0,12}[0-9]|[a-z](?![a-z]))[a-z0-9]++)*+")
_PREFIX = re.compile(r"(?<![a-z0-9])(?:(?:[a-z]{1,20}_){1,4}|[a-z]{1,8}-)$")
_LABEL = re.compile(r"[0-9]{4,}+(?![a-z]|[.,][0-9])")
_SEPARATORS = re.compile(r"[^a-z0-9]")
_LONGEST_COUNT = 10


def _identifier(start: int, end: int, code: str) -> list[Value]:
    return [Value(start=start, end=end, kind=VALUE_KIND_IDENTIFIER, unit=code.upper())]


def read_identifier(source: Source, start: int) -> list[Value]:
    """A code whose form or label shows that it is no amount."""
    folded = source.folded
    named = _BEFORE_VERSION.before(folded, start)
    if not named and grouped_by_points(source, start):
        return []
    if found := _VERSION.match(folded, start):
        return _identifier(start, found.end(), found[1])
    found = SHORT_VERSION.match(folded, start) if named else None
    if found and not (read_unit(source, found.end()) or SCALES.after(folded, found.end())):
        return _identifier(start, found.end(), found[0])
    if folded[start - 1 : start] in ("-", "_") and (first := _prefix_start(source, start)) is not None:
        return read_code(source, first)
    if (found := _TELEPHONE.match(folded, start)) and len(digits := _SEPARATORS.sub("", found[0])) >= 7:
        opener = folded[start - 1 : start] if start > source.floor else ""
        first = start - (opener == "+" or (opener == "(" and ")" in found[0]))
        if len(digits) > 7 or not read_unit(source, found.end()):
            return _identifier(first, found.end(), digits)
    if found := _LABEL.match(folded, start):
        long = len(found[0]) > _LONGEST_COUNT and not found[0].endswith("000")
        labelled = long or found[0][0] == "0" or _BEFORE_CODE.before(folded, start)
        if labelled and not (read_unit(source, found.end()) or CURRENCY_SIGNS.before(folded, start)):
            return _identifier(start, found.end(), found[0])
    return []


def read_code(source: Source, start: int) -> list[Value]:
    """Any run of letters and digits."""
    found = _CODE.match(source.folded, start)
    return _identifier(start, found.end(), _SEPARATORS.sub("", found[0])) if found else []


def _prefix_start(source: Source, start: int) -> int | None:
    folded = source.folded
    prefix = _PREFIX.search(folded, max(source.floor, start - 84), start)
    if prefix is None:
        return None
    if prefix[0].endswith("-"):
        # "A then-17-year-old" and "mid-1990s" are plain numbers.
        digits_end = start + 6 - len(folded[start : start + 6].ljust(6).lstrip("0123456789"))
        if _BEFORE_PLAIN_NUMBER.before(folded, start - 1) or read_unit(source, digits_end):
            return None
    return prefix.start()
