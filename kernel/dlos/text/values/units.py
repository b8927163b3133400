"""Currencies and units of measure, and conversion to their base unit."""

from dataclasses import dataclass

from dlos.text.values.lexicon import Lexicon, load, phrases
from dlos.text.values.source import Source
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_MONEY, VALUE_KIND_PERCENT, VALUE_KIND_QUANTITY, Value, ValueKind


@dataclass(frozen=True, slots=True)
class Unit:
    kind: ValueKind.ValueType
    base: str
    size: float = 1
    zero: float = 0
    shared: bool = False

    def convert(self, written: float) -> float:
        # Rounding removes binary noise, so that two spellings of an amount give the same float.
        exact = written * self.size
        return round(exact + self.zero, 9) if self.zero else exact if self.size == 1 else float(f"{exact:.13g}")

    def apply(self, number: Value) -> None:
        """Turn a bare number into an amount of this unit."""
        number.kind, number.unit, number.ambiguous = self.kind, self.base, self.shared
        number.written, number.amount = number.amount, self.convert(number.amount)
        number.precision *= self.size
        if number.HasField("other_amount"):
            number.other_amount = self.convert(number.other_amount)
        if number.HasField("range_end"):
            number.written_end, number.range_end = number.range_end, self.convert(number.range_end)


_TABLES = load("units.toml")


def _entries(table: str, kind: ValueKind.ValueType) -> list[tuple[str, Unit]]:
    return [
        (row["names"], Unit(kind, row["unit"], row.get("size", 1), row.get("zero", 0), row.get("shared", False)))
        for row in _TABLES[table]
    ]


_CODES = [(code, Unit(VALUE_KIND_MONEY, code.upper())) for code in _TABLES["currency_codes"].split("|")]
DECIMAL_COMMA_CURRENCIES = frozenset(_TABLES["decimal_comma_currencies"].upper().split("|"))
CURRENCY_SIGNS = Lexicon(_entries("currency_signs", VALUE_KIND_MONEY) + _CODES)
UNITS = Lexicon(
    _entries("currencies", VALUE_KIND_MONEY)
    + _CODES
    + _entries("percentages", VALUE_KIND_PERCENT)
    + _entries("quantities", VALUE_KIND_QUANTITY)
)
_FALSE_UNITS = phrases("false_units")
_SIGNS_ON_EITHER_SIDE = frozenset("$€£₹₽₺₴₪₫")
_FILLERS = (" more ", " additional ", " extra ", " full ", " consecutive ", " straight ")


def read_unit(source: Source, position: int) -> tuple[Unit, int] | None:
    """The unit that follows a number, and its end."""
    folded = source.folded
    if folded.startswith(_FILLERS, position):
        position = folded.index(" ", position + 1)
    elif folded.startswith(" - ", position) and folded[position + 3 : position + 4].isalpha():
        position += 2
    else:
        position += folded.startswith("-", position)
    found = UNITS.after(folded, position)
    if found is None or _FALSE_UNITS.after(folded, position):
        return None
    name = source.text[position : found[1]].strip()
    following = folded[found[1] : found[1] + 2]
    # 5G is a network, and the sign in "2 $5 coupons" belongs to the next number.
    if name in ("G", "M", "H") or (name in _SIGNS_ON_EITHER_SIDE and following.strip()[:1].isdigit()):
        return None
    return found
