"""Words such as "about" and 以上 that say how exactly a value is meant."""

from dlos.text.values.lexicon import WORDS, Lexicon
from dlos.text.values.source import Source
from dlos_sdk.v1.analysis_pb2 import BOUND_ABOUT, BOUND_UNSPECIFIED, VALUE_KIND_NUMBER, Bound, Value

_BEFORE, _AFTER = (
    Lexicon((names, Bound.Value(f"BOUND_{name}")) for name, names in WORDS["bounds"][side].items())
    for side in ("before", "after")
)
# One of these may stand between a bound and its value: "under-18", 至少有三个.
_LINKS = ("-", "有", "为", "是", "了", "要", "达", "需", "可")
_COUNTERS = frozenset(WORDS["chinese_counters"].split("|"))


def mark_bound(source: Source, value: Value, *, only_about: bool) -> None:
    folded, end = source.folded, value.end
    # The counter in 三个以上 is outside the value's span.
    end += value.kind == VALUE_KIND_NUMBER and folded[end : end + 1] in _COUNTERS
    before = _BEFORE.before(folded, value.start - folded.endswith(_LINKS, 0, value.start))
    found = before if before and before[1] >= source.floor else _AFTER.after(folded, end)
    if not found or value.bound != BOUND_UNSPECIFIED:
        return
    # "Within 3-5 days" is just the range.
    if found[0] == BOUND_ABOUT or not (only_about or value.HasField("range_end")):
        value.bound = found[0]
