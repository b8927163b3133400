"""Days of the week, and ranges of them."""

from dlos.text.values.lexicon import WORDS, Lexicon, phrases
from dlos.text.values.source import Source
from dlos.text.values.units import read_unit
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_WEEKDAY, Value

_CHINESE_DAYS = Lexicon((names, day) for day, names in enumerate(WORDS["chinese_weekdays"]))
_SHORT = Lexicon((names, day) for day, names in enumerate(WORDS["short_weekdays"]))
_FULL = Lexicon(
    [
        *((names, day) for day, names in enumerate(WORDS["weekdays"])),
        *(
            (week + name, day)
            for week in WORDS["chinese_weeks"].split("|")
            for name, day in _CHINESE_DAYS.meanings.items()
        ),
    ]
)
_SPANS = Lexicon([(WORDS["working_week"], (0, 4)), (WORDS["weekend"], (5, 6))])
_COUNTERS = phrases("chinese_counters")
_ALSO_WORDS = ("sat", "sun", "wed", "weds", "mon")

WEEKDAY_STARTS = frozenset(_FULL.by_head.keys() | _SHORT.by_head.keys() | _SPANS.by_head.keys())


def read_weekday(source: Source, start: int) -> list[Value]:
    folded = source.folded
    if span := _SPANS.after(folded, start):
        (first, last), end = span
        return [Value(start=start, end=end, kind=VALUE_KIND_WEEKDAY, amount=first, range_end=last)]
    near = _FULL.after(folded, start) or _SHORT.after(folded, start)
    if near is None:
        return []
    day, end = near
    value = Value(start=start, end=end, kind=VALUE_KIND_WEEKDAY, amount=day)
    is_chinese = not folded[start].isascii()
    position = source.range_continues(start, end + folded.startswith(".", end))
    if position:
        far = _FULL.after(folded, position) or _SHORT.after(folded, position)
        if far := far or (_CHINESE_DAYS.after(folded, position) if is_chinese else None):
            value.range_end, value.end = far
            return [value]
    # 每周三次 is three times a week.
    if is_chinese and folded.endswith("每", 0, start) and (_COUNTERS.after(folded, end) or read_unit(source, end)):
        return [value] if folded.startswith(("晚", "夜"), end) else []
    if is_chinese and folded[end - 1 : end + 1].isdecimal() and end < len(folded):
        return []
    if folded[start:end] in _ALSO_WORDS:
        hours_follow = folded[end : end + 4].lstrip(" .,:")[:1].isdigit()
        follows_value = 0 < source.floor >= start - 2
        return [value] if source.text[start:end].istitle() and (hours_follow or follows_value) else []
    return [value]
