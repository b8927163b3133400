"""What checkers report, as plain values. Each enum's numbers are those of the contract."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# Between a sketch's name and a number's place, in the name of the feature that the number counts as.
SKETCH_MARK = "#"


class Decision(enum.IntEnum):
    """Ordered by strictness."""

    PASS = 1
    REWRITE = 2
    BLOCK = 3


class Axis(enum.IntEnum):
    FCS = 1
    RCS = 2
    SAS = 3


class Label(enum.IntEnum):
    UNSPECIFIED = 0
    SUPPORTED = 1
    UNSUPPORTED = 2
    CONTRADICTED = 3
    CONSISTENT = 4
    VIOLATED = 5


class Action(enum.IntEnum):
    NONE = 0
    FLAG = 1
    REWRITE = 2
    REDACT = 3
    BLOCK = 4


class Status(enum.IntEnum):
    OK = 1
    SKIPPED = 2
    PARTIAL = 3
    ERROR = 4


@dataclass(frozen=True, slots=True)
class Unit:
    checker: str
    index: int
    """Its place among its checker's units."""
    axis: Axis
    risk: float
    start: int = 0
    end: int = 0
    part: str = ""
    label: Label = Label.UNSPECIFIED
    action: Action = Action.NONE
    features: Mapping[str, float] = field(default_factory=dict)
    rule_id: str = ""
    generation: int = 0
    """Its checker's, which says which calibrations fit its risk."""

    def overlaps(self, other: "Unit") -> bool:
        return max(self.start, other.start) < min(self.end, other.end)


@dataclass(frozen=True, slots=True)
class Report:
    checker: str
    status: Status = Status.OK
    reason: str = ""
    units: Sequence[Unit] = ()
    propositions: int = 0
    unchecked: bool = False
    """Whether it had no means to check a part of the output, which is no failure."""

    @property
    def failed(self) -> bool:
        return self.status in (Status.PARTIAL, Status.ERROR)
