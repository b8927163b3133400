"""Counts, money, percentages and quantities, and ranges of them."""

import re
from dataclasses import dataclass

from dlos.text.values import chinese
from dlos.text.values.lexicon import WORDS, is_alphanumeric, phrases, splits_word
from dlos.text.values.numerals import Numeral, read_numeral, skip_article
from dlos.text.values.source import Source
from dlos.text.values.units import CURRENCY_SIGNS, UNITS, Unit, read_unit
from dlos_sdk.v1.analysis_pb2 import BOUND_ABOVE, VALUE_KIND_MONEY, VALUE_KIND_NUMBER, VALUE_KIND_QUANTITY, Value

_SCALE_LETTERS: dict[str, float] = WORDS["scale_letters"]
_NEGATIVE = phrases("negative")
_BEFORE_ONE = phrases("before_one")
_PRONOUN_ONE = phrases("pronoun_one")
_BEFORE_ARTICLE = phrases("before_article")
_AFTER_ARTICLE = phrases("after_article")
_AFTER_SPAN, _FREQUENCIES = phrases("after_span"), phrases("frequencies")
_COUNTERS = phrases("chinese_counters")
_SCALE_LETTER = re.compile(r"(mm|[kmbt])(?![a-z0-9²³/])")
_PENCE = re.compile(r"(?<=[0-9])p(?![\w]|\.m)")
_HALF_MORE = re.compile(r" and a half(?![a-z])|半(?!小时|天|年|个)")
_NEXT_PART = re.compile(r",? (?:and )?|零|(?<![0-9a-z])|(?=[0-9])")
_ARTICLE = re.compile(r"an? ")
_COUNTED = re.compile(r"(?: (?!or |and )[a-z]+){0,2} ")
_BARE_INCHES = re.compile(r"(?<=foot)-(1[01]|[0-9])(?:-inch)?(?![0-9])")
# Units that are written together, as in "2 hours 30 minutes": the base, and the two sizes.
_COMPOUNDS = {
    ("s", 604800, 86400),
    ("s", 86400, 3600),
    ("s", 3600, 60),
    ("s", 60, 1),
    ("month", 12, 1),
    ("m", 0.3048, 0.0254),
    ("kg", 0.45359237, 0.028349523125),
}


@dataclass(slots=True)
class _Amount:
    start: int
    end: int
    numeral: Numeral
    unit: Unit | None


def read_amount(source: Source, position: int) -> list[Value]:
    near = _read_one(source, position)
    if near is None:
        return []
    far = _read_far_end(source, near)
    if far is None and near.numeral.doubtful and not _is_confirmed(source, near):
        return []
    if far is None:
        _add_smaller_part(source, near)
    numeral = near.numeral
    value = Value(start=near.start, end=near.end, kind=VALUE_KIND_NUMBER, precision=numeral.precision)
    value.amount = round(numeral.amount, 12)
    unit = near.unit
    if far:
        value.end, value.range_end, unit = far.end, round(far.numeral.amount, 12), far.unit or unit
    elif numeral.range_end is not None:
        value.range_end = numeral.range_end
    elif numeral.other is not None:
        value.other_amount = numeral.other
    if numeral.more:
        value.bound = BOUND_ABOVE
    if unit:
        unit.apply(value)
    return [value]


def _read_one(source: Source, position: int) -> _Amount | None:
    folded = source.folded
    if folded.startswith("百分之", position):
        share = read_numeral(source, position + 3)
        return _Amount(position, share.end, share, UNITS.meanings["%"]) if share else None
    numeral = read_numeral(source, position)
    if numeral is None:
        return None
    if folded.startswith("分之", numeral.end) and numeral.amount and (above := read_numeral(source, numeral.end + 2)):
        numeral = Numeral(above.end, above.amount / numeral.amount, 0.01)
    start = _take_minus(source, position, numeral)
    unit = None
    if folded[position] <= "9" and (sign := CURRENCY_SIGNS.before(folded, start)) and sign[1] >= source.floor:
        unit, start = sign[0], _take_minus(source, sign[1], numeral)
    if (letter := _SCALE_LETTER.match(folded, numeral.end)) and (unit or _is_scale_letter(source, letter)):
        numeral.multiply(_SCALE_LETTERS[letter[1]], letter.end())
    end = numeral.end
    if folded.startswith(("+", "-plus"), end) and not is_alphanumeric(folded, end + 1 + 4 * (folded[end] == "-")):
        numeral.more, end = True, end + (1 if folded[end] == "+" else 5)
    elif folded.startswith(("多", "余"), end):
        numeral.more, end = True, end + 1
    elif folded.startswith("个半", end):
        numeral.amount, numeral.precision, end = numeral.amount + 0.5, 0.1, end + 2
    if folded.startswith("个半月", numeral.end):
        return _Amount(start, end + 1, numeral, UNITS.meanings["个月"])
    named = read_unit(source, skip_article(folded, end) if 0 < numeral.amount < 1 else end)
    # "40p" is a price, and "1080p" is not.
    if not named and unit is None and numeral.amount < 100 and _PENCE.match(source.text, end):
        named = UNITS.meanings["pence"], end + 1
    if named and (unit is None or (named[0].kind == VALUE_KIND_MONEY and named[0].size == 1)):
        unit, end = unit if unit and not unit.shared else named[0], named[1]
        # 八五折 and 85折 both mean 85% of the price.
        if folded[end - 1] == "折" and numeral.amount > 10:
            numeral.amount, numeral.precision = numeral.amount / 10, 0.1
    return _Amount(start, end, numeral, unit)


def _is_scale_letter(source: Source, letter: re.Match[str]) -> bool:
    """Without a currency sign, 5m is a length and 5M is five million."""
    if letter[1] == "k" or source.text[letter.start()] + letter[1][1:] in ("M", "B"):
        return True
    following = UNITS.after(source.folded, letter.end())
    return following is not None and following[0].kind == VALUE_KIND_MONEY


def _take_minus(source: Source, start: int, numeral: Numeral) -> int:
    folded = source.folded
    if start > source.floor and folded[start - 1] == "-":
        # A hyphen that touches what precedes it joins words, and a dash is punctuation.
        touches = is_alphanumeric(folded, start - 2) or folded[max(0, start - 2) : start - 1] in ("-", ")", "%", ".")
        if touches or source.text[start - 1] == "—" or 0 < source.floor == start - 1 or folded[start].isalpha():
            return start
        numeral.amount = -numeral.amount
        return start - 1
    word = _NEGATIVE.before(folded, start)
    # After another value, "minus" subtracts.
    if word and word[1] >= source.floor + (2 if source.floor and folded[word[1]] == "m" else 0):
        numeral.amount = -numeral.amount
        return word[1]
    return start


def _is_confirmed(source: Source, amount: _Amount) -> bool:
    """Whether its surroundings make a doubtful numeral a number."""
    folded, start = source.folded, amount.start
    if not folded[start].isascii():
        return amount.unit is not None or (amount.numeral.amount > 1 and bool(_COUNTERS.after(folded, amount.end)))
    if _ARTICLE.match(folded, start) and amount.numeral.amount == 1:
        # Elsewhere it is a rate ("twice a day"), an article ("a year of change") or a rank ("a second look").
        if amount.unit is None or folded.endswith("second", 0, amount.end):
            return False
        if _BEFORE_ARTICLE.before(folded, start) or _AFTER_ARTICLE.after(folded, amount.end):
            return True
        is_span = _AFTER_SPAN.after(folded, amount.end) or folded.startswith("'s notice", amount.end)
        is_rate = _FREQUENCIES.before(folded, start) or (
            source.floor and _COUNTED.fullmatch(folded, source.floor, start)
        )
        return bool(is_span) and not is_rate
    if amount.unit:
        return True
    if amount.numeral.amount != 1 or folded.startswith(" of ", amount.end):
        return False
    return bool(_BEFORE_ONE.before(folded, start)) and not _PRONOUN_ONE.before(folded, start)


def _read_far_end(source: Source, near: _Amount) -> _Amount | None:
    folded = source.folded
    position = source.range_continues(near.start, near.end)
    if position is None or _ARTICLE.match(folded, near.start):
        return None
    if sign := CURRENCY_SIGNS.after(folded, position):
        position = source.skip_spaces(sign[1])
    far = _read_one(source, position)
    if far is None or splits_word(folded, far.end) or _ARTICLE.match(folded, position):
        return None
    if folded[position] in chinese.DIGITS and far.numeral.doubtful and not _is_confirmed(source, far):
        return None
    if near.unit and far.unit and near.unit != far.unit:
        return None
    if near.unit and not far.unit and near.unit.kind != VALUE_KIND_MONEY:
        return None
    low, high = near.numeral, far.numeral
    # A range has no second reading, so such ends stay two values.
    if low.other is not None or high.other is not None:
        return None
    # The scale of "3 to 5 million" holds for both ends.
    if low.scale == 1 and high.scale > 1 and low.amount * high.scale < high.amount:
        low.multiply(high.scale, low.end)
    # "Fell from 9 to 4", "rose 3% to 40" and the score "3-1" hold two values.
    return far if low.amount < high.amount else None


def _add_smaller_part(source: Source, amount: _Amount) -> None:
    unit, numeral = amount.unit, amount.numeral
    if unit is None or unit.kind != VALUE_KIND_QUANTITY:
        return
    if half := _HALF_MORE.match(source.folded, amount.end):
        numeral.amount, numeral.precision, amount.end = numeral.amount + 0.5, 0.1, half.end()
    elif inches := _BARE_INCHES.match(source.folded, amount.end):
        numeral.amount, numeral.precision, amount.end = numeral.amount + int(inches[1]) / 12, 1 / 12, inches.end()
    elif (gap := _NEXT_PART.match(source.folded, amount.end)) and (part := _read_one(source, gap.end())):
        smaller = part.unit
        if smaller and smaller.base == unit.base and (unit.base, unit.size, smaller.size) in _COMPOUNDS:
            share = smaller.size / unit.size
            numeral.amount += part.numeral.amount * share
            numeral.precision, amount.end = part.numeral.precision * share, part.end
