"""Compare the typed values that the kernel finds in claims and passages."""

import enum
import math
import re
from collections.abc import Hashable
from itertools import product
from typing import NamedTuple

from dlos_sdk.v1.analysis_pb2 import (
    BOUND_ABOUT,
    BOUND_ABOVE,
    BOUND_BELOW,
    VALUE_KIND_DATE,
    VALUE_KIND_IDENTIFIER,
    VALUE_KIND_MONEY,
    VALUE_KIND_NUMBER,
    VALUE_KIND_ORDINAL,
    VALUE_KIND_PERCENT,
    VALUE_KIND_QUANTITY,
    VALUE_KIND_TIME,
    VALUE_KIND_WEEKDAY,
    Value,
    ValueKind,
)

__all__ = ["Match", "compare", "ends", "keys", "sort_of"]

# How far "about" reaches, as a share of the amount.
_ABOUT = 0.1
# Rounding explains no more than this share: 1 hour is not 80 minutes.
_MOST_ROUNDING = 0.08
# "Over 4,000" describes amounts up to this many times as large.
_BOUND_REACH = 1.5
_ABOUT_MINUTES = 15
_HALF_DAY_MINUTES = 12 * 60
_DAY = 86400
_SECONDS = {"s": 1, "business day": _DAY, "month": 365.25 * _DAY / 12}
_CURRENCY_FAMILIES = (
    {"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN"},
    {"CNY", "JPY"},
    {"SEK", "NOK", "DKK", "ISK"},
)
_WITH_UNITS = (VALUE_KIND_MONEY, VALUE_KIND_PERCENT, VALUE_KIND_QUANTITY)
_SORTS = {kind: name.removeprefix("VALUE_KIND_").lower() for name, kind in ValueKind.items()}
_TELEPHONE_DIGITS = 10
# The two readings of "1.250" are this far apart.
_SEPARATOR = 1000
_NUMERIC_CODE = re.compile(r"[0-9]{1,30}(?:\.([0-9]{1,30}))?")


class Match(enum.Enum):
    """How a claimed value stands to a stated one."""

    AGREES = enum.auto()
    DIFFERS = enum.auto()
    # Not the same sort of thing, such as a date and a price.
    UNRELATED = enum.auto()


class _Measure(NamedTuple):
    """A value's ends, in a unit shared with the value that it is compared to."""

    ends: tuple[float, ...]
    rounding: float
    bound: int


def compare(claimed: Value, stated: Value) -> Match:
    """Whether `stated` bears `claimed` out. Order matters: "over 4,000" may be claimed of 4,200, not the reverse."""
    if claimed.period and stated.period and claimed.period != stated.period:
        return Match.DIFFERS if sort_of(claimed) == sort_of(stated) else Match.UNRELATED
    # A table's figure may be repeated as it is printed, but not under another scale.
    printed = not (claimed.scale and stated.scale)
    match = Match.UNRELATED
    for pair in product(_readings(claimed, printed=printed), _readings(stated, printed=printed)):
        if (match := _compare_readings(*pair)) is Match.AGREES:
            break
    return match


def sort_of(value: Value) -> str:
    """A name that two values share if they can differ: "money", "date", "duration", "quantity kg" and so on."""
    if value.kind == VALUE_KIND_QUANTITY:
        return "duration" if value.unit in _SECONDS else f"quantity {value.unit}"
    return _SORTS.get(value.kind, "unspecified")


def keys(value: Value) -> tuple[Hashable, ...]:
    """Index keys. Values that agree without rounding or bounds share one; `compare` confirms a candidate."""
    return tuple(dict.fromkeys(key for reading in _readings(value) for key in _keys(reading)))


def ends(value: Value) -> list[Value]:
    """A range as single values, for evidence that states them apart: its two ends, or each of its weekdays."""
    if not value.HasField("range_end") or value.kind == VALUE_KIND_DATE:
        return [value]
    amounts = _weekdays(value) if value.kind == VALUE_KIND_WEEKDAY else _amounts(value)
    singles = []
    for index, amount in enumerate(amounts):
        single = Value()
        single.CopyFrom(value)
        single.ClearField("range_end")
        single.ClearField("written_end")
        single.amount = amount
        if index and value.HasField("written_end"):
            single.written = value.written_end
        singles.append(single)
    return singles


def _readings(value: Value, *, printed: bool = True) -> list[Value]:
    """Each amount that it may mean, as a value with no other."""
    if not value.scale and not value.HasField("other_amount"):
        return [value]
    first, scale = Value(), value.scale or 1
    first.CopyFrom(value)
    first.ClearField("other_amount")
    first.ClearField("scale")
    first.written *= scale
    readings = [first]
    if value.HasField("other_amount"):
        readings.append(_times(first, _SEPARATOR if abs(value.other_amount) > abs(value.amount) else 1 / _SEPARATOR))
        readings[-1].amount = value.other_amount
    if value.scale and printed:
        readings += [_times(reading, 1 / scale) for reading in readings]
    for reading in readings if value.kind == VALUE_KIND_NUMBER else ():
        reading.ClearField("written")
    return readings


def _times(value: Value, factor: float) -> Value:
    other = Value()
    other.CopyFrom(value)
    other.amount, other.written = _rounded(value.amount * factor), _rounded(value.written * factor)
    other.precision *= factor
    return other


def _compare_readings(claimed: Value, stated: Value) -> Match:
    if sort_of(claimed) != sort_of(stated):
        return Match.AGREES if _agree_across_sorts(claimed, stated) else Match.UNRELATED
    if claimed.kind == VALUE_KIND_DATE:
        return _compare_dates(claimed, stated)
    if claimed.kind == VALUE_KIND_IDENTIFIER:
        agrees = _code(claimed) == _code(stated)
    elif claimed.kind == VALUE_KIND_WEEKDAY:
        agrees = set(_weekdays(claimed)) <= set(_weekdays(stated))
    elif claimed.kind == VALUE_KIND_TIME:
        agrees = _times_agree(claimed, stated)
    elif claimed.kind == VALUE_KIND_ORDINAL:
        agrees = claimed.amount == stated.amount
    else:
        agrees = _amounts_agree(claimed, stated)
    return Match.AGREES if agrees else Match.DIFFERS


def _keys(value: Value) -> list[Hashable]:
    sort = sort_of(value)
    found: list[Hashable] = []
    if value.kind == VALUE_KIND_IDENTIFIER:
        found.append((sort, _code(value)))
        if _NUMERIC_CODE.fullmatch(value.unit):
            found.append(("number", _rounded(float(value.unit))))
    elif value.kind == VALUE_KIND_DATE:
        found += [("number", float(year)) for year in _years(value)]
        found += [("month", month) for month, _ in _month_days(value) if month]
        # The day alone may be given as "the 4th".
        found += [("ordinal", float(day)) for _, day in _month_days(value) if day]
    elif value.kind == VALUE_KIND_WEEKDAY:
        found += [(sort, day) for day in _weekdays(value)]
    elif value.kind == VALUE_KIND_TIME:
        found += [(sort, minutes % _HALF_DAY_MINUTES) for minutes in _amounts(value)]
    else:
        size = _SECONDS.get(value.unit, 1)
        found += [(sort, _rounded(amount * size)) for amount in _amounts(value)]
        if value.unit == "month":
            days = (365 * months / 12 if months % 12 == 0 else 30 * months for months in _amounts(value))
            found += [(sort, _rounded(count * _DAY)) for count in days]
        if value.kind in _WITH_UNITS:
            found += [("number", _rounded(amount)) for amount in _written(value)]
        if value.kind == VALUE_KIND_PERCENT:
            found += [("number", _rounded(amount / 100)) for amount in _amounts(value)]
    return found


def _rounded(amount: float) -> float:
    return float(f"{amount:.12g}")


def _amounts(value: Value) -> tuple[float, ...]:
    return (value.amount, value.range_end) if value.HasField("range_end") else (value.amount,)


def _written(value: Value) -> tuple[float, ...]:
    if not value.HasField("written"):
        return _amounts(value)
    return (value.written, value.written_end) if value.HasField("written_end") else (value.written,)


def _unit_size(value: Value) -> float:
    """How many base units the written unit holds."""
    return abs(value.amount / value.written) if value.written and value.amount and value.unit != "°C" else 1


def _rounding(value: Value) -> float:
    half_step = value.precision / 2
    # The zero of a temperature scale is arbitrary, so a share of the amount means nothing.
    return half_step if value.unit == "°C" else min(half_step, _MOST_ROUNDING * abs(value.amount))


def _is_scaled(value: Value) -> bool:
    """Whether it is openly rounded, like "1.5 million"."""
    return value.precision > 1.5 * _unit_size(value)


def _amounts_agree(claimed: Value, stated: Value) -> bool:
    if claimed.kind == VALUE_KIND_MONEY and not _currencies_agree(claimed, stated):
        return False
    claimed_size, stated_size = _SECONDS.get(claimed.unit, 1), _SECONDS.get(stated.unit, 1)
    claimed_rounding, stated_rounding = _rounding(claimed) * claimed_size, _rounding(stated) * stated_size
    if (claimed.unit == "month") != (stated.unit == "month"):
        months = claimed.amount if claimed.unit == "month" else stated.amount
        # A month has 28 to 31 days, and contracts count 30 for each. A year has 52 weeks to 366 days.
        days = 1.3 * months / 12 if months % 12 == 0 else max(2.5 * min(months, 1), 0.6 * months)
        claimed_rounding, stated_rounding = days * _DAY, 0
    elif sort_of(claimed) == "duration" and not _is_scaled(stated):
        stated_rounding = 0
    elif not _is_scaled(stated) and _same_unit_written(claimed, stated):
        # $84 in the evidence does not bear out $84.40, though 5 miles bears out 8.1 km.
        stated_rounding = 0
    return _measures_agree(
        _Measure(tuple(amount * claimed_size for amount in _amounts(claimed)), claimed_rounding, claimed.bound),
        _Measure(tuple(amount * stated_size for amount in _amounts(stated)), stated_rounding, stated.bound),
    )


def _same_unit_written(one: Value, other: Value) -> bool:
    if one.unit == "°C":
        return (one.written == one.amount) == (other.written == other.amount)
    return math.isclose(_unit_size(one), _unit_size(other))


def _currencies_agree(one: Value, other: Value) -> bool:
    if one.unit == other.unit or not one.unit or not other.unit:
        return True
    related = any({one.unit, other.unit} <= family for family in _CURRENCY_FAMILIES)
    return related and (one.ambiguous or other.ambiguous)


def _measures_agree(claimed: _Measure, stated: _Measure) -> bool:
    if len(claimed.ends) > 1:
        pairs = zip(claimed.ends, stated.ends, strict=False)
        return len(stated.ends) > 1 and all(_points_agree(*pair, claimed, stated) for pair in pairs)
    candidates = stated.ends
    # Of "3 to 5 days", "up to" may be said of the 5 only.
    if claimed.bound in (BOUND_ABOVE, BOUND_BELOW):
        candidates = (min(candidates) if claimed.bound == BOUND_ABOVE else max(candidates),)
    return any(_points_agree(claimed.ends[0], end, claimed, stated) for end in candidates)


def _points_agree(said: float, actual: float, claimed: _Measure, stated: _Measure) -> bool:
    if {claimed.bound, stated.bound} == {BOUND_ABOVE, BOUND_BELOW}:
        return False
    if math.isclose(said, actual, rel_tol=1e-12, abs_tol=1e-15):
        return True
    gap = actual - said
    if claimed.bound in (BOUND_ABOVE, BOUND_BELOW) and claimed.bound != stated.bound:
        inside = gap > 0 if claimed.bound == BOUND_ABOVE else gap < 0
        return inside and max(abs(said), abs(actual)) <= _BOUND_REACH * min(abs(said), abs(actual))
    # Halves round up, so 84.5 may be given as 85 and not as 84.
    if -claimed.rounding * (1 + 1e-9) <= gap < claimed.rounding * (1 - 1e-9) or abs(gap) < stated.rounding:
        return True
    if claimed.bound == stated.bound:
        # "About 300" is no report of "about 320", but "over 4,000" is one of "over 4,200".
        return claimed.bound == BOUND_ABOVE and said >= 1000 and said % 1000 == 0 and 0 < gap <= _ABOUT * said
    if claimed.bound == BOUND_ABOUT:
        return abs(gap) <= _ABOUT * abs(said)
    return stated.bound == BOUND_ABOUT and abs(gap) <= _ABOUT / 2 * abs(actual)


def _agree_across_sorts(claimed: Value, stated: Value) -> bool:
    by_kind = {claimed.kind: claimed, stated.kind: stated}
    number, money, quantity = (by_kind.get(kind) for kind in (VALUE_KIND_NUMBER, VALUE_KIND_MONEY, VALUE_KIND_QUANTITY))
    if money and quantity:
        # "Pounds" is read as a mass, and may be sterling.
        return quantity.ambiguous and money.unit == "GBP" and _written_agree(claimed, stated)
    if by_kind.keys() == {VALUE_KIND_DATE, VALUE_KIND_ORDINAL}:
        return 0 < by_kind[VALUE_KIND_DATE].day == by_kind[VALUE_KIND_ORDINAL].amount
    if number is None:
        return False
    other = stated if number is claimed else claimed
    if other.kind == VALUE_KIND_DATE:
        return not other.month and not other.day and not other.HasField("range_end") and other.year in _amounts(number)
    if other.kind == VALUE_KIND_IDENTIFIER:
        return _spells(number, other.unit)
    if other.kind == VALUE_KIND_PERCENT and 0 < number.amount < 1 and math.isclose(number.amount * 100, other.amount):
        return True
    return other.kind in _WITH_UNITS and _written_agree(claimed, stated)


def _spells(number: Value, code: str) -> bool:
    """Whether a bare number is this code. As a version, 2.10 is not 2.1, though 2.0 is 2."""
    found = _NUMERIC_CODE.fullmatch(code)
    if not found or float(code) != number.amount:
        return False
    return not int(found[1] or 0) or math.isclose(number.precision, 10.0 ** -len(found[1]))


def _written_agree(claimed: Value, stated: Value) -> bool:
    # With no unit in common, nearness is more often chance than a bound that holds.
    if claimed.bound in (BOUND_ABOVE, BOUND_BELOW) and _written(claimed)[0] not in _written(stated):
        return False
    stated_rounding = _rounding(stated) / _unit_size(stated) if _is_scaled(stated) else 0
    return _measures_agree(
        _Measure(_written(claimed), _rounding(claimed) / _unit_size(claimed), claimed.bound),
        _Measure(_written(stated), stated_rounding, stated.bound),
    )


def _code(value: Value) -> str:
    """The code, less the country prefix if it may be a telephone number."""
    code = value.unit
    if code.isdecimal() and len(code) == _TELEPHONE_DIGITS + 1 and code.startswith("1"):
        return code[1:]
    return code[3:] if code.isdecimal() and len(code) == _TELEPHONE_DIGITS + 3 and code.startswith("861") else code


def _weekdays(value: Value) -> tuple[int, ...]:
    first, last = int(value.amount), int(_amounts(value)[-1])
    return tuple((first + step) % 7 for step in range((last - first) % 7 + 1))


def _times_agree(claimed: Value, stated: Value) -> bool:
    period = _HALF_DAY_MINUTES * (1 if claimed.ambiguous or stated.ambiguous else 2)
    slack = _ABOUT_MINUTES if (claimed.bound == BOUND_ABOUT) != (stated.bound == BOUND_ABOUT) else 0

    def close(one: float, other: float) -> bool:
        return min((one - other) % period, (other - one) % period) <= slack

    if claimed.HasField("range_end"):
        return stated.HasField("range_end") and all(map(close, _amounts(claimed), _amounts(stated)))
    return any(close(claimed.amount, end) for end in _amounts(stated))


def _years(date: Value) -> range:
    last = int(date.range_end) if date.HasField("range_end") else date.year
    return range(date.year, last + 1) if date.year else range(0)


def _month_days(date: Value) -> list[tuple[int, int]]:
    return [(date.month, date.day), (date.day, date.month)] if date.ambiguous else [(date.month, date.day)]


def _compare_dates(claimed: Value, stated: Value) -> Match:
    """Dates are compared on the parts that both have."""
    claimed_years, stated_years = _years(claimed), _years(stated)
    both_years = bool(claimed_years and stated_years)
    if both_years and (claimed_years[0] > stated_years[-1] or stated_years[0] > claimed_years[-1]):
        return Match.DIFFERS
    if not (claimed.month and stated.month):
        if claimed.day and stated.day:
            return Match.AGREES if claimed.day == stated.day else Match.DIFFERS
        return Match.AGREES if both_years else Match.UNRELATED
    # Two dates in the same ambiguous form are taken to follow one convention.
    readings = _month_days(claimed)[: 1 if stated.ambiguous else 2]
    others = _month_days(stated)[: 1 if claimed.ambiguous else 2]
    for month, day in readings:
        if any(
            month == other_month and (day == other_day or not day or not other_day) for other_month, other_day in others
        ):
            return Match.AGREES
    return Match.DIFFERS
