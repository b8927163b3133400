"""What a kernel does for, and about, other people's plugins."""

import itertools
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from benchmarks.server import install_plugins
from dlos_sdk import CallError, CheckStatus, Decision

OK, ERROR = CheckStatus.CHECK_STATUS_OK, CheckStatus.CHECK_STATUS_ERROR
PUPPET = "extends = []\n[checkers.puppet]\n"
CONFIG = """
default_rule_set = "one"
concurrent_requests = 4
[plugins]
cut_off_after = 3
[plugins.sources.puppet]
memory_mb = 1024
env = { GIVEN = "yes" }
pass_env = ["PASSED"]
"""
ACTIONS = """actions = [
  { rule_id = "grave", min_risk = 0.4, action = "block" },
  { rule_id = "trial", action = "flag" },
]"""


@pytest.fixture(scope="module")
def stage(start_server):
    secrets = {"OPENAI_API_KEY": "sk-1", "DATABASE_URL": "postgres://a:b@c", "PASSED": "too"}
    other = "extends = []\n[checkers.second_puppet]"
    with start_server(config=CONFIG, env=secrets, one=PUPPET, acting=PUPPET + ACTIONS, other=other) as server:
        yield server


def order(stage, do, rule_set="", **metadata):
    return stage.client.validate("Some words.", rule_set=rule_set, metadata={"do": do, **metadata})


def health(server, name):
    return {plugin["name"]: plugin["health"] for plugin in server.http.get("/v1/plugins").json()["plugins"]}[name]


def test_a_child_gets_only_the_variables_that_it_is_given(stage):
    variables = json.loads(order(stage, "environment").findings[0].message)
    assert (variables["GIVEN"], variables["PASSED"]) == ("yes", "too")
    assert not variables.keys() & {"OPENAI_API_KEY", "DATABASE_URL"}


def test_a_child_cannot_pass_its_memory_limit(stage):
    assert "MemoryError" in order(stage, "allocate", megabytes=1100).checks[0].reason
    assert order(stage, "allocate", megabytes=100).checks[0].status == OK


def test_a_check_that_exits_says_so(stage):
    assert "SystemExit" in order(stage, "exit").checks[0].reason


def test_settings_are_checked_when_a_plugin_comes_up_late(start_server, tmp_path, eventually):
    config = 'default_rule_set = "one"\nplugins.sources.puppet.command = ["./late"]'
    with start_server(config, tmp_path, one=PUPPET + 'settings = { risk = "high" }') as server:
        (tmp_path / "late").write_text(f"#!/bin/sh\nexec '{sys.executable}' -m dlos_sdk.serve puppet")
        (tmp_path / "late").chmod(0o755)
        eventually(lambda: "checkers.puppet.settings.risk" in order(server, "nothing").checks[0].reason)
        (tmp_path / "one.toml").write_text(PUPPET + "settings = { risk = 0.5 }")
        eventually(lambda: order(server, "nothing").checks[0].status == OK)


def test_an_installed_plugin_is_off_until_a_rule_set_names_it(stage, dlos):
    assert (health(stage, "screener"), health(stage, "puppet")) == ("PLUGIN_HEALTH_OFF", "PLUGIN_HEALTH_READY")
    rows = [line.split() for line in dlos("plugin", "list", "--server", stage.grpc).stdout.splitlines()]
    assert ["puppet", "1", "ready", "package", "puppets", "1", "acting", "one"] in rows


@pytest.mark.parametrize(
    ("rule_id", "risk", "decision", "findings"),
    [
        ("grave", 0.39, Decision.DECISION_PASS, 0),
        ("grave", 0.4, Decision.DECISION_BLOCK, 1),
        ("another", 1, Decision.DECISION_REWRITE, 1),
        ("trial", 1, Decision.DECISION_PASS, 1),
        ("trial", 0.2, Decision.DECISION_PASS, 0),
    ],
)
def test_a_rule_set_maps_rule_ids_and_risks_to_actions(stage, rule_id, risk, decision, findings):
    answer = order(stage, "return", "acting", response={"units": [{"end": 4, "risk": risk, "rule_id": rule_id}]})
    assert (answer.decision, len(answer.findings)) == (decision, findings)


def test_a_plugin_that_keeps_failing_is_cut_off_and_tried_again(stage, eventually):
    assert order(stage, "nothing").checks[0].status == OK
    for after in ("PLUGIN_HEALTH_READY", "PLUGIN_HEALTH_READY", "PLUGIN_HEALTH_CUT_OFF"):
        assert "raised" in order(stage, "raise").checks[0].reason
        assert health(stage, "puppet") == after
    eventually(lambda: "cut off" in order(stage, "raise").checks[0].reason)
    assert order(stage, "nothing", "other").checks[0].status == OK
    eventually(lambda: order(stage, "nothing").checks[0].status == OK)
    assert health(stage, "puppet") == "PLUGIN_HEALTH_READY"


def test_a_slow_plugin_leaves_room_for_other_rule_sets(stage, tmp_path, eventually):
    folders = [tmp_path / str(number) for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        for folder in folders:
            folder.mkdir()
        waiting = [pool.submit(order, stage, "wait", signal=str(folder), **{"for": ["go"]}) for folder in folders]
        try:
            eventually(lambda: all((folder / "puppet").exists() for folder in folders))
            with pytest.raises(CallError, match="RESOURCE_EXHAUSTED: 3 calls wait for the plugin puppet"):
                order(stage, "nothing")
            assert order(stage, "nothing", "other").checks[0].status == OK
        finally:
            for folder in folders:
                (folder / "go").touch()
    assert [call.result().checks[0].status for call in waiting] == [OK] * 3


VERSION = """
from dlos_sdk import Axis, CheckResponse, Manifest, hookimpl

class Late:
    manifest = Manifest(name="late", version={version!r}, axis=Axis.AXIS_SAS, settings_schema={schema!r})
    dlos_checker = hookimpl(lambda self: self)
    check = lambda self, call, host: CheckResponse()

late = Late()
"""


def test_a_plugin_is_added_and_upgraded_under_load(start_server, dlos, tmp_path, eventually):
    site = tmp_path / "site"
    install_plugins(site, Path(__file__).parents[2] / "puppets.py", ["puppet"])
    answers, stop = [], threading.Event()

    def load():
        while not stop.is_set():
            answers.append(server.client.validate("Hello."))

    def versions():
        logged = server.client.get_decision(server.client.validate("Hello.").request_id)
        return {each.checker: each.version for each in logged.checkers}

    def reload(**code):
        (site / "newcomer.py").write_text(VERSION.format(**code))
        return dlos("plugin", "reload", "late", "--server", server.grpc)

    config, env = 'default_rule_set = "one"', {"PYTHONPATH": str(site)}
    with start_server(config, tmp_path, env, one=PUPPET) as server, ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(load) for _ in range(2)]
        try:
            (tmp_path / "one.toml").write_text(PUPPET + "[checkers.late]")
            eventually(lambda: "no plugin named 'late'" in server.log)
            (tmp_path / "newcomer.py").write_text(VERSION.format(version="1", schema={}))
            install_plugins(site, tmp_path / "newcomer.py", ["late"])
            (tmp_path / "one.toml").write_text(PUPPET + "[checkers.late]\n")
            eventually(lambda: versions().get("late") == "1")
            refused = reload(version="2.0", schema={"required": ["licence"]})
            assert (refused.returncode, "'licence' is a required property" in refused.stderr) == (2, True)
            assert versions()["late"] == "1"
            assert reload(version="2.0.1", schema={}).returncode == 0
            assert versions()["late"] == "2.0.1"
            eventually(lambda: len(server.started_with("late")) == 1)
        finally:
            stop.set()
        assert [each.exception() for each in loads] == [None, None]
    assert {answer.decision for answer in answers} == {Decision.DECISION_PASS}


def test_calls_follow_the_failure_policy_while_a_plugin_is_killed(start_server, eventually):
    expected = {"closed": Decision.DECISION_BLOCK, "open": Decision.DECISION_PASS}
    answers, stop = [], threading.Event()

    def load():
        for name in itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle(expected)):
            answers.append(order(server, "nap", name))

    def pids():
        return [event["pid"] for event in server.events("plugin started") if event["plugin"] == "puppet"]

    rule_sets = {"closed": PUPPET, "open": PUPPET + 'on_failure = "pass"'}
    with start_server('default_rule_set = "open"', **rule_sets) as server, ThreadPoolExecutor(6) as pool:
        loads = [pool.submit(load) for _ in range(6)]
        try:
            for kills in range(4):
                eventually(lambda kills=kills: len(pids()) > kills)
                enough = len(answers) + 12
                eventually(lambda enough=enough: len(answers) > enough)
                psutil.Process(pids()[-1]).kill()
            eventually(lambda: len(pids()) > 4)
        finally:
            stop.set()
        assert [each.exception() for each in loads] == [None] * 6
    assert {answer.checks[0].status for answer in answers} == {OK, ERROR}
    for answer in answers:
        failed = answer.checks[0].status == ERROR
        assert answer.decision == (expected[answer.rule_set] if failed else Decision.DECISION_PASS)
