"""All that can be learnt about a claim without the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from dlos_facts.alignment import Alignment, align
from dlos_facts.index import PassageIndex
from dlos_facts.overlap import Overlap, compare_words
from dlos_facts.schedules import Schedule
from dlos_facts.switches import SwitchIndex
from dlos_facts.value_ties import Conflict, ValueIndex
from dlos_sdk.v1.analysis_pb2 import Claim, Passage


@dataclass(frozen=True, slots=True)
class Reading:
    claim: Claim
    alignment: Alignment
    overlap: Overlap
    conflict: Conflict | None
    """The plainest clash of a value or field with the evidence."""
    features: dict[str, float]


class EvidenceReader:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.index = PassageIndex(passages)
        self._values = ValueIndex(self.index)
        self._switches = SwitchIndex(self.index)
        self._schedule = Schedule(self.index)

    def read(self, claim: Claim) -> Reading:
        alignment = align(claim, self.index)
        hours = self._schedule.compare(claim)
        parts = (
            hours,
            self._switches.compare(claim, alignment.chosen),
            self._values.compare(claim, alignment, hours.settled),
        )
        overlap = compare_words(claim, alignment, self.index, {word for part in parts for word in part.settled})
        conflicts = (conflict for part in parts for conflict in part.conflicts)
        features = overlap.features | {name: value for part in parts for name, value in part.features.items()}
        return Reading(claim, alignment, overlap, max(conflicts, key=lambda c: c.strength, default=None), features)
