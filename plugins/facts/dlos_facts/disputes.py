"""Notices where two sources give different values in nearly the same words."""

from collections.abc import Sequence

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
        is_rival = other.source != one.source and _differ(one, other, sorts) and _are_alike(one, other)
        if is_rival and not _are_of_two_things(one, other, judgement.frame.passages):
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


def _are_of_two_things(one: Passage, other: Passage, passages: Sequence[Passage]) -> bool:
    """Whether they are fields of records that differ in another field too."""

    def fields_beside(own: Passage) -> dict[str, str]:
        same = (p for p in passages if p.HasField("field") and p.source == own.source)
        return {" ".join(p.field.key_terms): p.text for p in same if p.field.record == own.field.record}

    ours, theirs = fields_beside(one), fields_beside(other)
    return sum(ours[key] != theirs[key] for key in ours.keys() & theirs.keys()) > 1


def _are_alike(one: Passage, other: Passage) -> bool:
    ours, theirs = ({*p.heading_terms, *(term for term in p.terms if not term[0].isdigit())} for p in (one, other))
    return len(ours & theirs) > _SAME_WORDS * len(ours | theirs)
