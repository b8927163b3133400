"""All that can be learnt about a claim without the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from dlos_facts.alignment import Alignment, align, premise_of
from dlos_facts.conflicts import PLAIN, Conflict
from dlos_facts.index import PassageIndex
from dlos_facts.name_ties import compare_names
from dlos_facts.overlap import Overlap, compare_words
from dlos_facts.schedules import Schedule
from dlos_facts.switches import SwitchIndex
from dlos_facts.value_ties import ValueIndex
from dlos_sdk.v1.analysis_pb2 import Claim, Passage


@dataclass(frozen=True, slots=True)
class Reading:
    claim: Claim
    alignment: Alignment
    overlap: Overlap
    conflict: Conflict | None
    """The plainest clash of a value or field with the evidence."""
    features: dict[str, float]
    respellings: dict[tuple[int, int, int], str]
    disputes: Sequence[tuple[int, int]]


class EvidenceReader:
    def __init__(self, passages: Sequence[Passage], *, compares_values: bool = True) -> None:
        """Without `compares_values`, each value counts as borne out, since it was judged elsewhere."""
        self._compares_values = compares_values
        self.index = PassageIndex(passages)
        self._values = ValueIndex(self.index)
        self._switches = SwitchIndex(self.index)
        self._schedule = Schedule(self.index)

    def read(self, claim: Claim) -> Reading:
        alignment = align(claim, self.index)
        hours = self._schedule.compare(claim)
        values = self._values.compare(
            claim, alignment, hours.settled if self._compares_values else range(len(claim.words))
        )
        parts = (
            hours,
            self._switches.compare(claim, alignment.chosen),
            values,
            compare_names(claim, alignment, self.index),
        )
        overlap = compare_words(claim, alignment, self.index, {word for part in parts for word in part.settled})
        conflicts = [conflict for part in parts for conflict in part.conflicts]
        conflict = max(conflicts, key=partial(_plainness, claim), default=None)
        if conflict and any(
            other.strength >= PLAIN or other.passage is None for other in values.conflicts if other is not conflict
        ):
            conflict = replace(conflict, correction="")
        features = overlap.features | {name: value for part in parts for name, value in part.features.items()}
        return Reading(claim, alignment, overlap, conflict, features, values.respellings, values.disputes)

    def premise(self, reading: Reading, passages: Sequence[int] | None = None) -> str:
        """What the model reads for the claim: by default its aligned passages."""
        return premise_of(self.index, reading.alignment.read if passages is None else passages, reading.respellings)


def _plainness(claim: Claim, conflict: Conflict) -> tuple[float, bool, float]:
    """In "Gate 4 has 9 seats" both numbers may clash with some passage. The subject's only names the gate."""
    in_subject = claim.HasField("verb_start") and claim.words[conflict.words[0]].end <= claim.verb_start
    return min(conflict.strength, PLAIN), not in_subject, conflict.strength
