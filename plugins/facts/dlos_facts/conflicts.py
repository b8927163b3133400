"""What a comparison of values or fields found in one claim."""

from collections import defaultdict
from dataclasses import dataclass, field

# From this strength a conflict is wrong whatever the model makes of it.
PLAIN = 0.6


@dataclass(frozen=True, slots=True)
class Conflict:
    """What the claim says, against the passage that says otherwise or leaves it open."""

    words: tuple[int, int]
    passage: int | None
    stated: str
    strength: float
    denies: bool = True
    correction: str = ""
    """The evidence's value in the claim's place, if it is the only one that could stand there."""


@dataclass
class Comparison:
    features: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    settled: set[int] = field(default_factory=set)
    """The words that the evidence has in another spelling."""
    conflicts: list[Conflict] = field(default_factory=list)
    disputes: list[tuple[int, int]] = field(default_factory=list)
    """Passages of two sources that give different values for what the claim speaks of."""
    respellings: dict[tuple[int, int, int], str] = field(default_factory=dict)
    """The claim's spelling of a value, by its passage and span there. A small model takes 84.5 and $84.50 to differ."""

    def raise_to(self, name: str, value: float) -> None:
        self.features[name] = max(self.features[name], value)
