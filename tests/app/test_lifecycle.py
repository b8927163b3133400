"""Load, draining, restarts, and what is stored."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from dlos_sdk import CallError, Decision

PUPPET = "extends = []\n[checkers.puppet]\n"


def held_call(threads, server, folder, eventually):
    """A call that stays in flight until the file `go` appears."""
    orders = {"do": "wait", "signal": str(folder), "for": ["go"]}
    call = threads.submit(server.client.validate, "Hello.", rule_set="one", metadata=orders)
    eventually((folder / "puppet").exists)
    return call


def grpc_health(server):
    with grpc.insecure_channel(server.grpc) as channel:
        return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status


def test_a_full_queue_sheds_load_and_sigterm_drains(start_server, tmp_path, eventually):
    config = "concurrent_requests = 1\n[models]\nqueued_pairs = 2"
    with start_server(config=config, one=PUPPET) as server, ThreadPoolExecutor() as threads:
        with pytest.raises(CallError, match="RESOURCE_EXHAUSTED: the inference queue is full"):
            server.client.validate("", rule_set="one", metadata={"do": "entail", "pairs": [["a", "b"]] * 3})

        call = held_call(threads, server, tmp_path, eventually)
        with pytest.raises(CallError, match="RESOURCE_EXHAUSTED: the queue is full"):
            server.client.validate("Hello.")
        assert server.http.post("/v1/validate", json={}).status_code == 429
        assert server.http.get("/health").status_code == 200
        assert grpc_health(server) == health_pb2.HealthCheckResponse.SERVING

        processes = server.processes()
        for process in processes:
            process.terminate()
        eventually(lambda: server.events("draining"))
        assert server.http.get("/health").status_code == server.http.post("/v1/validate", json={}).status_code == 503
        with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
            grpc_health(server)
        (tmp_path / "go").touch()
        assert call.result().decision == Decision.DECISION_PASS
        assert server.process.wait(30) == 0
        assert not any(process.is_running() for process in processes)


def test_decisions_survive_kill_9_and_the_pointer_follows_only_a_changed_file(start_server, tmp_path):
    def version_served(text):
        with start_server(folder=tmp_path, one=text) as server:
            assert server.client.get_decision(first.request_id).response == first
            return server.client.validate("", rule_set="one").rule_set_version

    with start_server(folder=tmp_path, one=PUPPET) as server:
        first = server.client.validate("Hello.", rule_set="one")
        server.process.kill()
    edited = PUPPET + "timeout_ms = 5000"
    assert version_served(edited) != first.rule_set_version
    with sqlite3.connect(server.data / "dlos.db") as database:
        database.execute("UPDATE rule_set_heads SET active_version = ? WHERE name = 'one'", [first.rule_set_version])
    assert version_served(edited) == first.rule_set_version


def test_screened_text_is_masked_and_unscreened_text_is_not_stored(start_server):
    evidence = ["The code is secret-1111 today."]
    with start_server(screened="[checkers.screener]") as server:
        masked = server.client.validate(
            "The code is secret-2222 today.",
            evidence=evidence,
            history=[{"role": "user", "content": "I typed secret-3333"}],
            metadata={"secret-4444": ["secret-5555"]},
            rule_set="screened",
        )
        assert "2222" in masked.findings[0].quote
        record = server.client.get_decision(masked.request_id)
        assert record.request.output == "The code is *********** today."
        assert (record.replayable, record.not_replayable_reason) == (False, "text was masked")

        failed = server.client.validate(
            "It is secret-6666.", evidence=evidence, metadata={"do": "raise"}, rule_set="screened"
        )
        record = server.client.get_decision(failed.request_id)
        assert (record.HasField("request"), record.response.decision) == (False, Decision.DECISION_BLOCK)
    with sqlite3.connect(server.data / "dlos.db") as database:
        stored = b"".join(record for (record,) in database.execute("SELECT record FROM decisions"))
    assert not any(b"-" + digit * 4 in stored for digit in (b"1", b"2", b"3", b"4", b"5", b"6"))
