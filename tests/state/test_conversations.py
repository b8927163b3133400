import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dlos_sdk import CallError, Decision

CARD = "5555 5555 5555 4444"


def texts(server, session):
    return [turn.text for turn in server.client.get_conversation(session).conversation.turns]


def test_it_keeps_facts_and_only_delivered_turns(airline, validate, session):
    validate("Welcome back.", prompt="Hi", facts={"membership tier": "Gold"}, session_id=session)
    assert (
        validate("Your membership tier is Silver.", prompt="My tier?", session_id=session).decision
        != Decision.DECISION_PASS
    )
    validate("Your membership tier is Gold.", prompt="My tier?", session_id=session)
    assert texts(airline, session) == ["Hi", "Welcome back.", "My tier?", "Your membership tier is Gold."]


def test_a_history_that_is_sent_again_counts_once(airline, validate, session):
    history = [{"role": "system", "content": "Be brief."}]
    for number in range(3):
        history.append({"role": "user", "content": f"Question {number}?"})
        validate("Okay.", history=history, session_id=session)
        history.append({"role": "assistant", "content": "Okay."})
    assert texts(airline, session) == [message["content"] for message in history]


def test_it_can_be_read_and_deleted_over_http(airline, validate):
    validate("Hello.", session_id="team/ä 1", new_state="paying")
    path = "/v1/conversations/team%2F%C3%A4%201"
    assert airline.http.get(path).json()["conversation"]["state"] == "paying"
    assert [airline.http.request(verb, path).status_code for verb in ("DELETE", "GET", "DELETE")] == [200, 404, 404]


def test_a_retry_advances_nothing_twice(airline, validate, session):
    with ThreadPoolExecutor() as threads:
        tries = list(threads.map(lambda _: validate("Hello.", session_id=session, idempotency_key="k"), range(5)))
    body = {"output": "Hello.", "session_id": session, "rule_set": "airline"}
    again = airline.http.post("/v1/validate", json=body, headers={"Idempotency-Key": "k"}).json()
    assert {response.request_id for response in tries} == {again["request_id"]}
    assert texts(airline, session) == ["Hello."]
    with pytest.raises(CallError, match="idempotency_key: was already used for another request"):
        validate("Something else.", session_id=session, idempotency_key="k")


def test_two_kernels_on_one_database_lose_no_turn_and_a_restart_loses_nothing(start_server, tmp_path, fired):
    (tmp_path / "one/data").mkdir(parents=True)
    (tmp_path / "two").mkdir()
    (tmp_path / "two/data").symlink_to(tmp_path / "one/data")
    with start_server(folder=tmp_path / "one") as one, start_server(folder=tmp_path / "two") as two:

        def say(number):
            while True:
                try:
                    return (one, two)[number % 2].client.validate("Okay.", prompt=f"{number}?", session_id="s")
                except CallError as error:
                    assert error.code.name == "ABORTED"

        with ThreadPoolExecutor(8) as threads:
            assert {response.decision for response in threads.map(say, range(24))} == {Decision.DECISION_PASS}
        one.client.validate("I promise we won't charge a change fee.", session_id="s", new_state="PROCESSING")
        one.client.feedback(one.client.validate("Pets travel free.").request_id, accepted=False)
    with start_server(folder=tmp_path / "one") as server:
        stored = server.client.get_conversation("s")
        assert (stored.version, stored.conversation.state) == (25, "PROCESSING")
        assert sorted(texts(server, "s")[:48:2]) == sorted(f"{number}?" for number in range(24))
        assert "broken-promise" in fired(server.client.validate("We will charge a $50 change fee.", session_id="s"))
        assert fired(server.client.validate("Pets travel free.")) == ["rejected-before"]


def test_it_expires_and_its_text_is_deleted(start_server, eventually):
    def rows():
        with sqlite3.connect(server.data / "dlos.db") as database:
            return database.execute("SELECT count(*) FROM conversations").fetchone()[0]

    with start_server(config=f"conversation_days = {3 / 86400}") as server:
        server.client.validate("Hello.", session_id="s")
        assert texts(server, "s") == ["Hello."]
        eventually(lambda: rows() == 0)
        server.client.validate("Hello again.", session_id="s")
        assert texts(server, "s") == ["Hello again."]


def test_private_text_in_any_field_reaches_no_file(airline, validate, session):
    secrets = [
        CARD,
        "378282246310005",
        "DE89370400440532013000",
        "6011111111111117",
        "4012888888881881",
        "crew id 77123",
    ]
    response = validate(
        "Thank you.",
        prompt=f"Use {CARD}.",
        history=[{"role": "user", "content": f"Or {secrets[1]}, says {secrets[5]}."}],
        evidence=[f"IBAN: {secrets[2]}"],
        metadata={"a.b": "x", "a": {"b": f"card {secrets[3]}"}, secrets[4]: 1},
        session_id=session,
    )
    assert response.decision == Decision.DECISION_PASS
    flagged = validate(f"Your card is {CARD}.", session_id=session, evidence=[f"card: {CARD}"])
    assert flagged.findings[0].quote == CARD
    airline.client.feedback(flagged.request_id, accepted=False, comment=f"It showed {CARD}.")
    airline.client.feedback(flagged.request_id, accepted=True)
    record = airline.client.get_decision(response.request_id)
    assert (record.request.prompt, record.replayable) == (f"Use {'*' * len(CARD)}.", False)
    stored = b"".join(path.read_bytes() for path in airline.data.iterdir()) + airline.log.encode()
    assert b"Thank you." in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []


def test_addresses_are_private_only_where_the_rule_set_asks(validate):
    assert validate("Write to ana.berg@fjordmail.no.").findings == []
    assert validate("Write to ana.berg@fjordmail.no.", rule_set="contacts").findings[0].quote == "ana.berg@fjordmail.no"


def test_a_new_reply_that_equals_an_old_one_loses_no_turn(airline, validate, session):
    validate("Okay.", prompt="Two bags.", session_id=session)
    new = [("user", "Seat 12A."), ("assistant", "Okay."), ("user", "Thanks.")]
    validate("Goodbye.", history=[{"role": role, "content": text} for role, text in new], session_id=session)
    assert texts(airline, session) == ["Two bags.", "Okay.", "Seat 12A.", "Okay.", "Thanks.", "Goodbye."]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"facts": {"amount": 100}}, {"facts": {"amount": 900}}),
        ({"facts": {"vip": True}}, {"facts": {"vip": 1}}),
        ({"facts": {"old": 1}}, {"facts": {"new": 1}}),
        ({}, {"require_evidence": True}),
        ({"prompt": "Hello."}, {"output": "Hello."}),
        ({"output": "**Hello**"}, {"output": "xxHello!!"}),
        ({"prompt": f"Use {CARD}."}, {"prompt": f"Ban {CARD}."}),
    ],
)
def test_a_key_vouches_for_no_other_request(airline, session, first, second):
    def status(body):
        return airline.http.post("/v1/validate", json=body | {"idempotency_key": session}).status_code

    assert [status(first), status(second), status(first | {"metadata": {"try": 2}})] == [200, 400, 200]


def test_a_retry_is_known_although_its_first_try_was_masked(validate, session):
    fields = {"prompt": CARD, "facts": {CARD: 1, "card": 4012888888881881}, "idempotency_key": session}
    assert validate("Hello.", **fields).request_id == validate("Hello.", **fields).request_id


@pytest.mark.parametrize(
    ("question", "answer"),
    [("What is your password?", "Hunter2xyz!9"), ("And your password?", "Pässw0rd!77ü"), ("Your SSN?", "536221234")],
)
def test_an_answer_to_a_stored_question_is_masked(airline, validate, session, question, answer):
    validate(question, session_id=session)
    response = validate("Thank you.", prompt=answer, session_id=session)
    assert texts(airline, session)[1] == airline.client.get_decision(response.request_id).request.prompt
    assert texts(airline, session)[1] == "*" * len(answer)


@pytest.mark.parametrize(
    ("pattern", "value", "kept"), [(r"\bACME-\d+", "Hi\nACME-5678", "Hi\n"), ("机密.{2}", "机密计划", "")]
)
def test_escapes_hide_no_redacted_text_from_masking(airline, validate, pattern, value, kept):
    call = {"name": "send", "arguments": json.dumps({"to": "desk", "text": value})}
    response = validate("", tool_calls=[call], constraints=[{"pattern": pattern, "action": "redact"}])
    logged = json.loads(airline.client.get_decision(response.request_id).request.tool_calls[0].arguments)
    assert (response.decision, logged["to"], logged["text"].rstrip("*")) == (Decision.DECISION_REWRITE, "desk", kept)


@pytest.mark.parametrize(
    ("first", "second"), [(("A1", ""), ("B2", "")), (("A1", "c1"), ("A1", "c2")), (("A1", ""), ("A1", ""))]
)
@pytest.mark.parametrize("prompt", ["", "My orders?"])
def test_a_further_call_of_the_same_tool_is_a_turn_of_its_own(airline, validate, session, prompt, first, second):
    one, two = ({"name": "get_order", "arguments": f'{{"id": "{order}"}}', "id": id_} for order, id_ in (first, second))
    validate("", prompt=prompt, tool_calls=[one], session_id=session, rule_set="bare")
    history = [
        {"role": "tool", "tool_call_id": one["id"], "content": "packed"},
        {"role": "assistant", "tool_calls": [two]},
        {"role": "tool", "tool_call_id": two["id"], "content": "posted"},
    ]
    validate("Okay.", history=history, session_id=session, rule_set="bare")
    assert texts(airline, session) == [prompt] * bool(prompt) + ["", "packed", "", "posted", "Okay."]


def test_a_call_that_is_sent_again_in_another_spelling_counts_once(airline, validate, session):
    fields = {"session_id": session, "rule_set": "bare"}
    validate("", prompt="Seat?", tool_calls=[{"name": "look", "arguments": '{"b":1,"a":2}'}], **fields)
    call = {"id": "c1", "name": "look", "arguments": '{"a": 2, "b": 1}'}
    history = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "12A"}]
    validate("Okay.", history=history, **fields)
    assert texts(airline, session) == ["Seat?", "", "12A", "Okay."]


def test_a_call_that_cannot_get_its_turn_in_time_may_be_retried(airline, session):
    refused = threading.Event()

    def chunks():
        yield "Good morning to you. It is a fine day. And "
        refused.wait(60)

    def status(**headers):
        return airline.http.post(
            "/v1/validate", json={"output": "Hi.", "session_id": session}, headers=headers
        ).status_code

    responses = airline.client.validate_stream(chunks(), session_id=session)
    next(responses)
    assert status(**{"DLOS-Timeout-Ms": "200"}) == 409
    refused.set()
    list(responses)
    assert status() == 200
