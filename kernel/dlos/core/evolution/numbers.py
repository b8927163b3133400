"""Learns a rule set's numbers: its calibrations, weights and thresholds."""

from collections.abc import Sequence

from dlos.core.evolution.calibration import fit_calibrations
from dlos.core.evolution.labels import Example
from dlos.core.evolution.layer import calibrations_of, with_numbers
from dlos.core.evolution.steps import stepped
from dlos.core.evolution.thresholds import fit_thresholds
from dlos.core.rule_set import RuleSet


def learn_numbers(active: RuleSet, base: RuleSet, examples: Sequence[Example]) -> RuleSet:
    """Always from the files' values in `base`, so that no label counts twice and one that is withdrawn is forgotten."""
    examples = [example for example in examples if not example.held_out]
    start = with_numbers(active, base.weights, base.thresholds, calibrations_of(base))
    if active.evolve.method == "steps":
        return with_numbers(start, *stepped(start, examples))
    # A plain mean counts labels, not risks.
    if active.aggregation.method != "mean":
        start = with_numbers(start, start.weights, start.thresholds, fit_calibrations(start, examples))
    return with_numbers(start, *fit_thresholds(start, examples))
