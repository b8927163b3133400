"""Refits the checkers' calibrations to labels on whole outputs, drawn toward the values that the files give.

An output is as risky as its riskiest unit, so a soft maximum over its units is fitted to its label.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dlos.core.rule_set import Calibration, RuleSet
from dlos.core.scores import SUREST, shares_of
from dlos.core.units import Action, Unit
from dlos.features.evolve.fitting.gate import SURE_SCORE
from dlos.features.evolve.fitting.labels import Example, fitting_weights
from dlos.features.evolve.fitting.numerics import expit, logit, minimum_near_zero

_LEAST_DECISIONS = 20
# A checker's own features, and the sketches of two models.
_MOST_FEATURES = 3 * 64
# How far each may be expected to move: the bias, the slope, and a feature's weight for one usual change in it.
_BIAS_SPREAD, _SLOPE_SPREAD, _FEATURE_SPREAD = 2.0, 0.3, 0.25
_SLOPES = (0.2, 5)
_SOFTNESS = 0.5
# The share of labels that no checker can explain: slips, and faults that none of them sees.
_NOISE = 0.05
# A unit with this risk and usual features still flags, so that no checker is calibrated into silence.
_ALARMING, _SILENCE_PENALTY = 0.99, 50
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class _Block:
    """One checker's units. Its parameters are the changes to the bias, the slope and each feature's weight."""

    start: Calibration
    names: list[str]
    means: np.ndarray
    scales: np.ndarray
    inputs: np.ndarray
    """A row for each unit: 1, its risk's logit and its features, centred and scaled."""
    margins: np.ndarray
    """Each unit's logit before the fit, less that from which its axis flags."""
    owners: np.ndarray
    alarm: np.ndarray
    """The row of an alarming unit."""
    alarm_margin: float

    def calibration(self, changes: np.ndarray) -> Calibration:
        changes = np.where(np.abs(changes) < _NEGLIGIBLE, 0, changes) / self.scales
        weights = self.start.features | {
            name: float(f"{self.start.features.get(name, 0) + change:.3g}")
            for name, change in zip(self.names, changes[2:], strict=True)
            if change
        }
        bias, slope = self.start.bias + changes[0] - changes @ self.means, self.start.slope + changes[1]
        fitted = {"bias": round(float(bias), 3), "slope": round(float(slope), 3), "features": weights}
        return self.start.model_copy(update=fitted)


def fit_calibrations(rule_set: RuleSet, examples: Sequence[Example]) -> dict[str, Calibration]:
    units: dict[str, list[tuple[int, Unit]]] = defaultdict(list)
    for number, example in enumerate(examples):
        for unit in _suspects(example):
            units[unit.checker].append((number, unit))
    if not units:
        return {}
    blocks = {checker: _block(rule_set, checker, own) for checker, own in units.items()}
    free = {checker for checker, block in blocks.items() if len(set(block.owners)) >= _LEAST_DECISIONS}
    costs = rule_set.evolve.costs
    bad = np.array([example.label.bad for example in examples])
    weights = np.array(fitting_weights(examples)) * np.where(bad, costs.miss, costs.false_alarm)
    changes = _fit(blocks, free, bad, 2 * weights / (costs.miss + costs.false_alarm))
    return {checker: blocks[checker].calibration(changes[checker]) for checker in sorted(free)}


def _suspects(example: Example) -> list[Unit]:
    """The units that the label is about. None if a rule's action decides anyway."""
    units = [unit for report in example.reports for unit in report.units if unit.action is not Action.FLAG]
    if any(unit.action for unit in units):
        return []
    label = example.label
    units = [unit for unit in units if unit.risk]
    if label.bad and label.axis:
        units = [unit for unit in units if unit.axis is label.axis]
    if label.bad and label.span:
        start, end = label.span
        units = [unit for unit in units if unit.start == unit.end or (unit.start < end and start < unit.end)]
    return units


def _block(rule_set: RuleSet, checker: str, owned: Sequence[tuple[int, Unit]]) -> _Block:
    units = [unit for _, unit in owned]
    start = rule_set.active_checkers[checker].calibration.for_generation(units[0].generation)
    usual = Counter(name for unit in units for name in unit.features).most_common(_MOST_FEATURES)
    names = sorted({name for name, _ in usual} | start.features.keys())
    logits = logit(np.clip([unit.risk for unit in units], 1 - SUREST, SUREST))
    features = np.array([[unit.features.get(name, 0) for name in names] for unit in units]).reshape(len(units), -1)
    raw = np.column_stack([np.ones(len(units)), logits, features])
    means = np.r_[0, raw.mean(axis=0)[1:]]
    # A rare feature's deviation is so small that it would let its weight run away.
    scales = np.r_[1, 1, np.maximum(features.std(axis=0), np.ptp(features, axis=0) / 4)]
    scales[scales < 1e-9] = 1
    prior = np.array([start.bias, start.slope, *(start.features.get(name, 0) for name in names)])
    shares = shares_of(rule_set.weights)
    points = {a: logit(min(SURE_SCORE, rule_set.thresholds.rewrite / max(share, 1e-9))) for a, share in shares.items()}
    flags_from = np.array([points[unit.axis.name.lower()] for unit in units])
    alarm = np.r_[1, logit(_ALARMING), means[2:]]
    return _Block(
        *(start, names, means, scales, (raw - means) / scales, raw @ prior - flags_from),
        *(np.array([number for number, _ in owned]), (alarm - means) / scales, alarm @ prior - flags_from.max()),
    )


def _fit(blocks: dict[str, _Block], free: set[str], bad: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    ends = np.cumsum([len(block.means) for block in blocks.values()])[:-1]
    spreads = np.concatenate(
        [[_BIAS_SPREAD, _SLOPE_SPREAD, *[_FEATURE_SPREAD] * len(b.names)] for b in blocks.values()]
    )
    judged, owners = np.unique(np.concatenate([block.owners for block in blocks.values()]), return_inverse=True)
    signs, weights = np.where(bad[judged], 1, -1), weights[judged]
    unit_ends = np.cumsum([len(block.owners) for block in blocks.values()])[:-1]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        parts = list(zip(blocks.values(), np.split(parameters, ends), strict=True))
        margins = np.concatenate([block.margins + block.inputs @ own for block, own in parts]) / _SOFTNESS
        worst = np.full(len(judged), -np.inf)
        np.maximum.at(worst, owners, margins)
        shares = np.exp(margins - worst[owners])
        totals = np.bincount(owners, shares)
        agreement = expit(signs * _SOFTNESS * (worst + np.log(totals)))
        likelihood = _NOISE + (1 - 2 * _NOISE) * agreement
        pulls = -weights * signs * (1 - 2 * _NOISE) * agreement * (1 - agreement) / likelihood
        by_unit = np.split((pulls / totals)[owners] * shares, unit_ends)
        silences = [min(0, b.alarm_margin + b.alarm @ own - min(0, b.alarm_margin)) for b, own in parts]
        gradient = np.concatenate(
            [
                pull @ block.inputs + _SILENCE_PENALTY * silence * block.alarm
                for block, pull, silence in zip(blocks.values(), by_unit, silences, strict=True)
            ]
        )
        penalty = np.sum((parameters / spreads) ** 2) + _SILENCE_PENALTY * np.sum(np.square(silences))
        return float(penalty / 2 - weights @ np.log(likelihood)), gradient + parameters / spreads**2

    bounds: list[tuple[float | None, float | None]] = []
    for checker, block in blocks.items():
        slopes = (min(0, _SLOPES[0] - block.start.slope), max(0, _SLOPES[1] - block.start.slope))
        own = [(None, None), slopes, *[(None, None)] * len(block.names)]
        bounds += own if checker in free else [(0, 0)] * len(own)
    return dict(zip(blocks, np.split(minimum_near_zero(loss, bounds), ends), strict=True))
