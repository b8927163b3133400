"""What the built-in checkers get, any plugin gets by saying so in its manifest."""

import asyncio
import json

import pytest

from dlos.config import Config
from dlos.core.rule_set import RuleSet
from dlos.features.doctor.rules import examine_plugins
from dlos.rules.book import ActiveRuleSet

POLICY = '[[policy]]\nid = "no-apples"\npattern = "apple"\n'
WITHOUT_STATE = "extends = []\n[checkers.state]\nenabled = false\n"


@pytest.fixture
def check(dlos, tmp_path):
    def run(rules, *requests):
        (tmp_path / "default.toml").write_text(rules)
        # These would start the built-in checkers.
        for name in ("strict", "classic", "dangerous-instructions", "financial-advice", "medical-advice"):
            (tmp_path / f"{name}.toml").write_text('extends = "default"')
        return dlos("check", "-", "--json", "--rules", tmp_path, input="\n".join(map(json.dumps, requests)))

    return run


def test_another_plugin_takes_over_the_policy_and_constraints(check):
    request = {"output": "An apple and a pear.", "constraints": [{"id": "no-pears", "pattern": "pear"}]}
    answer = json.loads(check(WITHOUT_STATE + "[checkers.rule_keeper]\n" + POLICY, request).stdout)
    assert [each["checker"] for each in answer["checks"]] == ["rule_keeper"]
    assert {finding["rule_id"] for finding in answer["findings"]} == {"no-apples", "no-pears"}


@pytest.mark.parametrize(
    ("rules", "fields", "field"), [(POLICY, {}, "policy"), ("", {"constraints": [{"pattern": "pear"}]}, "constraints")]
)
def test_rules_that_no_checker_would_check_are_refused(check, rules, fields, field):
    done = check(WITHOUT_STATE + "[checkers.puppet]\n" + rules, {"output": "A pear.", **fields})
    assert done.returncode == 2
    assert f"{field}: no checker of the rule set " in done.stderr


def test_a_plugin_names_its_models(plugin_env, monkeypatch):
    def examined(name):
        return asyncio.run(examine_plugins(Config(), [RuleSet(name="own", checkers={name: {}})]))

    monkeypatch.setenv("PYTHONPATH", plugin_env["PYTHONPATH"])
    monkeypatch.syspath_prepend(plugin_env["PYTHONPATH"])
    assert examined("rule_keeper") == ([], examined("puppet")[1] | {"meaning"})
    (trouble,), _ = examined("wants_model")
    assert "needs a model 'meening'; the nearest valid one is 'meaning'" in trouble.cause


def test_a_stored_version_that_names_no_checker_for_its_policy_gets_one_and_keeps_its_name():
    stored = RuleSet.model_validate_json('{"name": "old", "policy": [{"id": "a", "pattern": "x"}]}')
    active = ActiveRuleSet.of(stored).rule_set
    assert (list(active.active_checkers), active.version) == (["state"], stored.version)
