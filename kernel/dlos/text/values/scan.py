"""One pass over a text, which calls the readers only where a value can start."""

import re
from collections.abc import Callable

from dlos.text.values import chinese
from dlos.text.values.amounts import read_amount
from dlos.text.values.bounds import mark_bound
from dlos.text.values.clock import CHINESE_PERIODS, read_time
from dlos.text.values.dates import MONTHS, read_date
from dlos.text.values.digits import SCALES, has_decimal_commas
from dlos.text.values.identifiers import read_code, read_identifier
from dlos.text.values.lexicon import is_alphanumeric
from dlos.text.values.numerals import CARDINALS, FRACTION_SIGNS, ORDINALS
from dlos.text.values.ordinals import read_ordinal
from dlos.text.values.periods import mark_period
from dlos.text.values.source import Source
from dlos.text.values.units import CURRENCY_SIGNS, UNITS
from dlos.text.values.weekdays import WEEKDAY_STARTS, read_weekday
from dlos_sdk.v1 import analysis_pb2
from dlos_sdk.v1.analysis_pb2 import Value

_Reader = Callable[[Source, int], list[Value]]

_CHINESE_NUMERALS = "".join([*chinese.DIGITS, *chinese.PLACES])
_CHINESE_STARTS = "".join(sorted({word[0] for word in (*WEEKDAY_STARTS, *CHINESE_PERIODS) if not word.isascii()}))
_TOKEN = re.compile(rf"[a-z0-9]+|[{_CHINESE_NUMERALS}]+|[{_CHINESE_STARTS}第半正午{FRACTION_SIGNS}]")
_DIGIT = re.compile(r"[0-9]")
_NEXT_WORD = re.compile(r" ([a-z]{1,12})")
# "A" is by far the commonest start, so the word after it is checked before any reader runs.
_AFTER_ARTICLE = frozenset([*UNITS.by_head, *SCALES.by_head, "half", "third", "quarter", "fifth", "tenth"])
_READERS_BY_WORD: dict[str, tuple[_Reader, ...]] = {
    **dict.fromkeys(("a", "an", "half", "dozen", "hundred", "thousand", "半", *FRACTION_SIGNS), (read_amount,)),
    **dict.fromkeys(CARDINALS, (read_date, read_time, read_ordinal, read_amount)),
    **dict.fromkeys(ORDINALS, (read_date, read_ordinal)),
    **dict.fromkeys(MONTHS.by_head, (read_date,)),
    **dict.fromkeys(WEEKDAY_STARTS, (read_weekday,)),
    **dict.fromkeys(("noon", "midday", "midnight", "正", "午", *(word[0] for word in CHINESE_PERIODS)), (read_time,)),
    "第": (read_ordinal,),
}
_AMOUNTS = (
    analysis_pb2.VALUE_KIND_NUMBER,
    analysis_pb2.VALUE_KIND_MONEY,
    analysis_pb2.VALUE_KIND_PERCENT,
    analysis_pb2.VALUE_KIND_QUANTITY,
)


def find_values(text: str, *, decimal_commas: bool = False) -> list[Value]:
    """The values in `text`, in order and without overlap. Offsets count code points.

    `decimal_commas` says that the document around it has them.
    """
    source = Source(text, decimal_commas=decimal_commas or has_decimal_commas(text))
    values: list[Value] = []
    for token in _TOKEN.finditer(source.folded):
        word = token[0]
        if word not in _READERS_BY_WORD and word.isalpha() and word.isascii():
            continue
        start, end = token.span()
        # A token can hold more than one value, as "04t10" does in 2025-03-04T10:30.
        while (position := max(start, source.floor)) < end and (found := _read(source, word, start, position)):
            for value in found:
                if value.kind in _AMOUNTS or value.kind == analysis_pb2.VALUE_KIND_TIME:
                    mark_bound(source, value, only_about=value.kind not in _AMOUNTS)
                if value.kind in _AMOUNTS:
                    mark_period(source, value)
                source.floor = value.end
            values += found
    return values


def _read(source: Source, word: str, word_start: int, start: int) -> list[Value]:
    folded = source.folded
    first = folded[start]
    if first in _CHINESE_NUMERALS:
        return _first((read_date, read_time, read_ordinal, read_amount), source, start)
    if start > word_start:
        return read_time(source, start + 1) if first == "t" else read_time(source, start)
    if word in ("a", "an"):
        following = _NEXT_WORD.match(folded, start + len(word))
        return read_amount(source, start) if following and following[1] in _AFTER_ARTICLE else []
    if readers := _READERS_BY_WORD.get(word):
        return _first(readers, source, start)
    if first.isdigit():
        return _read_digits(source, start)
    digit = _DIGIT.search(word)
    if digit and word[: digit.start()] in CURRENCY_SIGNS.meanings and word[digit.start() :].isdigit():
        return read_amount(source, start + digit.start())
    return _first((read_ordinal, read_identifier, read_code), source, start)


def _read_digits(source: Source, start: int) -> list[Value]:
    folded = source.folded
    if start > source.floor and folded[start - 1] == "." and (start == 1 or folded[start - 2] in " ($"):
        return read_amount(source, start - 1)
    dates = read_date(source, start)
    # A bare year may be part of a code, as in "A-1961" or "order 2024".
    if dates and (dates[0].month or len(dates) > 1):
        return dates
    found = read_identifier(source, start) or dates or _first((read_time, read_ordinal, read_amount), source, start)
    if found and not _runs_on(folded, found[-1]):
        return found
    return read_code(source, start)


def _runs_on(folded: str, value: Value) -> bool:
    """Whether an amount is only the start of a code such as 4WQ150. The "x" of "3x" and the "s" of "30s" are none."""
    end = value.end
    if value.kind not in _AMOUNTS or not is_alphanumeric(folded, end - 1):
        return False
    if folded.startswith(("x", "s"), end) and not is_alphanumeric(folded, end + 1):
        return False
    plain = folded[value.start : end].isalnum()
    return plain and (
        is_alphanumeric(folded, end) or (folded.startswith("_", end) and is_alphanumeric(folded, end + 1))
    )


def _first(readers: tuple[_Reader, ...], source: Source, start: int) -> list[Value]:
    for reader in readers:
        if found := reader(source, start):
            return found
    return []
