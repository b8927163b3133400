"""Ranks: "third", "3rd", "Q3", 第三."""

import re

from dlos.text.values import chinese
from dlos.text.values.lexicon import phrases
from dlos.text.values.numerals import CARDINALS, ORDINALS, read_numeral
from dlos.text.values.source import Source
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_ORDINAL, Value

_BEFORE_FALSE_ORDINAL = phrases("before_false_ordinal")
_AFTER_FALSE_ORDINAL = phrases("after_false_ordinal")
_SHORT = re.compile(r"(?:([0-9]{1,6})(?:st|nd|rd|th)|q([1-4])|([1-4])q)(?![a-z0-9])|([一二三四1-4])(?=季度)")
_SPELLED = re.compile(r"(?:([a-z]{3,5}ty)[ -])?([a-z]{5,11})(?![a-z])")
# "First reported" says when, not which.
_VERB = re.compile(r" [a-z]{3,15}ed (?:by|in|on|at|to|the|as)\b")
_DISCOURSE = re.compile(r" ?[,，:、]| (?:you|we|i|let)\b")


def spelled_ordinal(folded: str, start: int) -> tuple[int, int] | None:
    """The rank and its end."""
    found = _SPELLED.match(folded, start)
    if not found or found[2] not in ORDINALS or (found[1] and (found[1] not in CARDINALS or ORDINALS[found[2]] > 9)):
        return None
    # "A thirty-second video" lasts half a minute.
    if found[1] and found[2] == "second" and folded.endswith(" a ", 0, start):
        return None
    return CARDINALS.get(found[1], 0) + ORDINALS[found[2]], found.end()


def read_ordinal(source: Source, start: int) -> list[Value]:
    folded = source.folded
    rank: float
    if found := _SHORT.match(folded, start):
        rank, end = chinese.whole_number(found[found.lastindex or 0]), found.end()
    elif folded[start] == "第" and (numeral := read_numeral(source, source.skip_spaces(start + 1))):
        rank, end = numeral.amount, numeral.end
        if folded.startswith(("第三方", "第一时间"), start) or _is_discourse(source, start, end):
            return []
    elif spelled := spelled_ordinal(folded, start):
        rank, end = spelled
        if _is_discourse(source, start, end) or _BEFORE_FALSE_ORDINAL.before(folded, start):
            return []
        if _AFTER_FALSE_ORDINAL.after(folded, end + folded.startswith("-", end)) or _VERB.match(folded, end):
            return []
    else:
        return []
    return [Value(start=start, end=end, kind=VALUE_KIND_ORDINAL, amount=rank)]


def _is_discourse(source: Source, start: int, end: int) -> bool:
    opens = source.opens_sentence(start) or source.folded.endswith(("。", "but ", "and "), 0, start)
    return opens and _DISCOURSE.match(source.folded, end) is not None
