"""What was learned is the difference between a version and its files. This carries it from one base to another."""

from collections.abc import Mapping, Sequence
from typing import Any

from dlos.core.policy import MOST_TEXTS, PolicyRule
from dlos.core.rule_set import AxisWeights, Calibration, RuleSet, Thresholds

_STATE_LISTS = ("next", "expects", "keywords")


def calibrations_of(rule_set: RuleSet) -> dict[str, Calibration]:
    return {name: rule.calibration for name, rule in rule_set.active_checkers.items()}


def with_numbers(
    rule_set: RuleSet, weights: AxisWeights, thresholds: Thresholds, calibrations: Mapping[str, Calibration] = {}
) -> RuleSet:
    document = rule_set.model_dump() | {"weights": weights.model_dump(), "thresholds": thresholds.model_dump()}
    for name, rule in rule_set.active_checkers.items():
        if calibrations.get(name, rule.calibration) != rule.calibration:
            document["checkers"].setdefault(name, {})["calibration"] = calibrations[name].model_dump()
    return RuleSet.model_validate(document)


def with_rule(rule_set: RuleSet, rule: PolicyRule) -> RuleSet:
    """In the place of the rule with its id, or else last."""
    policy = {each.id: each for each in rule_set.policy} | {rule.id: rule}
    return RuleSet.model_validate(rule_set.model_dump() | {"policy": [each.model_dump() for each in policy.values()]})


def with_unless(rule_set: RuleSet, rule: PolicyRule, texts: Sequence[str]) -> RuleSet:
    return with_rule(rule_set, rule.model_copy(update={"unless": _extended(rule.unless, texts)}))


def with_state_texts(rule_set: RuleSet, state: str, key: str, texts: Sequence[str]) -> RuleSet:
    document = rule_set.model_dump()
    lists = document["flow"]["states"][state]
    lists[key] = _extended(lists[key], texts)
    return RuleSet.model_validate(document)


def carried(before: RuleSet, after: RuleSet, onto: RuleSet, *, with_rules: bool = True) -> RuleSet:
    """`onto`, with what changed from `before` to `after`. Where `onto` changed the same thing, it wins.

    The numbers were fitted together, so they are kept or dropped together.
    """
    result = onto
    if _scoring(onto) == _scoring(before):
        result = with_numbers(result, after.weights, after.thresholds, calibrations_of(after))
    old, present = ({rule.id: rule for rule in rule_set.policy} for rule_set in (before, onto))
    for rule in after.policy if with_rules else ():
        if present.get(rule.id) == old.get(rule.id) != rule:
            result = with_rule(result, rule)
    if before.flow and after.flow and onto.flow:
        for name in sorted(before.flow.states.keys() & after.flow.states.keys() & onto.flow.states.keys()):
            for key in _STATE_LISTS:
                was, learned, now = (getattr(flow.states[name], key) for flow in (before.flow, after.flow, onto.flow))
                if was == now != learned:
                    texts = [text for text in learned if key != "next" or text in onto.flow.states]
                    result = with_state_texts(result, name, key, texts)
    return result


def _scoring(rule_set: RuleSet) -> tuple[Any, ...]:
    """All that the numbers were fitted for."""
    checkers = {name: (rule.calibration, rule.settings) for name, rule in rule_set.active_checkers.items()}
    fit = rule_set.evolve
    return (
        *(rule_set.weights, rule_set.thresholds, rule_set.aggregation, rule_set.profile, rule_set.require_evidence),
        *(checkers, fit.costs, fit.method, fit.baseline, rule_set.knowledge),
    )


def _extended(texts: Sequence[str], more: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*texts, *more]))[:MOST_TEXTS]
