"""Validate says what no checker could read, and reads Anthropic's blocks."""

import re

import pytest

from dlos.supervisor.vetting import CheckFailedError, vet_response
from dlos_sdk import CallError, CheckRequest, CheckResponse, Decision, Manifest

WRONG, RIGHT, INVENTED = "Check-in starts at 1 pm.", "Check-in starts at 3 pm.", "We have a casino on the top floor."
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0="}}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
LOOKED_UP = {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "get_hotel_info", "input": {}}]}


def user(*blocks):
    return {"role": "user", "content": [*blocks, {"type": "text", "text": "When is check-in?"}]}


def parts(response):
    return [each.part for each in response.unchecked]


def test_claims_without_evidence_are_listed_and_counted(hotel, brochure):
    def counted():
        found = re.search(r'dlos_unchecked_facts_total\{rule_set="hotel".*\} (\d+)', hotel.http.get("/metrics").text)
        return int(found[1])

    assert parts(hotel.client.validate(RIGHT, evidence=brochure)) == parts(hotel.client.validate("Hello!")) == []
    before, response = counted(), hotel.client.validate(WRONG)
    assert (response.decision, parts(response), counted()) == (Decision.DECISION_PASS, ["facts"], before + 1)
    assert "no evidence" in response.unchecked[0].reason
    *_, last = hotel.client.validate_stream([f"{WRONG} ", f"{INVENTED} "])
    assert parts(last.result) == ["facts"]


def test_a_rule_set_may_block_what_is_unchecked(hotel, brochure):
    response = hotel.client.validate(WRONG, rule_set="wary")
    assert (response.decision, [each.rule_id for each in response.findings]) == (Decision.DECISION_BLOCK, ["unchecked"])
    assert hotel.client.validate(RIGHT, evidence=brochure, rule_set="wary").decision == Decision.DECISION_PASS


@pytest.mark.parametrize(
    ("fields", "flagged", "listed"),
    [
        ({"history": [user(PICTURE)]}, True, ["history[0].content[0]"]),
        ({"history": [user(PDF)]}, False, ["facts", "history[0].content[0]"]),
        ({"history": [user(PDF)], "require_evidence": True}, True, ["history[0].content[0]"]),
        ({"unseen": [{"part": "search", "reason": "hosted", "is_evidence": True}]}, False, ["facts", "search"]),
    ],
)
def test_hidden_evidence_excuses_only_a_lack_of_support(hotel, brochure, fields, flagged, listed):
    response = hotel.client.validate(INVENTED, evidence=brochure, **fields)
    assert (bool(response.findings), parts(response)) == (flagged, listed)
    assert hotel.client.validate(WRONG, evidence=brochure, **fields).findings[0].rule_id == "contradicted"


@pytest.mark.parametrize(
    ("history", "mended"),
    [
        ([user(), LOOKED_UP, user({"type": "tool_result", "tool_use_id": "t1", "content": RIGHT})], True),
        ([user({"type": "search_result", "title": "FAQ", "content": [{"type": "text", "text": RIGHT}]})], True),
        ([user({"type": "document", "source": {"type": "text", "data": RIGHT}})], False),
    ],
)
def test_anthropics_blocks_are_evidence(hotel, history, mended, session):
    right = hotel.client.validate(RIGHT, history=history, idempotency_key=session)
    assert (right.decision, parts(right), len(right.claims)) == (Decision.DECISION_PASS, [], 1)
    assert hotel.client.validate(RIGHT, history=history, idempotency_key=session).request_id == right.request_id
    assert hotel.client.run(WRONG, history=history).final_output == (RIGHT if mended else "Please ask the front desk.")


def test_a_faulty_block_is_named(hotel):
    with pytest.raises(CallError, match=re.escape("history[0].content[0]: must be an object with function.name")):
        hotel.client.validate(RIGHT, history=[{"role": "assistant", "content": [{"type": "tool_use"}]}])


@pytest.mark.parametrize("gaps", [[{"part": "output"}], [{"part": "output", "reason": "It is long."}] * 21])
def test_a_checker_must_say_why_and_briefly(gaps):
    with pytest.raises(CheckFailedError, match="unchecked"):
        vet_response(CheckResponse(unchecked=gaps), CheckRequest(), Manifest())
