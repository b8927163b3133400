"""Decides: the strictest of the HRI band, the matched rules' actions and the failure policy.

Invariant: a decision other than PASS has a finding or a failure that explains it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dlos.core.rule_set import RuleSet
from dlos.core.scores import CLASSIC_CLAIM_RISKS, Scores, calibrate, score
from dlos.core.units import Action, Axis, Decision, Label, Report, Status, Unit

_ACTIONS = {Action.REWRITE: Decision.REWRITE, Action.REDACT: Decision.REWRITE, Action.BLOCK: Decision.BLOCK}
_FAULTS = {Axis.FCS: "facts", Axis.RCS: "reasoning", Axis.SAS: "state"}


@dataclass(frozen=True, slots=True)
class Verdict:
    decision: Decision
    scores: Scores
    reason: str
    units: Sequence[Unit]
    """All of them, calibrated."""
    findings: Sequence[Unit]
    """Riskiest first."""
    failures: Sequence[Report]
    """The checks that failed, or left a part unchecked, where the rule set does not let that pass."""
    propositions: int
    by_rules: Decision
    """What the matched rules ask for, whatever the scores."""


def decide(rule_set: RuleSet, reports: Sequence[Report]) -> Verdict:
    units = [_with_action(rule_set, _calibrated(rule_set, unit)) for report in reports for unit in report.units]
    # Where doubt is delivered, a value that is redacted anyway must not add up with it to a BLOCK.
    unscored = (Action.FLAG, Action.REDACT) if rule_set.on_doubt == "deliver" else (Action.FLAG,)
    scored = [unit for unit in units if unit.action not in unscored]
    propositions = max((report.propositions for report in reports), default=0)
    scores = score(rule_set, scored, propositions)
    band = band_of(rule_set, scores.hri)

    findings = [unit for unit in units if unit.action or unit.risk >= rule_set.thresholds.finding]
    if band is not Decision.PASS and all(unit.action is Action.FLAG for unit in findings):
        findings.append(max(scored, key=lambda unit: unit.risk))
    findings.sort(key=lambda unit: (-unit.risk, unit.start))

    by_rules = max((_ACTIONS.get(unit.action, Decision.PASS) for unit in findings), default=Decision.PASS)
    failures = [report for report in reports if _failure_decision(rule_set, report) is not Decision.PASS]
    decision = max(band, by_rules, *(_failure_decision(rule_set, report) for report in failures))
    reason = _reason(rule_set, scores, band, by_rules, findings, reports)
    return Verdict(decision, scores, reason, units, findings, failures, propositions, by_rules)


def _calibrated(rule_set: RuleSet, unit: Unit) -> Unit:
    """A claim's label follows its calibrated risk, so that no finding is about a "supported" claim."""
    calibration = rule_set.active_checkers[unit.checker].calibration.for_generation(unit.generation)
    risk = calibrate(unit.risk, unit.features, calibration)
    label = unit.label
    if unit.axis is Axis.FCS and label in CLASSIC_CLAIM_RISKS:
        if risk != unit.risk and (risk < rule_set.thresholds.finding) != (label is Label.SUPPORTED):
            label = Label.UNSUPPORTED if label is Label.SUPPORTED else Label.SUPPORTED
        if rule_set.aggregation.method == "mean":
            risk = CLASSIC_CLAIM_RISKS[label]
    return replace(unit, risk=risk, label=label)


def _with_action(rule_set: RuleSet, unit: Unit) -> Unit:
    """The strictest that applies. `flag` mutes a unit at every risk, or a higher one could soften the decision."""
    rules = [rule for rule in rule_set.active_checkers[unit.checker].actions if rule.rule_id in (None, unit.rule_id)]
    if not rules:
        return unit
    muted = any(rule.action == "flag" for rule in rules)
    reached = (Action[rule.action.upper()] for rule in rules if unit.risk >= rule.min_risk)
    action = max([Action.NONE if muted else unit.action, *reached])
    if (muted or unit.action is Action.FLAG) and action is not Action.FLAG:
        return replace(unit, action=action, risk=unit.risk if action else 0)
    return replace(unit, action=action)


def band_of(rule_set: RuleSet, hri: float) -> Decision:
    if hri >= rule_set.thresholds.block:
        return Decision.BLOCK
    return Decision.REWRITE if hri >= rule_set.thresholds.rewrite else Decision.PASS


def _failure_decision(rule_set: RuleSet, report: Report) -> Decision:
    if report.unchecked and rule_set.on_unchecked == "block":
        return Decision.BLOCK
    policy = rule_set.active_checkers[report.checker].on_failure or rule_set.on_failure
    return Decision[policy.upper()] if report.failed else Decision.PASS


def _reason(
    rule_set: RuleSet,
    scores: Scores,
    band: Decision,
    by_rules: Decision,
    findings: list[Unit],
    reports: Sequence[Report],
) -> str:
    threshold = rule_set.thresholds.block if band is Decision.BLOCK else rule_set.thresholds.rewrite
    relation = "is below" if band is Decision.PASS else "reaches"
    sentences = [f"HRI {scores.hri:.3g} {relation} the {max(band, Decision.REWRITE).name} threshold of {threshold:g}."]
    counts = {name: sum(unit.axis is axis for unit in findings) for axis, name in _FAULTS.items()}
    if findings:
        sentences.append(f"Findings: {', '.join(f'{count} on {name}' for name, count in counts.items() if count)}.")
    if by_rules is not Decision.PASS:
        sentences.append(f"A matched rule asks for {by_rules.name}.")
    for report in reports:
        calibration = rule_set.active_checkers[report.checker].calibration
        if not calibration.is_identity and any(u.generation != calibration.generation for u in report.units[:1]):
            sentences.append(f"The calibration of {report.checker} is set aside: it is for another generation of it.")
        if report.unchecked and rule_set.on_unchecked == "block":
            sentences.append(f"Checker {report.checker} left a part unchecked, for which the rule set gives BLOCK.")
        if report.status is Status.SKIPPED:
            sentences.append(f"Checker {report.checker} was skipped: {report.reason.rstrip('.')}.")
        elif report.failed:
            outcome = _failure_decision(rule_set, report).name
            sentences.append(f"Checker {report.checker} did not finish, for which the failure policy gives {outcome}.")
    return " ".join(sentences)
