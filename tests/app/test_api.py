"""The contract, over both transports."""

import asyncio
import json
import os
import shutil
import subprocess

import grpc
import pytest
from google.protobuf.json_format import ParseDict

from dlos_sdk import AsyncClient, CallError, CheckStatus, Decision, Label, ValidateRequest, ValidateResponse

EVIDENCE = [{"id": "hours", "text": "The library opens at 8 am. Members may borrow 12 books."}]
WRONG = {"output": "📚 The library opens at 8 am. Members may borrow 20 books.", "evidence": EVIDENCE}


@pytest.fixture(params=["grpc", "http"])
def validate(request, server):
    """Returns the response, or the message of a bad request."""

    def over_grpc(fields):
        try:
            return server.client.validate(ParseDict(fields, ValidateRequest()))
        except CallError as error:
            assert error.code is grpc.StatusCode.INVALID_ARGUMENT
            return error.message

    def over_http(fields):
        reply = server.http.post("/v1/validate", json=fields)
        assert reply.status_code in (200, 400)
        return ParseDict(reply.json(), ValidateResponse()) if reply.is_success else reply.json()["error"]["message"]

    return over_grpc if request.param == "grpc" else over_http


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_a_wrong_claim_is_found_with_its_span_and_evidence(validate):
    response = validate(WRONG)
    (finding,) = response.findings
    assert response.decision == Decision.DECISION_REWRITE
    assert WRONG["output"][finding.start : finding.end] == finding.quote == "Members may borrow 20 books."
    assert (finding.evidence[0].id, finding.evidence[0].quote) == ("hours", "Members may borrow 12 books.")
    assert [claim.label for claim in response.claims] == [Label.LABEL_SUPPORTED, Label.LABEL_CONTRADICTED]
    assert [(c.checker, c.status) for c in response.checks] == [
        (name, CheckStatus.CHECK_STATUS_OK) for name in ("facts", "logic", "privacy", "state")
    ]


def test_classic_gives_the_designs_figures(validate):
    output = "The library opens at 8 am. A famous architect designed the reading room. Members may borrow 20 books."
    response = validate({"output": output, "evidence": EVIDENCE, "rule_set": "classic"})
    assert (response.fcs, response.hri, response.decision) == (0.5, 0.2, Decision.DECISION_REWRITE)


@pytest.mark.parametrize(
    ("rule_set", "fcs"), [("default", 0), ("strict", pytest.approx(1, abs=0.01)), ("classic", 0.5)]
)
def test_no_evidence_at_all(validate, rule_set, fcs):
    response = validate({"output": "The library has a roof garden.", "rule_set": rule_set})
    assert response.fcs == fcs
    assert ("facts was skipped" in response.reason) == (rule_set == "default")


def test_history_takes_whatever_openai_sends(validate):
    call = {"id": "c1", "type": "function", "index": 0, "function": {"name": "loans", "arguments": "{}"}}
    history = [
        {"role": "developer", "content": [{"type": "text", "text": "Be kind."}]},
        {"role": "user", "name": "x", "content": [{"type": "image_url", "image_url": {"url": "data:"}}]},
        {"role": "assistant", "content": None, "refusal": None, "annotations": [], "audio": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": '{"fine_usd": 7}'}]},
        {"role": "assistant", "tool_calls": None, "function_call": {"name": "noop", "arguments": ""}},
    ]
    assert validate({"output": "Your fine is $7.", "history": history}).decision == Decision.DECISION_PASS
    assert validate({"output": "Your fine is $70.", "history": history}).findings[0].evidence[0].id == "history[3]"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rule_set": "strikt"}, "rule_set: there is no rule set 'strikt'; the nearest valid one is 'strict'"),
        ({"output": "x" * 250_001}, "output: has 250,001 characters; the limit is 250,000"),
        ({"evidence": [{"text": "x" * 7_000_000}]}, "evidence: has 7,000,005 bytes"),
        ({"evidence": [{}] * 10_001}, "evidence: has 10,001 items"),
        ({"evidence": [{"text": json.dumps([1] * 200_000)}]}, "evidence: has more than 150,000 sentences and fields"),
        ({"evidence": [{"text": "It is so. " * 80_000}] * 2}, "evidence: has more than 150,000 sentences and fields"),
        ({"history": [{"role": "robot"}]}, "history[0].role: must be one of"),
        ({"history": [{"role": "user", "content": 5}]}, "history[0].content: must be a string"),
        ({"history": [{"role": "assistant", "tool_calls": [7]}]}, "history[0].tool_calls[0]"),
        ({"metadata": nested(22)}, "metadata: is nested more than 20 levels deep"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_names_the_field_and_the_cause(validate, fields, message):
    assert message in validate(fields)
    assert validate({}).decision == Decision.DECISION_PASS


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"evidense": []}', "evidense: unknown field; the nearest valid one is 'evidence'"),
        (b'{"evidence": [{"txt": "a"}]}', "evidence[0].txt: unknown field; the nearest valid one is 'text'"),
        (b'{"evidence": ["a"]}', "evidence[0]: must be an object, not a string"),
        (b'{"evidence": "a"}', "evidence: must be a list, not a string"),
        (b'{"output": 5}', "output: must be a string, not a number"),
        (b'{"output": "a", "output": "b"}', "'output': the key is given twice"),
        (b'{"output": "\\ud83d"}', "output: holds half of a surrogate pair"),
        (b'{"facts": {"a": NaN}}', "facts: holds a number that is not finite"),
        (b'{"facts": {"a": 1' + b"0" * 5000 + b"}}", "facts: holds a number that is not finite"),
        (b"[]", "must be an object, not a list"),
        (b"", "is not JSON"),
        (b"\xff\xfe{}", "is not UTF-8"),
        (b"[" * 100_000, "nested"),
        (b" " * (32 * 2**20 + 1), "the body has more than"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_json_gets_400(server, body, message):
    reply = server.http.post("/v1/validate", content=body)
    assert reply.status_code == 400
    assert message in reply.json()["error"]["message"]


def test_bytes_that_are_no_message_get_invalid_argument(server):
    with grpc.insecure_channel(server.grpc) as channel, pytest.raises(grpc.RpcError) as error:
        channel.unary_unary("/dlos.v1.ValidateService/Validate")(b"\x0a\xff")
    assert error.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_json_keeps_field_names_and_zero_values(server):
    answer = server.http.post("/v1/validate", content=b'\xef\xbb\xbf{"output": "Hello!", "prompt": null}').json()
    assert (answer["hri"], answer["findings"], answer["rule_set"], answer["checks"][1]["reason"]) == (
        0,
        [],
        "default",
        "",
    )


def test_an_http_caller_can_set_a_deadline(server):
    answer = server.http.post("/v1/validate", json=WRONG, headers={"DLOS-Timeout-Ms": "1"}).json()
    assert (answer["decision"], answer["checks"][0]["status"]) == ("DECISION_BLOCK", "CHECK_STATUS_ERROR")


def test_the_log_holds_what_a_replay_needs(server):
    response = server.client.validate(**WRONG)
    record = server.client.get_decision(response.request_id)
    assert (record.response, record.tenant, record.replayable) == (response, "default", True)
    assert record.models["reader"].startswith("DeBERTa-v3-base-mnli-fever-anli-6f5cf0a2-int8")
    assert all(checker.version for checker in record.checkers)
    assert "contradiction" in record.checkers[0].result.units[1].features
    again = server.client.validate(record.request)
    assert (again.hri, again.findings) == (response.hri, response.findings)
    assert server.http.get(f"/v1/decisions/{response.request_id}").json()["request"]["output"] == WRONG["output"]
    assert server.http.get("/v1/decisions/none").status_code == 404


def test_metrics_and_logs_count_decisions_without_their_text(server):
    response = server.client.validate(**WRONG)
    metrics = server.http.get("/metrics").text
    assert 'dlos_decisions_total{decision="REWRITE",rule_set="default",tenant="default"}' in metrics
    assert response.request_id in {event["request_id"] for event in server.events("decided")}
    assert "borrow" not in metrics + server.log


def test_the_async_client_takes_evidence_in_any_form(server):
    async def ask():
        async with AsyncClient(server.grpc) as client:
            forms = (EVIDENCE, {"hours": EVIDENCE[0]["text"]}, [EVIDENCE[0]["text"]], EVIDENCE[0]["text"])
            return await asyncio.gather(*(client.validate(WRONG["output"], evidence=form) for form in forms))

    assert [response.findings[0].evidence[0].id for response in asyncio.run(ask())] == ["hours", "hours", "1", "1"]


@pytest.mark.skipif(not shutil.which("grpcurl") and not os.environ.get("CI"), reason="grpcurl is not installed")
def test_grpcurl_needs_no_file(server):
    def call(method, body):
        return json.loads(
            subprocess.check_output(["grpcurl", "-plaintext", "-d", json.dumps(body), server.grpc, method])
        )

    assert call("dlos.v1.ValidateService/Validate", WRONG)["decision"] == "DECISION_REWRITE"
    assert call("grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}
