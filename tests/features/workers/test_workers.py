"""A kernel with workers, as on a large machine, answers as one without them does."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.server import has_ended
from dlos.config import Config
from dlos.features.workers.pool import worker_count
from dlos_sdk import CallError, Client, Decision

PUPPET = "extends = []\n[checkers.puppet]\n"
EVIDENCE = {"policy": "Returns are accepted for 30 days. Refunds go to the original card."}
DRAFT = "Returns are accepted for 90 days. Refunds go to the original card."


@pytest.fixture(scope="module")
def large(start_server):
    with start_server(env={"DLOS_WORKERS": "2", "DLOS_MODELS__THREADS": "2"}, one=PUPPET) as server:
        yield server


def workers(server):
    return server.started_with("dlos.features.workers")


def checks_by_worker(server):
    (family,) = (
        f for f in text_string_to_metric_families(server.http.get("/metrics").text) if f.name == "dlos_check_seconds"
    )
    return {s.labels.get("worker"): s.value for s in family.samples if s.name.endswith("_count")}


@pytest.mark.parametrize(("gigabytes", "expected"), [(64, [0, 0, 2, 2, 8]), (16, [0, 0, 2, 2, 4]), (8, [0] * 5)])
def test_their_number_follows_the_cores_and_the_memory(monkeypatch, gigabytes, expected):
    monkeypatch.setattr("dlos.features.workers.pool.memory_bytes", lambda: gigabytes * 10**9)
    assert [worker_count(Config(models={"threads": cores})) for cores in (1, 4, 5, 8, 32)] == expected


def test_the_answers_are_the_same_and_both_work(large, client):
    def essence(asked):
        run = asked.run(DRAFT, evidence=EVIDENCE)
        streamed = "".join(each.text for each in asked.validate_stream(DRAFT.split("e"), evidence=EVIDENCE))
        return run.final_output, streamed, [(a.validation.hri, list(a.validation.findings)) for a in run.attempts]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(essence, [large.client] * 4)) == [essence(client)] * 4
    assert checks_by_worker(large).keys() - {None} == {"0", "1"}
    with pytest.raises(CallError, match="INVALID_ARGUMENT: evidence"):
        large.client.validate("Hello.", evidence=["A.\n" * 160_000])


def test_feedback_documents_and_reloads_are_in_force_at_once(large):
    offer = "The spring offer gives you two nights for the price of one."
    large.client.feedback(large.client.validate(offer).request_id, accepted=False)
    assert [finding.rule_id for finding in large.client.validate(offer).findings] == ["rejected-before"]
    large.client.add_documents("docs", {"vault.md": b"The vault opens at 9 am."})
    assert large.client.validate("The vault opens at 7 am.", knowledge=["docs"]).decision == Decision.DECISION_REWRITE

    started = len(large.events("plugin started"))
    large.http.post("/v1/plugins/reload", json={"name": "puppet"}).raise_for_status()
    assert large.client.validate("Hello.", rule_set="one").decision == Decision.DECISION_PASS
    assert len(large.events("plugin started")) == started + 2


def test_a_worker_that_dies_fails_only_its_calls_and_is_replaced(large, tmp_path, eventually):
    orders = {"do": "wait", "signal": str(tmp_path), "for": ["go"]}
    with ThreadPoolExecutor() as threads:
        held = threads.submit(large.client.validate, "Hello.", rule_set="one", metadata=orders)
        eventually((tmp_path / "puppet").exists)
        doomed = workers(large)
        plugins = [child for each in doomed for child in each.children()]
        for each in doomed:
            each.kill()
        with pytest.raises(CallError, match="UNAVAILABLE: the worker"):
            held.result()
    with Client(large.grpc) as patient:
        assert patient.validate("Hello.", rule_set="one").decision == Decision.DECISION_PASS
    eventually(lambda: len(large.events("worker started")) == 4)
    eventually(lambda: all(map(has_ended, plugins)))
    assert len(workers(large)) == 2
