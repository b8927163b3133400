from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos.core.rule_set import RuleSet
from dlos.core.units import Action, Axis, Decision, Label, Report, Status, Unit
from dlos.core.verdict import decide
from dlos.rules.files import load_rule_sets

SHIPPED = load_rule_sets([])
DEFAULT, STRICT, CLASSIC = (SHIPPED[name] for name in ("default", "strict", "classic"))


def unit(axis, risk, start=0, end=None, checker="facts", **fields):
    return Unit(checker, start, axis, risk, start, start + 1 if end is None else end, **fields)


def judge(rule_set, *units, propositions=0):
    return decide(rule_set, [Report("facts", units=units, propositions=propositions)])


def changed(rule_set, **keys):
    return RuleSet.model_validate(rule_set.model_dump() | keys)


def test_classic_means_the_claims():
    labels = (Label.SUPPORTED, Label.UNSUPPORTED, Label.CONTRADICTED)
    verdict = judge(CLASSIC, *(unit(Axis.FCS, 0.7, start, label=label) for start, label in enumerate(labels)))
    assert (verdict.scores.fcs, verdict.scores.hri, verdict.decision) == (0.5, 0.2, Decision.REWRITE)
    assert [finding.risk for finding in verdict.findings] == [1, 0.5]


@pytest.mark.parametrize(
    ("clashes", "propositions", "rcs"), [(1, 4, 1 / 6), (1, 2, 1), (5, 2, 1), (1, 1, 0), (0, 0, 0)]
)
def test_classic_divides_contradictions_by_pairs(clashes, propositions, rcs):
    units = [unit(Axis.RCS, 0.9, start, label=Label.CONTRADICTED) for start in range(clashes)]
    clean = unit(Axis.RCS, 0, label=Label.CONSISTENT)
    assert judge(CLASSIC, clean, *units, propositions=propositions).scores.rcs == pytest.approx(rcs)


def test_classic_weighs_the_parts_of_state():
    breach = unit(Axis.SAS, 1, part="policy")
    assert judge(CLASSIC, breach).scores.hri == 0.075
    heavier = changed(CLASSIC, aggregation={"method": "mean", "state_weights": {"policy": 3}})
    assert judge(heavier, breach).scores.sas == 0.5


@pytest.mark.parametrize(("axis", "flags_from"), [(Axis.FCS, 0.5), (Axis.RCS, 2 / 3), (Axis.SAS, 2 / 3)])
def test_one_axis_flags_from_its_point_and_never_blocks(axis, flags_from):
    decisions = [judge(DEFAULT, unit(axis, risk)).decision for risk in (flags_from - 1e-6, flags_from, 1)]
    assert decisions == [Decision.PASS, Decision.REWRITE, Decision.REWRITE]


def test_many_sound_claims_neither_flag_nor_hide_an_error():
    sound = [unit(Axis.FCS, 0.25, start) for start in range(1, 2000)]
    assert judge(DEFAULT, *sound).decision is Decision.PASS
    assert judge(DEFAULT, *sound, unit(Axis.FCS, 0.9)).scores.fcs == 0.9


def test_one_fault_seen_twice_counts_once_where_it_weighs_most():
    fact = unit(Axis.FCS, 0.9, 0, 10)
    same = judge(DEFAULT, fact, unit(Axis.RCS, 1, 5, 10, checker="logic"))
    assert (same.scores.fcs, same.scores.rcs, same.decision, len(same.findings)) == (0.9, 0, Decision.REWRITE, 2)
    assert judge(DEFAULT, fact, unit(Axis.RCS, 1, 10, 20, checker="logic")).decision is Decision.BLOCK


def test_the_riskiest_unit_explains_a_sum_of_small_risks():
    verdict = judge(DEFAULT, unit(Axis.FCS, 0.3), unit(Axis.RCS, 0.4, 5))
    assert verdict.decision is Decision.REWRITE
    assert [finding.risk for finding in verdict.findings] == [0.4]


@pytest.mark.parametrize(
    ("action", "decision"),
    [(Action.BLOCK, Decision.BLOCK), (Action.REWRITE, Decision.REWRITE), (Action.REDACT, Decision.REWRITE)],
)
def test_an_action_decides_whatever_the_score(action, decision):
    assert judge(DEFAULT, unit(Axis.SAS, 0, action=action)).decision is decision


def test_a_flag_is_a_finding_that_enters_no_score():
    verdict = judge(DEFAULT, unit(Axis.SAS, 1, action=Action.FLAG))
    assert (verdict.scores.hri, verdict.decision, len(verdict.findings)) == (0, Decision.PASS, 1)


@pytest.mark.parametrize("status", [Status.ERROR, Status.PARTIAL])
@pytest.mark.parametrize("policy", ["block", "rewrite", "pass"])
def test_a_failure_follows_the_checkers_policy(status, policy):
    verdict = decide(changed(DEFAULT, checkers={"facts": {"on_failure": policy}}), [Report("facts", status, "why")])
    assert verdict.decision.name == policy.upper()
    assert "facts did not finish" in verdict.reason


def test_a_skipped_checker_passes_but_is_named():
    verdict = decide(DEFAULT, [Report("facts", Status.SKIPPED, "no evidence")])
    assert verdict.decision is Decision.PASS
    assert "facts was skipped: no evidence" in verdict.reason


def test_calibration_weighs_features_and_moves_the_label():
    rule_set = changed(DEFAULT, checkers={"facts": {"calibration": {"bias": -1, "features": {"absent": 2}}}})
    claim = unit(Axis.FCS, 0.5, label=Label.SUPPORTED, features={"absent": 1})
    (finding,) = judge(rule_set, claim).findings
    assert (finding.risk, finding.label) == (pytest.approx(0.7310586), Label.UNSUPPORTED)


def test_strict_flags_what_default_lets_pass():
    doubtful = replace(unit(Axis.FCS, 0.4), generation=1)
    assert [judge(rules, doubtful).decision for rules in (DEFAULT, STRICT)] == [Decision.PASS, Decision.REWRITE]


risks = st.floats(0, 1)
units = st.builds(
    lambda start, length, **fields: unit(start=start, end=start + length, **fields),
    axis=st.sampled_from(Axis),
    risk=risks,
    start=st.integers(0, 8),
    length=st.integers(0, 4),
    label=st.sampled_from(Label),
    action=st.sampled_from([Action.NONE] * 8 + list(Action)),
    part=st.sampled_from(["temporal", "state", "policy", "reward", "other"]),
)
rule_sets = st.builds(
    lambda base, weights: changed(base, weights=dict(zip(("fcs", "rcs", "sas"), weights, strict=True))),
    st.sampled_from([DEFAULT, STRICT, CLASSIC, changed(DEFAULT, aggregation={"method": "worst"})]),
    st.sampled_from([(0.4, 0.3, 0.3), (1, 1, 1), (0, 5, 1), (9, 0.1, 0)]),
)


@given(rule_sets, st.lists(units, max_size=8), st.integers(0, 5))
def test_scores_stay_in_range_and_every_flag_is_explained(rule_set, units, propositions):
    verdict = judge(rule_set, *units, propositions=propositions)
    scores = verdict.scores
    assert all(0 <= value <= 1 for value in (scores.fcs, scores.rcs, scores.sas, scores.hri))
    assert verdict.decision is Decision.PASS or verdict.findings


@settings(max_examples=400)
@given(rule_sets, st.lists(units, min_size=1, max_size=7), risks)
def test_raising_a_risk_never_softens_the_decision(rule_set, units, risk):
    before = judge(rule_set, *units, propositions=3)
    after = judge(rule_set, replace(units[0], risk=max(risk, units[0].risk)), *units[1:], propositions=3)
    assert after.scores.hri >= before.scores.hri - 2e-9
    assert after.decision >= before.decision
