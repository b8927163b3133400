"""Whether two values exclude each other, and whether a claim's value is the only one that it can have."""

import math

from dlos_logic.lexicon import CUES, SINGLE_VALUED
from dlos_logic.statements import COPULAS, Statement, Tense
from dlos_logic.terms import Term
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, sort_of

TIMES = (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME, pb.VALUE_KIND_WEEKDAY)
MEASURES = (pb.VALUE_KIND_MONEY, pb.VALUE_KIND_PERCENT, pb.VALUE_KIND_QUANTITY)

_BOUNDS = (pb.BOUND_ABOVE, pb.BOUND_BELOW)
_CHINESE_LINKS = "是为在于有共：:"


def exclude_each_other(one: pb.Value, other: pb.Value) -> bool:
    if sort_of(one) != sort_of(other) or (one.kind == pb.VALUE_KIND_MONEY and one.unit != other.unit):
        return False
    if compare(one, other) is not Match.DIFFERS or compare(other, one) is not Match.DIFFERS:
        return False
    if one.kind == pb.VALUE_KIND_DATE or one.unit != other.unit:
        return one.bound not in _BOUNDS and other.bound not in _BOUNDS
    # Two limits for one thing differ, though an amount could meet both.
    if one.bound == other.bound and one.HasField("range_end") == other.HasField("range_end"):
        return True
    (low, high), (other_low, other_high) = _reach(one), _reach(other)
    return high < other_low or other_high < low


def is_sole_value(statement: Statement, term: Term) -> bool:
    """True of "costs $10" and "is on Friday". False of "Depot 2 is…" and "is open on Friday"."""
    if term.value is None or statement.negated:
        return False
    measures = term.value.kind in MEASURES or _is_count(statement, term)
    if statement.chinese:
        return _is_sole_chinese_value(statement, term, measures)
    if term.start < statement.predicate_start:
        return False
    others = [other.value for other in statement.predicate if other.value and other is not term]
    if measures:
        # In "costs $10 for 2 users", the second value is a circumstance of the first.
        follows_measure = any(other.start < term.start and other.kind in MEASURES for other in others)
        return not follows_measure or term.value.kind == pb.VALUE_KIND_MONEY
    if "option" in statement.cues or any(other.kind in MEASURES for other in others):
        return False
    before = [other for other in statement.predicate if other.start < term.start and not other.value]
    linked = any(other.word in COPULAS for other in statement.terms) or statement.field
    if term.value.kind not in TIMES:
        return (linked and len(before) <= 1) or any(other.key in SINGLE_VALUED for other in before)
    if _is_recurring(statement, term):
        return False
    return (linked and not before) or any(other.key in SINGLE_VALUED for other in before)


def _is_sole_chinese_value(statement: Statement, term: Term, measures: bool) -> bool:
    if term is statement.meaningful[0] or term.value is None:
        return False
    if measures:
        return True
    after = [other for other in statement.meaningful if other.start > term.start]
    if "option" in statement.cues or any(other.value and other.value.kind not in TIMES for other in after):
        return False
    if _is_recurring(statement, term):
        return False
    if not after and statement.claim.text[: term.start].rstrip().endswith(tuple(_CHINESE_LINKS)):
        return True
    placed = term.value.kind in TIMES or term.start >= statement.predicate_start
    return placed and any(other.key in SINGLE_VALUED for other in statement.meaningful[1:])


def _is_count(statement: Statement, term: Term) -> bool:
    if term.value is None or term.value.kind != pb.VALUE_KIND_NUMBER:
        return False
    if statement.chinese:
        return bool(CUES["chinese_counter"].match(statement.claim.text[term.end :].lstrip()))
    following = next((other for other in statement.terms if other.start >= term.end), None)
    return following is not None and following.meaningful and following.start == term.end + 1


def _is_recurring(statement: Statement, term: Term) -> bool:
    """A shop that is closed on Monday can be closed on Tuesday too, and on many dates."""
    is_day = term.value is not None and term.value.kind != pb.VALUE_KIND_TIME
    states = "open" in statement.keys and statement.tense is not Tense.PAST
    return (is_day and states) or term.word.lower().endswith("days")


def _reach(value: pb.Value) -> tuple[float, float]:
    end = value.range_end if value.HasField("range_end") else value.amount
    return (
        -math.inf if value.bound == pb.BOUND_BELOW else value.amount,
        math.inf if value.bound == pb.BOUND_ABOVE else end,
    )
