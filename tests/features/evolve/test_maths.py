import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos.core.learned_layer import carried
from dlos.core.rule_set import Costs, EvolveRules, RuleSet
from dlos.core.units import Axis, Decision, Label, Report, Unit
from dlos.core.verdict import decide
from dlos.features.evolve.fitting.clusters import clusters_of, telling_words
from dlos.features.evolve.fitting.gate import Trial, measure, obstacles, shortfall
from dlos.features.evolve.fitting.labels import Example, Vote, labels_of
from dlos.features.evolve.fitting.numbers import learn_numbers
from dlos.features.evolve.fitting.numerics import minimum_near_zero
from dlos.features.evolve.fitting.split import Origin, split
from dlos.rules.files import load_rule_sets

SHIPPED = load_rule_sets([])
DEFAULT, CLASSIC = SHIPPED["default"], SHIPPED["classic"]
CHECKERS = {Axis.FCS: "facts", Axis.RCS: "logic", Axis.SAS: "state"}
PASS, REWRITE, BLOCK = Decision


def reports(risk, axis=Axis.FCS, label=Label.UNSUPPORTED, **features):
    unit = Unit(CHECKERS[axis], 0, axis, risk, 0, 5, label=label, features=features)
    return [Report(unit.checker, units=[unit])]


def example(bad, judged, held_out=False):
    return Example(Vote("", "", bad), judged, 0, held_out)


def changed(rule_set, **tables):
    return RuleSet.model_validate(rule_set.model_dump() | tables)


def test_one_source_weighs_no_more_than_its_cap():
    votes = [Vote(f"a{n}", "flood", bool(n % 2)) for n in range(1000)] + [Vote("a0", "lead", True)]
    labels = labels_of(votes, EvolveRules(most_rejected=1))
    assert sum(label.weight for label in labels[1:]) == pytest.approx(99.9)
    assert (labels[0].bad, labels[0].weight) == (True, pytest.approx(0.9))


def test_sources_that_disagree_cancel_and_those_that_agree_count_once():
    votes = [Vote("tie", "a", True), Vote("tie", "b", False), Vote("both", "a", False), Vote("both", "b", False)]
    assert [(label.request_id, label.weight) for label in labels_of(votes, EvolveRules())] == [("both", 1)]


def test_reports_of_errors_do_not_outweigh_the_rest():
    labels = labels_of([Vote(str(n), "", n >= 10) for n in range(100)], EvolveRules())
    assert sum(label.weight for label in labels if label.bad) == pytest.approx(10)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 200)), min_size=1, max_size=40))
def test_no_conversation_or_document_is_on_both_sides(pairs):
    parts = split([Origin(str(n), [f"c{c}"], [f"d{d}"]) for n, (c, d) in enumerate(pairs)], by_document=True)
    for column in (0, 1) if "source document" in parts.method else (0,):
        sides = {(pair[column], held) for pair, held in zip(pairs, parts.held_out, strict=True)}
        assert len(sides) == len({pair[column] for pair in pairs})


def test_one_manual_behind_every_answer_is_split_by_conversation_and_sides_stay():
    origins = [Origin(str(n), [f"c{n // 2}"], ["manual"]) for n in range(200)]
    parts = split(origins, by_document=True)
    assert parts.method == "by conversation, since most labels have the same documents"
    assert 60 < sum(parts.held_out) < 100
    assert split(origins[:100], by_document=True).held_out == parts.held_out[:100]


@pytest.mark.parametrize(
    ("trials", "obstacle"),
    [
        ([(True, PASS, REWRITE)] * 20 + [(False, PASS, PASS)] * 20, None),
        ([(True, REWRITE, PASS)] * 20 + [(False, PASS, PASS)] * 20, "does not lower"),
        ([(True, PASS, REWRITE)] + [(True, REWRITE, REWRITE), (False, PASS, PASS)] * 20, "bootstrap"),
        ([(True, PASS, REWRITE), (False, PASS, REWRITE)] * 100, "chance"),
    ],
)
def test_the_gate(trials, obstacle):
    measured = measure([Trial(bad, 1, n, *decisions) for n, (bad, *decisions) in enumerate(trials)], Costs())
    assert [obstacle in found for found in obstacles(measured, DEFAULT, DEFAULT)] == [True] * bool(obstacle)


def test_a_gain_in_one_group_is_no_proof_however_many_labels_it_has():
    trials = [Trial(True, 1, 0, PASS, REWRITE)] * 100 + [Trial(False, 1, n, PASS, PASS) for n in range(1, 30)]
    measured = measure(trials, Costs())
    assert (measured.before.cost, measured.after.cost, measured.least_gain) == (pytest.approx(200 / 129), 0, 0)


def test_the_gate_refuses_a_light_axis():
    light = changed(DEFAULT, weights={"fcs": 0.6, "rcs": 0.1, "sas": 0.3})
    assert "it leaves RCS too light to flag alone" in obstacles(measure([], Costs()), DEFAULT, light)


def test_the_shortfall_names_the_kind_that_lacks():
    assert shortfall([(True, n, n % 2 == 0) for n in range(200)], 100) == (25, "with 25 of accepted outputs")


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.floats(0, 1), st.sampled_from(["default", "strict"]))
def test_whatever_the_labels_each_axis_still_flags_alone(seed, bad_share, name):
    draw, rule_set = random.Random(seed), SHIPPED[name]
    examples = [example(draw.random() < bad_share, reports(draw.random(), draw.choice(list(Axis)))) for _ in range(150)]
    learned = learn_numbers(rule_set, rule_set, examples)
    assert all(decide(learned, reports(0.9999, axis)).decision is not PASS for axis in Axis)


def test_a_feature_that_tells_is_learned_and_held_out_labels_are_not():
    examples = [example(bool(n % 2), reports(0.6, hedged=1 - n % 2)) for n in range(200)]
    learned = learn_numbers(DEFAULT, DEFAULT, examples)
    assert [decide(learned, reports(0.6, hedged=hedged)).decision for hedged in (0, 1)] == [REWRITE, PASS]
    contrary = [example(not each.label.bad, each.reports, held_out=True) for each in examples]
    assert learn_numbers(learned, DEFAULT, examples + contrary).version == learned.version


def test_few_labels_move_the_calibration_less_than_many():
    def bias(count):
        learned = learn_numbers(DEFAULT, DEFAULT, [example(True, reports(0.3))] * count)
        return learned.checkers["facts"].calibration.bias

    assert 0 == bias(10) < bias(25) < bias(500)


def test_the_costs_decide_where_labels_are_mixed():
    examples = [example(n % 4 == 0, reports(0.5)) for n in range(200)]
    for miss, decision in ((1, PASS), (10, REWRITE)):
        priced = changed(DEFAULT, evolve={"costs": {"miss": miss}})
        assert decide(learn_numbers(priced, priced, examples), reports(0.5)).decision is decision


def test_classic_takes_the_stated_steps():
    agreed = learn_numbers(CLASSIC, CLASSIC, [example(True, reports(1, label=Label.CONTRADICTED))])
    moved = (0.4 + 0.005, 0.3 - 0.005, 0.3 - 0.005)
    assert tuple(agreed.weights.model_dump().values()) == pytest.approx([w / sum(moved) for w in moved], abs=1e-5)
    assert agreed.thresholds == CLASSIC.thresholds

    missed = learn_numbers(CLASSIC, CLASSIC, [example(True, reports(0, label=Label.SUPPORTED))] * 3)
    assert (missed.thresholds.rewrite, missed.thresholds.block) == (0.17, 0.5)

    harsh = changed(CLASSIC, thresholds={"block": 0.3})
    wronged = learn_numbers(harsh, harsh, [example(False, reports(1, label=Label.CONTRADICTED))] * 2)
    assert (wronged.thresholds.rewrite, wronged.thresholds.block) == (0.2, 0.32)


def test_the_file_wins_where_it_changes_what_was_learned():
    one, other = {"id": "one", "means": ["A thing."]}, {"id": "other", "means": ["Another thing."]}
    base = changed(DEFAULT, policy=[one, other])
    excepted = [rule | {"unless": ["Not this."]} for rule in (one, other)]
    learned = changed(base, policy=[*excepted, {"id": "mined", "means": ["New."]}], thresholds={"rewrite": 0.15})
    result = carried(base, learned, changed(base, policy=[one, other | {"action": "block"}]))
    assert {rule.id: rule.unless for rule in result.policy} == {"one": ["Not this."], "other": [], "mined": []}
    assert result.thresholds.rewrite == 0.15
    result = carried(base, learned, changed(base, policy=[one], evolve={"costs": {"miss": 5}}))
    assert ([rule.id for rule in result.policy], result.thresholds) == (["one", "mined"], DEFAULT.thresholds)


def test_a_cluster_needs_several_groups_and_must_not_be_common_among_accepted_outputs():
    vectors = np.eye(3)[[0, 0, 0, 1, 1, 1, 2, 2, 2]]
    assert list(clusters_of(vectors, [1, 2, 3, 4, 4, 4, 5, 6, 7], np.eye(3)[[2, 2]])) == [[0, 1, 2]]
    assert telling_words([(n, {"colour", "order"}) for n in range(3)], [{"order"}]) == ["colour"]


def test_the_minimum_of_a_curved_valley_within_bounds():
    def rosenbrock(point):
        x, y, held = point
        value = 100 * (y - x**2) ** 2 + (1 - x) ** 2 + (held - 3) ** 2
        return value, np.array([-400 * x * (y - x**2) - 2 * (1 - x), 200 * (y - x**2), 2 * (held - 3)])

    free = (None, None)
    assert minimum_near_zero(rosenbrock, [free, free, free]) == pytest.approx([1, 1, 3], abs=1e-4)
    assert minimum_near_zero(rosenbrock, [(-1, 0.5), free, (0, 0)]) == pytest.approx([0.5, 0.25, 0], abs=1e-4)
