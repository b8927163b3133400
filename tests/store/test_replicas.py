"""Two replicas on one PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.server import Server
from dlos_sdk import CallError, Client


@pytest.fixture(scope="module")
def replicas(postgres, plugin_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    (folder / "puppet.toml").write_text("extends = []\n[checkers.puppet]")
    setup = {"rules": [folder / "puppet.toml"], "env": plugin_env | {"DLOS_DATABASE": postgres.new_database()}}
    # Together, so that both find the database empty.
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(lambda name: Server(folder / name, **setup), "ab")
    with first, second:
        yield first, second


def test_calls_on_one_conversation_take_turns_across_replicas(replicas):
    def say(number):
        with Client(replicas[number % 2].grpc) as client:
            turn = number // 2
            return client.validate(f"Turn {turn}.", rule_set="puppet", session_id="c", idempotency_key=str(turn))

    with ThreadPoolExecutor(4) as threads:
        ids = [answer.request_id for answer in threads.map(say, range(24))]
    assert ids[::2] == ids[1::2]
    turns = replicas[1].client.get_conversation("c").conversation.turns
    assert sorted(turn.text for turn in turns) == sorted(f"Turn {turn}." for turn in range(12))


def test_a_rejection_on_one_holds_on_the_other(replicas, eventually):
    first, second = (replica.client for replica in replicas)
    offer = "The spring offer gives you two nights for the price of one."
    second.feedback(first.validate(offer).request_id, accepted=False)
    eventually(lambda: [finding.rule_id for finding in first.validate(offer).findings] == ["rejected-before"])


def test_one_evolves_at_a_time_and_both_follow(replicas, eventually):
    def judge(number, risk):
        metadata = {"do": "return", "response": {"units": [{"axis": "AXIS_FCS", "risk": risk, "end": 5}]}}
        return replicas[number % 2].client.validate(f"Reply {number}.", rule_set="puppet", metadata=metadata)

    def label(number):
        bad = number % 4 > 1
        replicas[0].client.feedback(judge(number, 0.3 * bad + (number + 1) / 1000).request_id, accepted=not bad)

    def evolve(replica):
        try:
            return replica.client.evolve("puppet", apply=True).applied
        except CallError as error:
            return error.code.name

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(label, range(120)))
        assert set(threads.map(evolve, replicas)) == {True, "ABORTED"}
    active = replicas[0].http.get("/v1/versions?rule_set=puppet").json()
    assert [change["kind"] for change in active["history"]] == ["ACTIVATION_KIND_EVOLVE", "ACTIVATION_KIND_FILE"]
    eventually(lambda: {judge(number, 0.38).rule_set_version for number in range(2)} == {active["active_version"]})


def test_blocks_on_both_make_one_chain(replicas):
    def fail(number):
        return replicas[number % 2].client.validate("Hello.", rule_set="puppet", metadata={"do": "return_junk"})

    with ThreadPoolExecutor(8) as threads:
        ids = {answer.request_id for answer in threads.map(fail, range(24))}
    entries = replicas[0].http.get("/v1/audit").json()["entries"]
    assert {entry["subject"] for entry in entries if entry["kind"] == "decision.blocked"} == ids
    assert replicas[1].http.get("/v1/audit/verify").json()["faults"] == []
