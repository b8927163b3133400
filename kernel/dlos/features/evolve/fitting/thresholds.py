"""Searches the axis weights and both thresholds for the least cost, and moves them only as far as that pays."""

from collections.abc import Iterator, Sequence

import numpy as np

from dlos.core.rule_set import AxisWeights, RuleSet, Thresholds
from dlos.core.scores import shares_of
from dlos.core.units import Decision
from dlos.core.verdict import decide
from dlos.features.evolve.fitting.gate import cost_of, least_ratios
from dlos.features.evolve.fitting.labels import Example, fitting_weights
from dlos.features.evolve.fitting.numerics import expit

LOWEST_THRESHOLD = 0.05
_WEIGHT_STEPS, _BINS = 20, 200
# A score this near a threshold counts on both sides, since the next such output may fall on the other.
_BLUR = 0.01
# Moving one number by 0.1 must save this many mean errors.
_FRICTION = 1.5


def fit_thresholds(rule_set: RuleSet, examples: Sequence[Example]) -> tuple[AxisWeights, Thresholds]:
    costs, was, thresholds = rule_set.evolve.costs, _shares(rule_set), rule_set.thresholds
    verdicts = [decide(rule_set, example.reports) for example in examples]
    axes = np.array([(v.scores.fcs, v.scores.rcs, v.scores.sas) for v in verdicts]).reshape(-1, 3)
    by_band = [
        [weight * cost_of(costs, max(band, verdict.by_rules), bad=example.label.bad) for band in Decision]
        for example, verdict, weight in zip(examples, verdicts, fitting_weights(examples), strict=True)
    ]
    # What it costs more to reach REWRITE, and then to reach BLOCK.
    rises = np.diff(np.reshape(by_band, (-1, 3)), axis=1).T
    grid = np.unique(np.r_[np.arange(_BINS + 1) / _BINS, thresholds.rewrite, thresholds.block])
    reached = expit((np.arange(_BINS + 1) / _BINS - grid[:, None]) / _BLUR)
    friction = _FRICTION * 10 * (costs.miss + costs.false_alarm) / 2
    least = np.array(list(least_ratios(rule_set).values()))

    def best_for(shares: np.ndarray) -> tuple[float, float, float]:
        bins = np.rint(axes @ shares * _BINS).astype(int)
        rewriting, blocking = (
            reached @ np.bincount(bins, rise, _BINS + 1) + friction * np.abs(grid - start)
            for rise, start in zip(rises, (thresholds.rewrite, thresholds.block), strict=True)
        )
        rewriting[
            (grid < min(LOWEST_THRESHOLD, thresholds.rewrite)) | (np.outer(grid, least) > shares + 1e-9).any(1)
        ] = np.inf
        if thresholds.block > was.max():
            # No axis blocks alone.
            blocking[grid <= shares.max()] = np.inf
        totals = np.where(grid[:, None] <= grid, rewriting[:, None] + blocking, np.inf)
        rewrite, block = np.unravel_index(totals.argmin(), totals.shape)
        return totals.min() + friction * np.abs(shares - was).sum() / 2, float(grid[rewrite]), float(grid[block])

    (_, rewrite, block), shares = min(((best_for(each), each) for each in _choices(was)), key=lambda pair: pair[0][0])
    weights = (
        rule_set.weights
        if shares is was
        else AxisWeights(**dict(zip(AxisWeights.model_fields, shares.tolist(), strict=True)))
    )
    return weights, thresholds.model_copy(update={"rewrite": rewrite, "block": block})


def _shares(rule_set: RuleSet) -> np.ndarray:
    return np.array(list(shares_of(rule_set.weights).values()))


def _choices(was: np.ndarray) -> Iterator[np.ndarray]:
    """An axis that the operator turned off stays off."""
    yield was
    for facts in range(_WEIGHT_STEPS + 1):
        for reasoning in range(_WEIGHT_STEPS + 1 - facts):
            shares = np.array([facts, reasoning, _WEIGHT_STEPS - facts - reasoning]) / _WEIGHT_STEPS
            if not shares[was == 0].any():
                yield shares
