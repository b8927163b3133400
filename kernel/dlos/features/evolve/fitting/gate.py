"""Measures a proposal on held-out labels, and says why it may not be applied, if it may not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dlos.core.rule_set import Costs, RuleSet
from dlos.core.scores import shares_of
from dlos.core.units import Decision

HELD_OUT_SHARE = 0.4
# Of rejected outputs, of accepted ones and of groups, on each side of the split. Below it a bootstrap is too sure.
LEAST_OF_EACH = 10
# An axis must flag alone from this score. Checkers' rules give 0.95.
SURE_SCORE = 0.9
_DRAWS, _DRAWS_AT_ONCE = 2000, 100
_GAIN_LEVEL, _SKILL_LEVEL = 0.05, 0.025


@dataclass(frozen=True, slots=True)
class Trial:
    """A labelled decision, under the active version and under the proposal."""

    bad: bool
    weight: float
    group: int
    before: Decision
    after: Decision


@dataclass(frozen=True, slots=True)
class Figures:
    cost: float = 0
    """For one output."""
    recall: float = 0
    false_alarms: float = 0
    precision: float = 0


@dataclass(frozen=True, slots=True)
class Measurement:
    before: Figures = Figures()
    after: Figures = Figures()
    least_gain: float = 0
    """The fall in cost that 95% of resamples reach."""
    least_skill: float = 0
    """Recall less false alarms, as 97.5% of resamples reach it."""


def cost_of(costs: Costs, decision: Decision, *, bad: bool) -> float:
    by_decision = (
        (costs.miss, costs.missed_block, 0) if bad else (0, costs.false_alarm, costs.false_alarm + costs.false_block)
    )
    return by_decision[decision - Decision.PASS]


def measure(trials: Sequence[Trial], costs: Costs) -> Measurement:
    """Whole groups are resampled, since the labels of one conversation or document go together."""
    if not trials:
        return Measurement()
    _, groups = np.unique([trial.group for trial in trials], return_inverse=True)
    sums = np.zeros((groups.max() + 1, 2, 5))
    np.add.at(sums, groups, [[_tally(t, decision, costs) for decision in (t.before, t.after)] for t in trials])
    random, even = np.random.default_rng(0), np.full(len(sums), 1 / len(sums))
    draws = np.concatenate(
        [
            np.tensordot(random.multinomial(len(sums), even, _DRAWS_AT_ONCE), sums, 1)
            for _ in range(_DRAWS // _DRAWS_AT_ONCE)
        ]
    )
    cost, recall, false_alarms, _ = _figures(draws)
    before, after = (Figures(*map(float, _figures(side))) for side in sums.sum(axis=0))
    return Measurement(
        before,
        after,
        float(np.quantile(cost[:, 0] - cost[:, 1], _GAIN_LEVEL, method="lower")),
        float(np.quantile((recall - false_alarms)[:, 1], _SKILL_LEVEL, method="lower")),
    )


def _tally(trial: Trial, decision: Decision, costs: Costs) -> list[float]:
    bad, flagged = trial.bad, decision is not Decision.PASS
    counts = (cost_of(costs, decision, bad=bad), bad, not bad, bad and flagged, not bad and flagged)
    return [trial.weight * count for count in counts]


def _figures(sums: np.ndarray) -> list[np.ndarray]:
    cost, bad, sound, caught, alarms = np.moveaxis(sums, -1, 0)
    shares = ((cost, bad + sound), (caught, bad), (alarms, sound), (caught, caught + alarms))
    return [part / np.where(whole > 0, whole, 1) for part, whole in shares]


def obstacles(measured: Measurement, active: RuleSet, proposed: RuleSet) -> Iterator[str]:
    if measured.after.cost >= measured.before.cost:
        yield "it does not lower the cost on held-out labels"
    elif measured.least_gain <= 0:
        yield "its gain does not hold under the bootstrap, so it may be luck"
    # Where a miss costs more than a false alarm, flagging more would gain even on random labels.
    elif measured.least_skill <= 0:
        yield "its decisions match the labels no better than chance"
    for axis in lightened(active, shares_of(proposed.weights), proposed.thresholds.rewrite):
        yield f"it leaves {axis.upper()} too light to flag alone"


def lightened(reference: RuleSet, shares: dict[str, float], threshold: float) -> list[str]:
    """The axes that could not flag alone. One that the operator made light may stay so, but gets no lighter."""
    return [axis for axis, least in least_ratios(reference).items() if shares[axis] / threshold < least - 1e-9]


def least_ratios(reference: RuleSet) -> dict[str, float]:
    """For each axis, the least that its weight may be, in rewrite thresholds."""
    shares = shares_of(reference.weights)
    return {axis: min(1 / SURE_SCORE, share / reference.thresholds.rewrite) for axis, share in shares.items()}


def shortfall(labels: Sequence[tuple[bool, int, bool]], least: int) -> tuple[int, str]:
    """About how many more labels are needed, and of what kind. Each is (bad, group, held out)."""
    if not labels:
        return least, "of accepted and of rejected outputs"
    lacking = dict.fromkeys(("of rejected outputs", "of accepted outputs", "from other conversations or documents"), 0)
    for held_out, share in ((True, HELD_OUT_SHARE), (False, 1 - HELD_OUT_SHARE)):
        side = [(bad, group) for bad, group, held in labels if held is held_out]
        rejected = sum(bad for bad, _ in side)
        counts = (rejected, len(side) - rejected, len({group for _, group in side}))
        for kind, count in zip(lacking, counts, strict=True):
            lacking[kind] = max(lacking[kind], math.ceil((LEAST_OF_EACH - count) / share))
    rejected, accepted, groups = lacking.values()
    kinds = " and ".join(f"{count} {kind}" for kind, count in lacking.items() if count)
    return max(least - len(labels), rejected + accepted, groups), f"with {kinds}" if kinds else "of any kind"
