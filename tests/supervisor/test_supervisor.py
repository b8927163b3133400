"""Real children that crash, hang, print and return nonsense."""

import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest

from benchmarks.server import has_ended
from dlos_sdk import Axis, CallError, CheckStatus, Decision
from dlos_sdk.v1.host_pb2 import EntailRequest
from dlos_sdk.v1.host_pb2_grpc import HostServiceStub

OK, ERROR = CheckStatus.CHECK_STATUS_OK, CheckStatus.CHECK_STATUS_ERROR
PUPPET = "extends = []\n[checkers.puppet]\n"


@pytest.fixture(scope="module")
def stage(start_server):
    unloadable = {
        name: f"extends = []\n[checkers.{name}]" for name in ("broken_import", "old_protocol", "misspelt_hook", "pupet")
    }
    with start_server(
        config='default_rule_set = "one"\n[plugins]\ncut_off_after = 100',
        one=PUPPET + "settings = { risk = 0.9 }",
        hasty=PUPPET + "timeout_ms = 300",
        lenient=PUPPET + 'on_failure = "pass"',
        both=PUPPET + "[checkers.second_puppet]",
        **unloadable,
    ) as server:
        yield server


def order(stage, do, rule_set="", timeout=None, output="Some private words.", **metadata):
    return stage.client.validate(output, rule_set=rule_set, timeout=timeout, metadata={"do": do, **metadata})


def puppet_pid(stage):
    return [event["pid"] for event in stage.events("plugin started") if event["plugin"] == "puppet"][-1]


def test_only_the_plugins_that_a_rule_set_names_run(stage):
    assert {event["plugin"] for event in stage.events("plugin started")} == {
        "facts",
        "logic",
        "privacy",
        "state",
        "puppet",
        "second_puppet",
    }


def test_a_third_party_gets_its_settings_and_span_and_raises_a_finding(stage):
    response = order(stage, "echo", output="🎉 Hello")
    (finding,) = response.findings
    assert (response.decision, response.sas) == (Decision.DECISION_REWRITE, 0.9)
    assert (finding.checker, finding.axis, finding.quote) == ("puppet", Axis.AXIS_SAS, "🎉 Hello")


def test_a_host_token_ends_with_its_call(stage):
    address, token = order(stage, "echo").findings[0].message.split()
    with (
        grpc.insecure_channel(address) as channel,
        pytest.raises(grpc.RpcError) as error,
    ):
        HostServiceStub(channel).Entail(EntailRequest(host_token=token))
    assert error.value.code() is grpc.StatusCode.UNAUTHENTICATED


def test_checkers_run_at_once(stage, tmp_path):
    """Each waits for the other to have begun."""
    response = order(stage, "wait", "both", signal=str(tmp_path), **{"for": ["puppet", "second_puppet"]})
    assert [check.status for check in response.checks] == [OK, OK]


def test_a_crash_blocks_and_the_next_call_finds_a_new_process(stage):
    order(stage, "nothing")
    before = puppet_pid(stage)
    response = order(stage, "crash")
    assert (response.decision, response.checks[0].status) == (Decision.DECISION_BLOCK, ERROR)
    assert "died" in response.findings[0].message
    assert not stage.client.get_decision(response.request_id).replayable
    assert order(stage, "nothing").checks[0].status == OK
    assert puppet_pid(stage) != before


def test_a_rule_set_may_let_a_failure_pass(stage):
    response = order(stage, "raise", "lenient")
    assert (response.decision, response.checks[0].status) == (Decision.DECISION_PASS, ERROR)
    assert "puppet did not finish" in response.reason


def test_a_hung_process_is_replaced(stage, eventually):
    order(stage, "nothing")
    before = psutil.Process(puppet_pid(stage))
    assert order(stage, "hang", "hasty").checks[0].reason == "it gave no answer within 300 ms"
    eventually(lambda: has_ended(before))
    assert order(stage, "nothing").checks[0].status == OK


def test_a_short_deadline_gets_a_decision_and_costs_the_process_nothing(stage, tmp_path):
    order(stage, "nothing")
    before = puppet_pid(stage)
    response = order(stage, "wait", timeout=3, signal=str(tmp_path), **{"for": ["go"]})
    assert (response.decision, response.checks[0].status) == (Decision.DECISION_BLOCK, ERROR)
    (tmp_path / "go").touch()
    assert (order(stage, "nothing").checks[0].status, puppet_pid(stage)) == (OK, before)


def test_what_a_plugin_prints_or_raises_stays_out_of_the_log(stage):
    assert order(stage, "print").checks[0].status == OK
    assert "raised ValueError at puppets.py" in order(stage, "raise").checks[0].reason
    assert "private" not in stage.log


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        ({"units": [{"risk": 1.5}]}, "not between 0 and 1"),
        ({"units": [{"risk": "NaN"}]}, "not between 0 and 1"),
        ({"units": [{"end": 9999}]}, "not inside the output"),
        ({"units": [{"start": 5, "end": 2}]}, "not inside the output"),
        ({"units": [{"end": 2, "focus": {"start": 1, "end": 4}}]}, "focus"),
        ({"units": [{"axis": 17}]}, "unknown axis"),
        ({"units": [{"features": {"x": "Infinity"}}]}, "finite"),
        ({"units": [{"sketch": {"name": "my card", "numbers": "AAAA"}}]}, "sketch whose name"),
        ({"units": [{"sketch": {"name": "wide", "numbers": "AAAA" * 22}}]}, "more than 64 numbers"),
        ({"status": 9}, "unknown status"),
        ({"status": "CHECK_STATUS_SKIPPED"}, "no reason"),
        ({"masks": [{"field": "output", "end": 1}]}, "screens"),
    ],
)
def test_nonsense_is_a_failure(stage, response, reason):
    answer = order(stage, "return", response=response)
    assert (answer.decision, answer.checks[0].status) == (Decision.DECISION_BLOCK, ERROR)
    assert reason in answer.checks[0].reason


def test_an_answer_of_another_type_is_a_failure(stage):
    assert order(stage, "return_junk").checks[0].reason == "returned dict, not a CheckResponse"


@pytest.mark.parametrize(
    ("rule_set", "reason"),
    [
        ("broken_import", "left_pad"),
        ("old_protocol", "speaks protocol 99"),
        ("misspelt_hook", "dlos_cheker"),
        ("pupet", "the nearest valid one is 'puppet'"),
    ],
)
def test_a_plugin_that_cannot_load_blocks_with_the_cause(stage, rule_set, reason):
    response = order(stage, "nothing", rule_set)
    assert response.decision == Decision.DECISION_BLOCK
    assert reason in response.checks[0].reason


def test_restarts_back_off(stage, eventually):
    def delays():
        return [
            event["restart_in_seconds"] for event in stage.events("plugin ended") if event["plugin"] == "broken_import"
        ]

    eventually(lambda: len(delays()) >= 3)
    assert delays()[:3] == [0.25, 0.5, 1]


def test_a_plugin_that_never_starts_does_not_hold_up_the_server(start_server):
    with start_server(config="[plugins]\nstart_seconds = 2", stuck="extends = []\n[checkers.never_starts]") as server:
        assert "did not start within 2 s" in server.client.validate("Hello.", rule_set="stuck").checks[0].reason


def test_settings_that_break_the_plugins_schema_are_refused(start_server):
    with pytest.raises(RuntimeError, match=r"checkers\.puppet\.settings\.risk: 'high' is not of type 'number'"):
        start_server(one=PUPPET + 'settings = { risk = "high" }')


def test_no_orphan_outlives_kill_9(start_server, tmp_path, eventually):
    with start_server(config="[plugins]\nprocesses = 2", one=PUPPET) as server, ThreadPoolExecutor() as threads:
        call = threads.submit(order, server, "spin", "one", signal=str(tmp_path))
        eventually((tmp_path / "spinning").exists)
        _, *descendants = eventually(lambda: len(server.processes()) == 12 and server.processes())
        server.process.send_signal(signal.SIGKILL)
        eventually(lambda: all(map(has_ended, descendants)))
        assert isinstance(call.exception(), CallError)
