"""Learns a rule set's numbers: its calibrations, weights and thresholds."""

from collections.abc import Sequence

from dlos.core.learned_layer import calibrations_of, with_numbers
from dlos.core.rule_set import RuleSet
from dlos.features.evolve.fitting.calibration import fit_calibrations
from dlos.features.evolve.fitting.labels import Example
from dlos.features.evolve.fitting.steps import stepped
from dlos.features.evolve.fitting.thresholds import fit_thresholds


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
