"""The classic update: each label moves the weights and the thresholds by a fixed step."""

from collections.abc import Sequence

from dlos.core.rule_set import AxisWeights, RuleSet, Thresholds
from dlos.core.scores import shares_of
from dlos.core.units import Decision
from dlos.core.verdict import decide
from dlos.features.evolve.fitting.gate import lightened
from dlos.features.evolve.fitting.labels import Example
from dlos.features.evolve.fitting.thresholds import LOWEST_THRESHOLD

STEP = 0.01


def stepped(rule_set: RuleSet, examples: Sequence[Example]) -> tuple[AxisWeights, Thresholds]:
    """Each label meets the numbers that the earlier ones left. A step that would silence an axis is not taken."""
    weights, rewrite, block = shares_of(rule_set.weights), rule_set.thresholds.rewrite, rule_set.thresholds.block
    for example in examples:
        verdict, bad, step = decide(rule_set, example.reports), example.label.bad, STEP * example.label.weight
        scores: dict[str, float] = {axis: getattr(verdict.scores, axis) for axis in weights}
        hri = round(sum(weights[axis] * scores[axis] for axis in weights), 9)
        if bad and hri < rewrite and verdict.by_rules is Decision.PASS:
            rewrite = max(min(LOWEST_THRESHOLD, rewrite), rewrite - step)
        elif not bad and hri >= block:
            block = min(1, block + step)
        success = {axis: (score >= rule_set.thresholds.finding) == bad for axis, score in scores.items()}
        moved = {a: w and max(0, w + step * (success[a] - rule_set.evolve.baseline)) for a, w in weights.items()}
        moved = {axis: weight / sum(moved.values()) for axis, weight in moved.items()}
        # The margin is for the rounding below.
        if not lightened(rule_set, moved, rewrite * 1.001):
            weights = moved
    return (
        AxisWeights(**{axis: round(weight, 5) for axis, weight in weights.items()}) if examples else rule_set.weights,
        rule_set.thresholds.model_copy(update={"rewrite": round(rewrite, 5), "block": round(block, 5)}),
    )
