"""From several sources' feedback to one weighted label for each decision."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dlos.core.rule_set import EvolveRules
from dlos.core.units import Axis, Report

_TIE = 1e-9


@dataclass(frozen=True, slots=True)
class Vote:
    """One source's latest feedback on one decision, or what all of them come to."""

    request_id: str
    source: str
    bad: bool
    axis: Axis | None = None
    span: tuple[int, int] | None = None
    group: str = ""
    weight: float = 1


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled decision."""

    label: Vote
    reports: Sequence[Report]
    group: int
    held_out: bool


def labels_of(votes: Sequence[Vote], rules: EvolveRules) -> list[Vote]:
    """In the votes' order. Sources that disagree cancel out, and agreement does not count a decision twice."""
    counts = Counter(vote.source for vote in votes)
    runner_up = sorted([0, 0, *counts.values()])[-2]
    cap = max(rules.source_cap, runner_up)
    by_decision = defaultdict(list)
    for vote in votes:
        by_decision[vote.request_id].append(replace(vote, weight=min(1, cap / counts[vote.source])))
    labels = []
    for cast in by_decision.values():
        lead = sum(vote.weight if vote.bad else -vote.weight for vote in cast)
        if abs(lead) > _TIE:
            side = [vote for vote in cast if vote.bad == (lead > 0)]
            fullest = max(side, key=lambda vote: (vote.weight, bool(vote.span), bool(vote.axis)))
            group = max(vote.group for vote in cast)
            labels.append(replace(fullest, group=group, weight=min(1, abs(lead))))
    return _balanced(labels, rules.most_rejected)


def _balanced(labels: list[Vote], most_rejected: float) -> list[Vote]:
    """People report errors and pass over the rest. Taken at face value, that would teach it to flag everything."""
    bad, sound = (sum(label.weight for label in labels if label.bad is side) for side in (True, False))
    if not sound or bad <= most_rejected * (bad + sound):
        return labels
    factor = most_rejected * sound / ((1 - most_rejected) * bad)
    return [replace(label, weight=label.weight * factor) if label.bad else label for label in labels]


def fitting_weights(examples: Sequence[Example]) -> list[float]:
    """Scaled to the number of equal labels that they are worth, which is what a prior is weighed against."""
    weights = [example.label.weight for example in examples]
    scale = sum(weights) / sum(weight**2 for weight in weights) if weights else 0
    return [scale * weight for weight in weights]
