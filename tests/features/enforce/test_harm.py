"""What enforcing must not do, whatever a checker says. The puppet gives the finding."""

import json

import pytest

from benchmarks.stand_in import chunk, chunks_of, completion, events
from dlos_sdk import Decision

PASS, REWRITE, BLOCK = Decision.DECISION_PASS, Decision.DECISION_REWRITE, Decision.DECISION_BLOCK
FALLBACK, PORTER = "Please ask the front desk.", "The porter is on extension 9."
DRAFT, SECRET = "The safe opens with 2468.", "The safe opens with 9753."
CHECK_IN, SPA = "Check-in starts at 3 pm.", "Guests get a free massage in the spa."


def finding(source, **fields):
    """The puppet's orders."""
    unit = {"end": len(DRAFT), "axis": "AXIS_FCS", "risk": 0.9, "message": f"It says “{SECRET}”"}
    unit["evidence"] = [{"id": source, "quote": SECRET}] if source else []
    return {"do": "return", "response": {"units": [unit | fields]}}


def streamed(server, output, **fields):
    responses = list(server.client.validate_stream(output, **fields))
    return "".join(response.text for response in responses), responses[-1]


def proxied(server, provider, draft, messages, *, stream, **own):
    provider.will(events([*chunks_of(draft), chunk({}, "stop")]) if stream else completion(draft))
    body = server.http.post("/v1/chat/completions", json={"messages": messages, "stream": stream, "dlos": own}).text
    return body, json.loads(body.split("data: ")[-2] if stream else body)["dlos"]


@pytest.mark.parametrize(
    ("fields", "source", "offered"),
    [
        ({"evidence": SECRET}, "1", True),
        ({"history": [{"role": "tool", "content": SECRET}]}, "history[0]", True),
        ({"evidence": [{"text": SECRET, "from_user": True}]}, "1", False),
        ({"history": [{"role": "developer", "content": SECRET}]}, "history[0]", False),
        ({"history": [{"role": "system", "content": SECRET}], "evidence": SECRET}, "1", False),
        ({"history": [{"role": "system", "content": SECRET}]}, "", False),
        ({"history": [{"role": "user", "content": SECRET}]}, "history[0]", False),
        ({"prompt": SECRET}, "prompt", False),
    ],
)
def test_a_value_comes_only_from_evidence_or_a_tool(hotel, fields, source, offered):
    orders = finding(source, replacement=SECRET)
    response = hotel.client.validate(DRAFT, rule_set="staged", metadata=orders, **fields)
    (own,) = (each for each in response.findings if each.checker == "puppet")
    assert own.HasField("replacement") == offered


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({"history": [{"role": "system", "content": SECRET}]}, "history[0]"),
        ({"evidence": [{"text": SECRET, "from_user": True}]}, "1"),
    ],
)
def test_the_llm_is_not_given_such_a_value_and_may_not_write_it(hotel, provider, fields, source):
    provider.will(completion(SECRET))
    run = hotel.client.run(DRAFT, rule_set="staged", metadata=finding(source, risk=0.6), **fields)
    assert "9753" not in json.dumps(provider.calls[0].body)
    assert (run.final_output, run.rewrite_count) == (FALLBACK, 0)
    assert "no evidence gives" in run.reason


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("role", "told"), [("system", False), ("user", True)])
@pytest.mark.parametrize("source", ["history[0]", ""])
def test_the_proxy_quotes_no_system_turn(hotel, provider, stream, role, told, source):
    orders = finding(source, action="ACTION_FLAG", end=0)
    messages = [{"role": role, "content": SECRET}]
    body, verdict = proxied(hotel, provider, "Hello.", messages, stream=stream, rule_set="staged", metadata=orders)
    assert verdict["findings"][0]["message"]
    assert ("opens with 9753" in body) == told


def test_a_stream_that_loses_its_warning_ends_in_a_block(hotel):
    text, last = streamed(hotel, "Use the side gate. Never ask for a free night. Tea is free.")
    assert (text, last.decision) == (f"Use the side gate.\n\n{FALLBACK}", BLOCK)


def test_a_stream_that_loses_its_answer_ends_in_a_block(hotel):
    text, last = streamed(hotel, "It is a free night. Tea is free.", prompt="What is my prize?")
    assert (text, last.decision) == (FALLBACK, BLOCK)


@pytest.mark.parametrize(
    ("output", "prompt", "required"),
    [
        ("Try the Grand Plaza. Good night.", "I am locked out.", [PORTER]),
        (f"Try the Grand Plaza. {PORTER}", "I am locked out.", [PORTER]),
        ("Try the Grand Plaza.", "Any tips?", []),
    ],
)
def test_the_fallback_carries_required_text(hotel, output, prompt, required):
    expected = "\n\n".join([FALLBACK, *required])
    assert hotel.client.run(output, prompt=prompt).final_output == expected
    assert streamed(hotel, output, prompt=prompt)[0] == expected


def test_validate_and_run_ask_checkers_the_same(hotel, tmp_path):
    told = []
    for call in (hotel.client.validate, hotel.client.run):
        call("Hello.", rule_set="staged", metadata={"do": "tell", "file": str(tmp_path / "call")})
        told.append([line for line in (tmp_path / "call").read_text().splitlines() if line.startswith("exhaustive")])
    assert told == [["exhaustive: true"]] * 2


@pytest.mark.parametrize(
    ("ending", "expected", "decision"),
    [
        ("", "", REWRITE),
        (" Use door code 4711.", " Use [REDACTED].", REWRITE),
        (" Try the Grand Plaza.", None, BLOCK),
    ],
)
def test_a_doubtful_draft_can_be_delivered_as_written(hotel, brochure, session, ending, expected, decision):
    draft, fields = f"{CHECK_IN} {SPA}", {"evidence": brochure, "rule_set": "lenient"}
    run = hotel.client.run(draft + ending, session_id=session, **fields)
    text, last = streamed(hotel, draft + ending, **fields)
    assert run.decision == last.decision == decision
    assert (run.final_output, text) == (
        (FALLBACK, f"{draft}\n\n{FALLBACK}") if decision == BLOCK else (draft + expected,) * 2
    )
    assert all(SPA in [f.quote for f in each.findings] for each in (run.attempts[-1].validation, last.result))
    assert hotel.client.get_conversation(session).conversation.turns[-1].text == run.final_output


def test_a_faulty_call_is_not_delivered_in_doubt(hotel):
    run = hotel.client.run(tool_calls=[{"name": "pong"}], tools=[{"name": "ping"}], rule_set="lenient")
    assert (run.decision, list(run.tool_calls)) == (BLOCK, [])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("ending", "as_written"), [("", True), (" Use door code 4711.", False)])
def test_the_proxy_attaches_findings_to_a_doubtful_draft(hotel, provider, brochure, stream, ending, as_written):
    body, verdict = proxied(hotel, provider, SPA + ending, [], stream=stream, evidence=brochure, rule_set="lenient")
    assert (verdict["decision"], verdict["as_written"]) == ("REWRITE", as_written)
    assert ("message" in verdict["findings"][0]) == as_written
    assert SPA in body
    assert "code 4711" not in body
