"""Compares a claim's values with the evidence's, each tied to the words around it.

"$30" supports "The Basic plan costs $30" only if it stands nearer to "Basic" than "$10" does.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field

from dlos_facts.alignment import Alignment
from dlos_facts.index import PassageIndex
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, ends, keys, sort_of

# How many equal values, and how many of the same sort, are looked at beyond the aligned passages.
_MAX_EQUALS = 20
_MAX_SCANNED = 200
_MAX_SIBLINGS = 12
# A heading or a neighbouring field counts as standing this many words away.
_LABEL_DISTANCE = 3
_SMALL_COUNT = 12
_RATING_SCALES = (5, 10)

Stated = tuple[int, pb.Value]


@dataclass(frozen=True, slots=True)
class Conflict:
    """What the claim says, against the passage that says otherwise or leaves it open."""

    words: tuple[int, int]
    passage: int | None
    stated: str
    strength: float
    denies: bool = True


@dataclass
class ValueFindings:
    features: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    settled: set[int] = field(default_factory=set)
    conflicts: list[Conflict] = field(default_factory=list)

    def raise_to(self, name: str, value: float) -> None:
        self.features[name] = max(self.features[name], value)


class ValueIndex:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index
        self._values = [list(passage.values) for passage in index.passages]
        self._equal: dict[Hashable, list[Stated]] = defaultdict(list)
        self._sorts: dict[str, list[Stated]] = defaultdict(list)
        for number, values in enumerate(self._values):
            for value in values:
                self._sorts[sort_of(value)].append((number, value))
                for key in keys(value):
                    self._equal[key].append((number, value))

    def compare(self, claim: pb.Claim, alignment: Alignment, skipped: Collection[int]) -> ValueFindings:
        """`skipped` are the words whose values were judged elsewhere."""
        findings = ValueFindings()
        words = list(claim.words)
        for value in claim.values:
            place = range(value.first_word, value.end_word)
            scale = [word.term for word in words[max(0, value.first_word - 2) : value.first_word]] == ["out", "of"]
            if not place or value.first_word in skipped or (scale and value.amount in _RATING_SCALES):
                findings.settled.update(place)
                continue
            context = {
                word.term: self._index.rarity(word.term) * _nearness(_distance(position, value))
                for position, word in enumerate(words)
                if word.content and position not in place
            }
            agreeing, differing = self._best_ties(value, context, alignment)
            if agreeing is not None:
                findings.settled.update(place)
            if words[value.first_word].HasField("source_start") or agreeing is None:
                self._note(findings, value, agreeing, differing)
        return findings

    def _note(
        self, findings: ValueFindings, value: pb.Value, agreeing: float | None, differing: tuple[float, Stated] | None
    ) -> None:
        place = (value.first_word, value.end_word)
        # A small count or rank is often the writer's own: "two reviewers", "the first step".
        loose = value.kind == pb.VALUE_KIND_ORDINAL or (
            value.kind == pb.VALUE_KIND_NUMBER and value.amount.is_integer() and abs(value.amount) <= _SMALL_COUNT
        )
        if agreeing is None:
            findings.raise_to("count_missing" if loose else "value_missing", 1)
        if differing and differing[0] > (agreeing or 0):
            tie, (number, stated) = differing
            margin = tie - (agreeing or 0)
            findings.raise_to("value_differs" if agreeing is None else "value_misplaced", margin)
            text = self._index.passages[number].text[stated.start : stated.end]
            findings.conflicts.append(Conflict(place, number, text, margin))
        elif agreeing is None and not loose:
            findings.conflicts.append(Conflict(place, None, "", 0, denies=False))

    def _best_ties(
        self, value: pb.Value, context: dict[str, float], alignment: Alignment
    ) -> tuple[float | None, tuple[float, Stated] | None]:
        near = [(number, stated) for number in alignment.candidates for stated in self._values[number]]
        differing = [
            (self._tie(context, *stated), stated)
            for stated in near
            if stated[0] in alignment.read and compare(value, stated[1]) is Match.DIFFERS
        ]
        rival = max(differing, key=lambda found: found[0], default=None)
        outranked = rival is not None and rival[0] > 0.5 and not self._index.is_hearsay(rival[1][0])

        def best(wanted: pb.Value) -> float | None:
            agreeing = self._agreeing(wanted, near)
            ties = (
                self._tie(context, *stated)
                for stated in agreeing
                if not (outranked and self._index.is_hearsay(stated[0]))
            )
            return max(ties, default=None)

        agreeing = best(value)
        if agreeing is None and value.HasField("range_end"):
            ties = [tie for end in ends(value) if (tie := best(end)) is not None]
            return (1.0, None) if len(ties) == len(ends(value)) else (None, rival)
        return agreeing, rival

    def _agreeing(self, value: pb.Value, near: list[Stated]) -> Iterator[Stated]:
        equal = [stated for key in keys(value) for stated in self._equal.get(key, [])[:_MAX_EQUALS]]
        scanned = [] if equal else self._sorts.get(sort_of(value), [])[:_MAX_SCANNED]
        return (stated for stated in (*near, *equal, *scanned) if compare(value, stated[1]) is Match.AGREES)

    def _tie(self, context: dict[str, float], number: int, stated: pb.Value) -> float:
        """From 0 to 1: how much of the claim's context stands near the stated value."""
        nearness: dict[str, float] = {}
        labels = [
            term
            for other in self._index.siblings(number)[:_MAX_SIBLINGS]
            if len(self._index.terms[other]) < 8
            for term in self._index.terms[other]
        ]
        for term in (*self._index.passages[number].heading_terms, *labels):
            if term in context:
                nearness[term] = _nearness(_LABEL_DISTANCE)
        for position, term in enumerate(self._index.terms[number]):
            if term in context:
                nearness[term] = max(nearness.get(term, 0), _nearness(_distance(position, stated)))
        return sum(context[term] * near for term, near in nearness.items()) / (sum(context.values()) or 1)


def _distance(position: int, value: pb.Value) -> int:
    return max(value.first_word - position, position - value.end_word + 1, 1)


def _nearness(distance: int) -> float:
    return 1 / (1 + (distance - 1) / 6)
