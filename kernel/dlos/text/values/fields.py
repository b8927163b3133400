"""Values in a JSON field, whose key may name their unit."""

from collections.abc import Sequence

from dlos.text.values.identifiers import SHORT_VERSION
from dlos.text.values.periods import mark_period
from dlos.text.values.scan import find_values
from dlos.text.values.source import Source
from dlos.text.values.units import UNITS, Unit
from dlos_sdk.v1.analysis_pb2 import (
    VALUE_KIND_DATE,
    VALUE_KIND_IDENTIFIER,
    VALUE_KIND_MONEY,
    VALUE_KIND_NUMBER,
    VALUE_KIND_QUANTITY,
    Value,
)

# These name a unit only as the last of several words: "duration min", but not "min price".
_UNITS_ONLY_AT_END = frozenset(["min", "sec", "ms", "m", "g", "l", "h", "w", "cc", "mi", "ha", "hp", "cal", "gal"])
# In the singular these name a part of a date or a time, not a length of time.
_CALENDAR_PARTS = frozenset(["year", "month", "week", "day", "hour", "minute", "second", "century", "年", "日", "周"])

# Under these keys, 1936 is no year.
_AMOUNTS = frozenset(["price", "prices", "amount", "total", "cost", "balance", "fee", "count", "quantity", "id"])


def field_values(text: str, start: int, key_words: Sequence[str], *, decimal_commas: bool = False) -> list[Value]:
    """The values in a rendered field such as "total usd: 84.5.", whose own value begins at `start`."""
    # Read apart, so that "address line 2: 15 Elm Road" holds no time and "max: 5" no bound.
    own = find_values(text[start:], decimal_commas=decimal_commas)
    unit = _unit_of_key(key_words)
    counted = unit or not _AMOUNTS.isdisjoint(key_words)
    for value in own:
        value.start += start
        value.end += start
        if counted and value.kind == VALUE_KIND_DATE and text[value.start : value.end].isdecimal():
            value.kind, value.amount, value.precision, value.year = VALUE_KIND_NUMBER, value.year, 1, 0
        if unit and value.kind == VALUE_KIND_NUMBER:
            unit.apply(value)
        if not value.period and value.kind in (VALUE_KIND_NUMBER, VALUE_KIND_MONEY, VALUE_KIND_QUANTITY):
            mark_period(Source(text), value)
        if "version" in key_words[-1:] and SHORT_VERSION.fullmatch(code := text[value.start : value.end]):
            value.CopyFrom(Value(start=value.start, end=value.end, kind=VALUE_KIND_IDENTIFIER, unit=code))
    return find_values(text[:start]) + own


def _unit_of_key(key_words: Sequence[str]) -> Unit | None:
    words = list(key_words)
    # What follows "per" is the divisor: "usd per day".
    if "per" in words and words[-2:] != ["per", "cent"] and " ".join(words[-3:]) not in UNITS.meanings:
        words = words[: words.index("per")]
    units = []
    for end in range(len(words), 0, -1):
        for length in (3, 2, 1):
            name = " ".join(words[max(0, end - length) : end])
            misplaced = name in _UNITS_ONLY_AT_END and (end < len(words) or len(words) == 1)
            if name in UNITS.meanings and name not in _CALENDAR_PARTS and not misplaced:
                units.append(UNITS.meanings[name])
                break
    currency = next((unit for unit in units if unit.kind == VALUE_KIND_MONEY and unit.base), None)
    if currency and UNITS.meanings["cents"] in units:
        return Unit(VALUE_KIND_MONEY, currency.base, 0.01, shared=currency.shared)
    return units[0] if units else None
