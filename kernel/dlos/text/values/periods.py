"""The period that an amount recurs in: "$40 a month", "500 requests/day", "an annual fee of $95"."""

import re

from dlos.text.values.lexicon import WORDS
from dlos.text.values.source import Source
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_NUMBER, Value

_NOUNS, _ADJECTIVES = (
    {name: period for period, names in WORDS["periods"][form].items() for name in names.split("|")}
    for form in ("nouns", "adjectives")
)
_NOUN, _ADJECTIVE = ("|".join(map(re.escape, sorted(names, key=len, reverse=True))) for names in (_NOUNS, _ADJECTIVES))
_PER = r"(?: ?/ ?| per )"
# "A year ago" and "a second time" are no rates.
_RATE = (
    rf"(?:(?:{_PER}| an? | each )[a-z]{{2,12}},?)??(?:{_PER}| (?:an?|each|every) (?!second)|每)(?P<noun>{_NOUN})"
    r"(?![a-z-]| (?:ago|later|earlier|before|after|prior)\b)"
)
_AFTER_UNIT = re.compile(rf"{_RATE}| (?P<adjective>{_ADJECTIVE})(?![a-z])")
# A count has what it counts before its period.
_AFTER_COUNT = re.compile(rf"(?: (?!(?:and|or|for|in|at|to|on)\b)[a-z]{{2,16}}){{0,2}}?{_RATE}")
_BEFORE = re.compile(
    rf"(?:(?<![a-z])(?P<adjective>{_ADJECTIVE})(?: (?:[a-z]{{2,16}} )?(?:{WORDS['recurring']})s?(?: is| are| of|:)?|:)"
    rf"|(?:{_PER}|每)(?P<noun>{_NOUN})(?:\)?:| is|(?<![a-z])[\u4e00-\u9fff]{{0,2}})) ?\Z"
)
_REACH = 48


def mark_period(source: Source, value: Value) -> None:
    after = _AFTER_COUNT if value.kind == VALUE_KIND_NUMBER else _AFTER_UNIT
    found = after.match(source.folded, value.end) or _BEFORE.search(
        source.folded, max(source.floor, value.start - _REACH), value.start
    )
    if found:
        value.period = _NOUNS[found["noun"]] if found["noun"] else _ADJECTIVES[found["adjective"]]
