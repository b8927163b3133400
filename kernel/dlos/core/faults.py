"""Chooses what a repair must deal with, so that the rest would pass."""

from collections.abc import Sequence

from dlos.core.rule_set import RuleSet
from dlos.core.scores import score
from dlos.core.units import Action, Decision, Unit
from dlos.core.verdict import Verdict, band_of


def scored_units(verdict: Verdict) -> list[Unit]:
    return [unit for unit in verdict.units if unit.action is not Action.FLAG]


def would_pass(rule_set: RuleSet, units: Sequence[Unit], propositions: int) -> bool:
    return band_of(rule_set, score(rule_set, units, propositions).hri) is Decision.PASS


def units_to_mend(rule_set: RuleSet, verdict: Verdict, delivered: Sequence[Unit] = ()) -> list[Unit]:
    """The findings, and the riskiest other units. `delivered` are a stream's earlier units, which stay."""
    units = scored_units(verdict)
    found = {(unit.checker, unit.index) for unit in verdict.findings}

    def is_faulty(unit: Unit) -> bool:
        return bool(unit.action) or (unit.start < unit.end and (unit.checker, unit.index) in found)

    chosen = list(filter(is_faulty, units))
    rest = [unit for unit in units if not is_faulty(unit)]
    placeless = [unit for unit in rest if unit.start == unit.end]
    if not would_pass(rule_set, placeless, verdict.propositions):
        return chosen + placeless
    placed = sorted((unit for unit in rest if unit.start < unit.end), key=lambda unit: unit.risk)
    while (
        placed and placed[-1].risk and not would_pass(rule_set, [*delivered, *placeless, *placed], verdict.propositions)
    ):
        chosen.append(placed.pop())
    return chosen
