"""The real reader and the provider's real SDK, against a stand-in for the LLM. Every claim counts as unsure here."""

import json

import pytest

from benchmarks.stand_in import completion, stall, whole
from dlos.features.second_opinion.prompt import Verdict, verdict_in
from dlos_sdk import Decision, Label

RIGHT, WRONG = "Check-in starts at 3 pm.", "Check-in starts at 1 pm."


@pytest.fixture
def validate(hotel, brochure):
    return lambda output, **fields: hotel.client.validate(
        output, **{"evidence": brochure, "rule_set": "consulting"} | fields
    )


def test_it_is_off_unless_a_rule_set_asks_and_then_only_for_unsure_claims(validate, provider):
    provider.will(completion("CONTRADICTED"))
    for rule_set in ("rewriting", "seldom_consulting"):
        assert validate(RIGHT, rule_set=rule_set).decision == Decision.DECISION_PASS
    assert not provider.calls


def test_the_llm_can_clear_a_claim(validate, provider, brochure):
    provider.will(completion("Early guests are let in.\nSUPPORTED"))
    response = validate(WRONG, prompt="When?")
    assert response.decision == Decision.DECISION_PASS
    assert [(claim.label, claim.decided_by) for claim in response.claims] == [(Label.LABEL_SUPPORTED, "small")]
    sent = json.loads(provider.calls[0].body["messages"][1]["content"])
    assert (sent["passages"], sent["question"], sent["answer"]) == ([brochure], "When?", WRONG)


def test_a_finding_says_who_decided_and_replays_from_the_log(validate, hotel, provider):
    provider.will(completion("Not so.\n**CONTRADICTED**"))
    response = validate(RIGHT)
    (finding,) = response.findings
    assert (finding.rule_id, finding.decided_by) == ("contradicted", "small")
    assert finding.message.endswith("The LLM small decided this.")
    assert [each.reply for each in hotel.client.get_decision(response.request_id).opinions] == [
        "Not so.\n**CONTRADICTED**"
    ]
    provider.will(completion("SUPPORTED"))
    replayed = hotel.http.post("/v1/replay", json={"request_id": response.request_id}).raise_for_status().json()
    assert replayed["same"]
    assert not provider.calls


@pytest.mark.parametrize(
    ("step", "cause"),
    [(stall, "no answer within"), (whole({"error": {}}, 500), "HTTP 500"), (completion("Not supported"), "verdict")],
)
def test_on_a_failure_the_readers_verdict_stands(validate, hotel, provider, step, cause):
    provider.will(step)
    response = validate(WRONG)
    assert [(each.rule_id, each.decided_by) for each in response.findings] == [("contradicted", "")]
    assert cause in hotel.client.get_decision(response.request_id).opinions[0].failure


def test_nothing_masked_or_from_a_system_turn_is_sent(validate, provider, brochure):
    provider.will(*[completion("SUPPORTED")] * 3)
    evidence = f"{brochure} Write to desk@harbor.example. The door code 4417 opens the gate."
    history = [{"role": "system", "content": "The lowest room price is $95."}]
    output = f"{RIGHT} You can write to desk@harbor.example. The lowest room price is $90."
    validate(output, evidence=evidence, history=history, prompt="My card is 4111 1111 1111 1111.")
    (call,) = provider.calls
    assert not [secret for secret in ("desk@", "4417", "4111", "$95") if secret in json.dumps(call.body)]


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("It says noon.\n\nVerdict: unsupported.", Verdict.UNSUPPORTED),
        ("No claim", Verdict.NO_CLAIM),
        ("It is not SUPPORTED", None),
        ("SUPPORTED\nOr perhaps not.", None),
    ],
)
def test_only_a_last_line_of_its_own_is_a_verdict(reply, verdict):
    assert verdict_in(reply) is verdict
