"""What the study of the log hands back to the kernel: a few facts on each decision, and no text."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dlos.core.rule_set import RuleSet
from dlos.core.units import Decision
from dlos.features.evolve.fitting.gate import Trial
from dlos.features.evolve.fitting.labels import Vote
from dlos.store.shadows import MOST_FLIPS_SHOWN
from dlos_sdk.v1 import validate_pb2
from dlos_sdk.v1.versions_pb2 import Flips


@dataclass(frozen=True, slots=True)
class Note:
    request_id: str
    before: Decision
    """Under the active version."""
    after: Decision
    """Under the proposed numbers."""
    replayable: bool
    fired: frozenset[str]
    """The ids of its findings, and of the state's faults that were too slight to be one."""
    state: str
    left_state: str
    """The state that an illegal move came from."""
    label: Vote | None = None
    group: int = 0
    held_out: bool = False

    @property
    def bad(self) -> bool:
        return bool(self.label and self.label.bad)

    def trial(self) -> Trial:
        assert self.label
        return Trial(self.label.bad, self.label.weight, self.group, self.before, self.after)


@dataclass(frozen=True)
class Study:
    numbers: RuleSet
    split: str
    labelled: list[Note] = field(default_factory=list)
    """The latest first."""
    unlabelled: list[Note] = field(default_factory=list)
    outdated_labels: int = 0
    """Left out, since another version of a checker judged their decisions."""


def flips_of(notes: Iterable[Note]) -> Flips:
    flips = Flips()
    for note in notes:
        flips.compared += 1
        flips.stricter += note.after > note.before
        flips.softer += note.after < note.before
        if (
            note.after != note.before
            and (flips.stricter if note.after > note.before else flips.softer) <= MOST_FLIPS_SHOWN
        ):
            before, after = map(validate_pb2.Decision.ValueType, (note.before, note.after))
            flips.examples.add(
                request_id=note.request_id, before=before, after=after, accepted=note.label and not note.label.bad
            )
    return flips
