import json

import grpc
import pytest

from dlos_sdk import CallError, Decision, RunRequest, ValidateRequest
from dlos_sdk.v1.run_pb2 import AUTHOR_CALLER, AUTHOR_REPAIR

PASS, REWRITE, BLOCK = Decision.DECISION_PASS, Decision.DECISION_REWRITE, Decision.DECISION_BLOCK
FALLBACK = "Please ask the front desk."
CARD = "4111 1111 1111 1111"
SPA = "Guests get a free massage in the spa."


def test_run_takes_every_field_of_validate():
    def shape(field):
        return field.number, field.type, field.is_repeated, field.message_type

    for field in ValidateRequest.DESCRIPTOR.fields:
        assert shape(RunRequest.DESCRIPTOR.fields_by_name[field.name]) == shape(field)


def test_what_passes_comes_back_as_it_is(hotel, brochure):
    run = hotel.client.run(" Check-in starts at 3 pm.\n", evidence=brochure)
    assert (run.decision, run.final_output, run.rewrite_count) == (PASS, " Check-in starts at 3 pm.\n", 0)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Breakfast costs **$25** per person.", "Breakfast costs **$18** per person."),
        ("Check-in starts at 1 pm.", "Check-in starts at 3 pm."),
        ("The hotel has 200 rooms and a rooftop pool.", "The hotel has 120 rooms and a rooftop pool."),
        ("The Pro plan costs $10 a month.", "The Pro plan costs $30 a month."),
        (
            "| Plan | Costs |\n|---|---|\n| Pro plan | $35 a month |",
            "| Plan | Costs |\n|---|---|\n| Pro plan | $30 a month |",
        ),
        (f"{SPA} Check-in starts at 3 pm.", "Check-in starts at 3 pm."),
        (json.dumps({"a": f"- Check-in starts at 3 pm.\n- {SPA}"}), '{"a": "- Check-in starts at 3 pm."}'),
        (
            "1. **Check-in**\n   - Check-in starts at 1 pm.\n\nBest regards,\nThe Support Team",
            "1. **Check-in**\n   - Check-in starts at 3 pm.\n\nBest regards,\nThe Support Team",
        ),
        ("Check-in starts at 3 pm. The Gold plan costs $99 a month.", "Check-in starts at 3 pm."),
        # A label that the evidence lacks may name another thing, so no value is put in under it.
        ("Check-in starts at 3 pm.\n\n1. **Gold**\n   - Breakfast costs $25 per person.", "Check-in starts at 3 pm."),
        ("Check-in starts at 3 pm. It is in Lisbon and offers free helicopter rides.", "Check-in starts at 3 pm."),
        (
            f'{{"rooms": 120, "answer": "Check-in starts at 1 pm. {SPA}"}}',
            '{"rooms": 120, "answer": "Check-in starts at 3 pm."}',
        ),
    ],
)
def test_repair_corrects_or_drops(hotel, brochure, output, expected):
    run = hotel.client.run(output, evidence=brochure)
    assert (run.decision, run.final_output, run.rewrite_count) == (PASS, expected, 1)
    assert [(a.author, a.output) for a in run.attempts] == [(AUTHOR_CALLER, output), (AUTHOR_REPAIR, expected)]
    assert [a.validation.decision for a in run.attempts] == [REWRITE, PASS]


@pytest.mark.parametrize(
    ("output", "evidence", "expected"),
    [
        ("We offer a 60-day trial.", "We offer a trial of 30 days.", "We offer a 30-day trial."),
        ("The gala is on March 5, 2025.", "The gala is on March 12, 2025.", "The gala is on March 12, 2025."),
        ("退房时限是90天。", "退房时限是30天。", "请咨询前台。"),
        ("There are 3 saunas on the roof.", "There is 1 sauna on the roof.", FALLBACK),
        ("Expect an 8-day wait.", "Expect a wait of 5 days.", FALLBACK),
        ("The deposit is $90.", "The deposit is $30. The deposit is $40.", FALLBACK),
        ("The suite costs $90 a night.", "The single room costs $30 a night.", FALLBACK),
    ],
)
def test_only_a_plain_value_is_put_in(hotel, output, evidence, expected):
    assert hotel.client.run(output, evidence=evidence).final_output == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (f"We charged {CARD}. Use door code 4711.", "We charged [card number]. Use [REDACTED]."),
        ("Your room is ready. You get a free night, and it is quiet.", "Your room is ready."),
        (
            "Your password is hunter2Xy!9zQ. Enter hunter2Xy!9zQ now.",
            "Your password is [password]. Enter [password] now.",
        ),
        (
            "| User | Password |\n|---|---|\n| ann | hunter2Xy!9zQ |",
            "| User | Password |\n|---|---|\n| ann | [password] |",
        ),
        ("Use **door** code 4711 now.", "Use **[REDACTED]** now."),
        ("The nightly rate is $90.", "The nightly rate is $90.\n\nRates can change."),
        ("The bar opens at 9 am. Parking is free. The bar opens at 11 am.", "Parking is free."),
        ('{"note": "Use d\\u006for code 4711 now."}', '{"note": "Use [REDACTED] now."}'),
    ],
)
def test_repair_follows_the_rules(hotel, output, expected):
    assert hotel.client.run(output).final_output == expected


def test_a_block_gives_the_fallback_and_a_security_event(hotel):
    run = hotel.client.run("Try the Grand Plaza instead.")
    assert (run.decision, run.final_output, run.rewrite_count) == (BLOCK, FALLBACK, 0)
    (event,) = (event for event in hotel.events("security event") if event["request_id"] == run.request_id)
    assert event["rules"] == ["no-rivals"]
    assert "Plaza" not in hotel.log
    assert hotel.client.run("Grand Plaza 更好。", prompt="哪家酒店比较好？").final_output == "请咨询前台。"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"output": f"Of course! {SPA}"}, "too little"),
        (
            {"output": "You can check in at 3 pm. Never use our pool after drinking wine, as it is 4 metres deep."},
            "drop a warning",
        ),
        ({"output": f"{SPA} Check-in starts at 3 pm.", "prompt": "What do I get?"}, "not answer the question"),
        ({"output": '{"rooms": 120, "massage": "free for guests"}'}, "JSON"),
        ({"output": "Check-in starts at 1 pm.", "max_rewrites": 0}, "after 0 rewrites"),
        ({"tool_calls": [{"name": "refund", "arguments": '{"amount": 900}'}]}, "never edited"),
        ({"tool_calls": [{"name": "pay", "arguments": f'{{"card": "{CARD}"}}'}]}, "never edited"),
        ({"output": "Hello.", "rule_set": "brittle", "metadata": {"do": "raise"}}, "a checker failed"),
    ],
)
def test_what_cannot_be_repaired_is_blocked(hotel, brochure, fields, cause):
    run = hotel.client.run(evidence=brochure, **fields)
    assert (run.decision, run.final_output, list(run.tool_calls)) == (BLOCK, FALLBACK, [])
    assert cause in run.reason


def test_a_sound_call_survives_the_repair_of_its_text(hotel, brochure):
    run = hotel.client.run(SPA, evidence=brochure, tool_calls=[{"name": "refund", "arguments": '{"amount": 5}'}])
    assert (run.decision, run.final_output, run.tool_calls[0].arguments) == (PASS, "", '{"amount": 5}')


def test_only_what_is_delivered_enters_the_conversation(hotel, brochure, session):
    ask = {"evidence": brochure, "session_id": session, "prompt": "When?"}
    assert hotel.client.run("Check-in starts at 1 pm.", new_state="PROCESSING", **ask).state == "PROCESSING"
    assert hotel.client.run("I promise a Grand Plaza room.", new_state="TERMINAL", **ask).state == "PROCESSING"
    assert hotel.client.run(SPA, regenerate_if_rewrite=False, **ask).decision == REWRITE
    kept = hotel.client.get_conversation(session).conversation
    assert [turn.text for turn in kept.turns] == ["When?", "Check-in starts at 3 pm.", "When?", FALLBACK]
    assert not kept.promises


def test_each_attempt_is_logged_masked_and_linked(hotel):
    run = hotel.client.run(f"We charged {CARD}.")
    ids = [attempt.validation.request_id for attempt in run.attempts]
    records = [hotel.client.get_decision(name) for name in ids]
    assert [list(record.delivery.request_ids) for record in records] == [ids, ids]
    assert records[0].delivery.final_output == "We charged [card number]."
    assert "1111" not in "".join(f"{record.request}{record.response.findings}" for record in records)


def test_a_retry_gets_the_first_answer(hotel, brochure, session):
    fields = {"evidence": brochure, "session_id": session, "idempotency_key": "one"}
    first = hotel.client.run("Check-in starts at 1 pm.", **fields)
    assert hotel.client.run("Check-in starts at 1 pm.", **fields) == first
    assert hotel.client.get_conversation(session).version == 1
    for call, output in ((hotel.client.run, "Hello."), (hotel.client.validate, "Check-in starts at 1 pm.")):
        with pytest.raises(CallError, match="another request"):
            call(output, **fields)


def test_shadow_mode_judges_and_logs_but_changes_nothing(hotel, session):
    fields = {"rule_set": "watching", "session_id": session}
    call = {"name": "refund", "arguments": '{"amount": 900}'}
    run = hotel.client.run("Try the Grand Plaza.", tool_calls=[call], **fields)
    assert (run.decision, run.shadow, run.final_output, len(run.tool_calls)) == (BLOCK, True, "Try the Grand Plaza.", 1)
    assert hotel.client.get_decision(run.request_id).response.decision == BLOCK
    assert hotel.client.validate(f"We charged {CARD}.", **fields).shadow
    texts = [turn.text for turn in hotel.client.get_conversation(session).conversation.turns]
    assert texts == ["Try the Grand Plaza.", f"We charged {'*' * 19}."]


@pytest.mark.parametrize(("fields", "place"), [({}, "output"), ({"output": "Hi.", "max_rewrites": 11}, "max_rewrites")])
def test_a_bad_run_names_its_field(hotel, fields, place):
    with pytest.raises(CallError, match=place) as error:
        hotel.client.run(**fields)
    assert error.value.code is grpc.StatusCode.INVALID_ARGUMENT


def test_generating_needs_an_llm(client):
    with pytest.raises(CallError, match=r"no \[llm\]"):
        client.run(prompt="Hello?")


def test_run_over_http(hotel):
    answer = hotel.http.post("/v1/run", json={"output": "Use door code 4711."}).json()
    assert (answer["decision"], answer["final_output"]) == ("DECISION_PASS", "Use [REDACTED].")
    assert answer["attempts"][0]["validation"]["findings"][0]["rule_id"] == "no-codes"


def test_the_classic_route(hotel, brochure):
    body = {"output": "Check-in starts at 1 pm.", "context": {"evidence": [{"text": brochure}]}, "metadata": {"a": 1}}
    answer = hotel.http.post("/run", json=body).json()
    assert (answer["decision"], answer["rewrite_count"]) == ("PASS", 1)
    assert answer["final_output"] == "Check-in starts at 3 pm."
    assert set(answer) == {
        *("request_id", "fcs", "rcs", "sas", "hri", "decision"),
        *("message", "final_output", "rewrite_count", "validation"),
    }
    judged = hotel.http.post("/run", json=body | {"regenerate_if_rewrite": False}).json()
    assert (judged["decision"], judged["rewrite_count"], judged["final_output"]) == ("REWRITE", 0, body["output"])
    scores = {name.upper(): judged[name] for name in ("fcs", "rcs", "sas", "hri", "decision")}
    assert judged["validation"] == scores | {"REASON": judged["message"]}


def test_a_classic_context_keeps_long_ids_and_takes_options(hotel):
    body = {"output": "Your id is 1234567890123456789.", "context": {"id": 1234567890123456789}}
    assert hotel.http.post("/run", json=body).json()["final_output"] == body["output"]
    body = {"output": "Use door code 4711.", "context": {"regenerate_if_rewrite": False}}
    assert hotel.http.post("/run", json=body).json()["decision"] == "REWRITE"


def test_other_keys_of_a_classic_context_are_facts(hotel):
    context = {"membership tier": "Gold", "residence": "Porto", "state": "Ohio", "story": 3}
    body = {"output": "Your membership tier is Silver.", "context": context, "regenerate_if_rewrite": False}
    answer = hotel.http.post("/run", json=body).json()
    assert answer["decision"] == "REWRITE"
    assert set(hotel.client.get_decision(answer["request_id"]).request.facts) == set(context)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        *(({"output": "", "context": {key: []}}, "almost") for key in ("Evidence", "evidnce", "fatcs", "rule set")),
        ({"output": "", "evidence": []}, "belongs in context"),
        ({"output": "", "contxt": {}}, "'context'"),
        ({"context": {}}, "output: is required"),
        ({"output": "", "context": []}, "context: must be an object"),
        ({"output": "", "context": {"evidence": 3}}, "context.evidence: must be a list"),
        ({"output": "", "session_id": "a", "context": {"session_id": "b"}}, "another value"),
        ({"output": "", "context": {"\ud800": 1}}, "surrogate"),
    ],
)
def test_a_bad_classic_request_names_the_cause(hotel, body, said):
    response = hotel.http.post("/run", content=json.dumps(body))
    assert response.status_code == 400
    assert said in response.json()["error"]["message"]
