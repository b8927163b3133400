"""What every kind of check returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dlos_logic.statements import Statement

# Rules are not fitted, so all that they find has this risk.
RULE_RISK = 0.95

_MAX_QUOTED_CHARACTERS = 160
_MAX_QUOTED_SIDES = 4


@dataclass(frozen=True, slots=True)
class Clash:
    rule_id: str
    others: Sequence[Statement]
    """The earlier statements that cannot all hold together with the one judged."""
    reason: str
    transitive: bool = False
    risk: float = RULE_RISK
    features: Mapping[str, float] = field(default_factory=dict)

    @property
    def part(self) -> str:
        if any(not other.in_output for other in self.others):
            return "context"
        return "transitive" if self.transitive else "direct"

    def message(self, statement: Statement) -> str:
        if not self.others:
            return self.reason
        sides = [_quoted(other) + _place(other) for other in self.others[:_MAX_QUOTED_SIDES]]
        if len(self.others) > _MAX_QUOTED_SIDES:
            sides.append(f"{len(self.others) - _MAX_QUOTED_SIDES} more")
        if any(other.is_fact for other in self.others):
            advice = "Follow the established fact."
        elif self.part == "context":
            advice = "Keep to the earlier statement, or correct it openly."
        else:
            advice = "Correct or remove one of them."
        return f"{_quoted(statement)} contradicts {' and '.join(sides)}: {self.reason}. {advice}"


def _quoted(statement: Statement) -> str:
    text = statement.claim.text.rstrip(".。")
    return f"“{text}”" if len(text) <= _MAX_QUOTED_CHARACTERS else f"“{text[:_MAX_QUOTED_CHARACTERS]}…”"


def _place(statement: Statement) -> str:
    return "" if statement.in_output else f" ({statement.claim.source})"
