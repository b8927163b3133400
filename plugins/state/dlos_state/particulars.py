"""The values and names of a claim. Vectors blur them, yet they make it another claim."""

from collections.abc import Collection, Sequence

from dlos_sdk.v1.analysis_pb2 import Claim, Value
from dlos_sdk.values import Match, compare
from dlos_state.lexicon import CUES


def terms_of(claim: Claim) -> set[str]:
    return {word.term for word in claim.words if word.content}


def names_of(claim: Claim) -> set[str]:
    """Without the words of its values, such as a month."""
    return {w.term for w in claim.words if w.name and not any(v.start <= w.start < v.end for v in claim.values)}


def holds_particulars(claim: Claim, values: Sequence[Value], terms: Collection[str] | None) -> bool:
    """Whether another text has all of the claim's values, and its names too unless `terms` is None."""
    return all(any(compare(own, other) is Match.AGREES for other in values) for own in claim.values) and (
        terms is None or all(name in terms for name in names_of(claim))
    )


def differing_values(one: Claim, other: Claim) -> list[tuple[Value, Value]]:
    """Pairs of the same sort, neither of which the other claim agrees with."""

    def unmatched(claim: Claim, against: Claim) -> list[Value]:
        return [v for v in claim.values if not any(_agree(v, candidate) for candidate in against.values)]

    left = unmatched(other, one)
    return [(a, b) for a in unmatched(one, other) for b in left if compare(a, b) is Match.DIFFERS]


def is_within_deadline(promise: Claim, limit: Value, value: Value) -> bool:
    """Whether "by Friday" or "within five days" is kept by this other value."""
    is_limit = CUES["deadline"].search(promise.text[: limit.start]) or CUES["deadline_after"].search(
        promise.text[limit.end :]
    )
    return bool(is_limit) and (value.year or limit.year, value.month, value.day, value.range_end or value.amount) <= (
        limit.year or value.year,
        limit.month,
        limit.day,
        limit.amount,
    )


def _agree(one: Value, other: Value) -> bool:
    return Match.AGREES in (compare(one, other), compare(other, one))
