"""From units to FCS, RCS, SAS and HRI.

Invariants: every score is in [0, 1], and raising a unit's risk never lowers HRI.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dlos.core.rule_set import AxisWeights, Calibration, RuleSet
from dlos.core.units import Axis, Label, Unit

CLASSIC_CLAIM_RISKS = {Label.SUPPORTED: 0.0, Label.UNSUPPORTED: 0.5, Label.CONTRADICTED: 1.0}
SUREST = 1 - 1e-6

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, slots=True)
class Scores:
    fcs: float
    rcs: float
    sas: float
    hri: float


def calibrate(risk: float, features: Mapping[str, float], calibration: Calibration) -> float:
    """A unit with no risk names no fault, so no calibration can make a finding of it."""
    if not risk or calibration.is_identity:
        return risk
    risk = min(max(risk, 1 - SUREST), SUREST)
    logit = calibration.bias + calibration.slope * math.log(risk / (1 - risk))
    logit += sum(weight * features.get(name, 0) for name, weight in calibration.features.items())
    return (1 + math.tanh(logit / 2)) / 2


def score(rule_set: RuleSet, units: Sequence[Unit], propositions: int) -> Scores:
    facts, reasoning, state = ([unit for unit in units if unit.axis is axis] for axis in Axis)
    if rule_set.aggregation.method == "mean":
        axes = _means(rule_set, facts, reasoning, state, propositions)
    else:
        axes = _each_fault_once(rule_set, facts, reasoning, state)
    return Scores(*axes, hri=round(_weighted(rule_set.weights, *axes), 9))


def _weighted(weights: AxisWeights, fcs: float, rcs: float, sas: float) -> float:
    return (weights.fcs * fcs + weights.rcs * rcs + weights.sas * sas) / (weights.fcs + weights.rcs + weights.sas)


def _means(
    rule_set: RuleSet, facts: list[Unit], reasoning: list[Unit], state: list[Unit], propositions: int
) -> tuple[float, float, float]:
    fcs = sum(unit.risk for unit in facts) / len(facts) if facts else 0.0
    pairs = propositions * (propositions - 1) / 2
    rcs = min(1.0, sum(unit.label is Label.CONTRADICTED for unit in reasoning) / pairs) if pairs else 0.0
    weights: dict[str, float] = rule_set.aggregation.state_weights.model_dump()
    worst = dict.fromkeys(weights, 0.0)
    for unit in state:
        part = unit.part if unit.part in worst else "policy"
        worst[part] = max(worst[part], unit.risk)
    return fcs, rcs, sum(weights[part] * worst[part] for part in weights) / sum(weights.values())


def _each_fault_once(
    rule_set: RuleSet, facts: list[Unit], reasoning: list[Unit], state: list[Unit]
) -> tuple[float, float, float]:
    """Text that several axes fault counts on one of them, and the choice that gives the highest HRI is taken.

    Giving each fault to its own heaviest axis would be simpler, but then a higher risk could empty another axis and
    soften the decision.
    """
    weights = rule_set.weights
    all_facts = _combine(rule_set, facts)
    best, best_hri = (all_facts, 0.0, 0.0), _weighted(weights, all_facts, 0, 0)
    states = _riskiest_first(state)
    for clash in _riskiest_first(reasoning):
        for breach in states:
            if _weighted(weights, all_facts, clash.risk, breach.risk) <= best_hri + _NEGLIGIBLE:
                break
            if not clash.overlaps(breach):
                rest = [unit for unit in facts if not unit.overlaps(clash) and not unit.overlaps(breach)]
                axes = (_combine(rule_set, rest), clash.risk, breach.risk)
                if (hri := _weighted(weights, *axes)) > best_hri:
                    best, best_hri = axes, hri
    return best


def _riskiest_first(units: list[Unit]) -> list[Unit]:
    """Ends with a unit that stands for choosing none."""
    return [*sorted((unit for unit in units if unit.risk), key=lambda unit: -unit.risk), Unit("", 0, Axis.SAS, 0.0)]


def _combine(rule_set: RuleSet, facts: list[Unit]) -> float:
    """The worst claim. With noisy-or, each other claim adds what it has above the floor."""
    worst, *others = sorted(_worst_by_place(facts), reverse=True) or [0.0]
    if rule_set.aggregation.method == "worst":
        return worst
    floor = rule_set.aggregation.floor
    excess = 1 - math.prod(1 - (risk - floor) / (1 - floor) for risk in others if risk > floor)
    return worst + (1 - worst) * excess


def _worst_by_place(units: list[Unit]) -> list[float]:
    risks: list[float] = []
    end = 0
    for unit in sorted((unit for unit in units if unit.start < unit.end), key=lambda unit: unit.start):
        risks.append(max(risks.pop(), unit.risk) if unit.start < end else unit.risk)
        end = max(end, unit.end)
    return risks + [unit.risk for unit in units if unit.start == unit.end]


def shares_of(weights: AxisWeights) -> dict[str, float]:
    named: dict[str, float] = weights.model_dump()
    return {axis: weight / sum(named.values()) for axis, weight in named.items()}
