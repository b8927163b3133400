"""Notices where two sources give different values in nearly the same words."""

from dlos_facts.blocks import is_document
from dlos_facts.explanation import citation_of, quoted
from dlos_facts.judgement import Judgement
from dlos_sdk import Unit
from dlos_sdk.v1.analysis_pb2 import Passage
from dlos_sdk.v1.checker_pb2 import ACTION_FLAG
from dlos_sdk.values import Match, compare, sort_of

_SAME_WORDS = 0.8


def dispute_of(judgement: Judgement) -> Unit | None:
    """It enters no score, since the fault is the evidence's."""
    sorts = {sort_of(entry.value) for entry in judgement.entries}
    for other in filter(is_document, judgement.frame.passages) if sorts and judgement.passages else ():
        one = judgement.passages[0]
        if other.source != one.source and _differ(one, other, sorts) and _are_alike(one, other):
            first, second = citation_of(one), citation_of(other)
            sides = f"{first.id} says {quoted(first.quote)}; {second.id} says {quoted(second.quote)}"
            return Unit(
                start=judgement.start,
                end=judgement.end,
                action=ACTION_FLAG,
                rule_id="sources-conflict",
                message=f"The sources conflict: {sides}.",
                evidence=[first, second],
            )
    return None


def _differ(one: Passage, other: Passage, sorts: set[str]) -> bool:
    """In just one value: two would more likely be two things."""
    if len(one.values) != len(other.values):
        return False
    differing = [a for a, b in zip(one.values, other.values, strict=True) if compare(a, b) is not Match.AGREES]
    return len(differing) == 1 and sort_of(differing[0]) in sorts


def _are_alike(one: Passage, other: Passage) -> bool:
    ours, theirs = ({*p.heading_terms, *(term for term in p.terms if not term[0].isdigit())} for p in (one, other))
    return len(ours & theirs) > _SAME_WORDS * len(ours | theirs)
