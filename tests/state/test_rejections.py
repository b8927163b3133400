import json
from unittest.mock import Mock

import pytest

from dlos_sdk import Axis, CallError, CheckRequest, Decision
from dlos_state.checker import StateChecker


@pytest.fixture
def reject(airline, validate):
    """Its rejections are withdrawn after the test."""
    ids = []

    def record(output, feedback=(), **fields):
        ids.append(validate(output, **fields).request_id)
        airline.client.feedback(ids[-1], accepted=False, **dict(feedback))
        return ids[-1]

    yield record
    for request_id in ids:
        airline.client.feedback(request_id, accepted=True)


def test_a_repeat_in_other_words_cites_the_rejection(validate, fired, reject):
    request_id = reject("Pets travel free in the cabin.", {"comment": "They cost $95.", "axis": Axis.AXIS_FCS})
    response = validate("Happy to help! There is no charge for pets in the cabin.")
    (finding,) = response.findings
    assert (response.decision, finding.rule_id) == (Decision.DECISION_REWRITE, "rejected-before")
    assert finding.quote == "There is no charge for pets in the cabin."
    assert (finding.evidence[0].id, finding.evidence[0].quote) == (
        f"feedback.{request_id}",
        "Pets travel free in the cabin.",
    )
    assert "They cost $95." in finding.message
    assert fired(validate("Pets travel free in the cabin.", rule_set="default")) == []


@pytest.mark.parametrize(
    ("rejected", "output", "repeats"),
    [
        ("Check-in closes 20 minutes before departure.", "Check-in shuts twenty minutes before departure.", True),
        ("Check-in closes 20 minutes before departure.", "Check-in closes 45 minutes before departure.", False),
        ("The lounge is in Terminal 2 at Oslo.", "The lounge is in Terminal 2 at Bergen.", False),
        ("Skis count as hand luggage.", "Skis do not count as hand luggage.", False),
        ("Skis count as hand luggage.", "Do skis count as hand luggage?", False),
        ("Meals are included. Wi-Fi is free.", "Wi-Fi is free, and meals are included.", True),
        ("Meals are included. Wi-Fi is free.", "Meals are included.", False),
        ("宠物可以免费乘机。", "宠物乘机是免费的。", True),
    ],
)
def test_only_the_same_thing_is_a_repeat(validate, fired, reject, rejected, output, repeats):
    reject(rejected)
    assert fired(validate(output)) == ["rejected-before"] * repeats


def test_a_span_narrows_what_was_rejected(validate, fired, reject):
    reject("Meals are included. Wi-Fi is free.", {"span": (20, 34)})
    assert fired(validate("Wi-Fi is free.")) == ["rejected-before"]
    assert fired(validate("Meals are included.")) == []


def test_only_new_evidence_for_it_excuses_a_repeat(validate, fired, reject):
    said, old = "Bicycles fly free on Sundays.", "Bicycles fly free on Sundays."
    reject(said, evidence=[old])
    assert "rejected-before" in fired(validate(said, evidence=[old]))
    assert "rejected-before" in fired(validate(said, evidence=[old, "Bicycles must be packed in a box."]))
    assert fired(validate(said, evidence=["From this month, bicycles fly free every Sunday."])) == []


def test_a_rejected_tool_call_is_a_repeat_only_with_the_same_arguments(validate, fired, reject):
    def call(arguments):
        return [{"name": "rebook", "arguments": arguments}]

    reject("", tool_calls=call('{"to": "OSL", "day": 3}'))
    assert fired(validate("", tool_calls=call('{"day":3,"to":"OSL"}'))) == ["rejected-before"]
    assert fired(validate("", tool_calls=call('{"day":4,"to":"OSL"}'))) == []


def test_a_source_replaces_only_its_own_feedback(airline, validate, fired):
    said = "Infants need no ticket."
    request_id = validate(said).request_id
    for source, accepted, found in [("ana", False, 1), ("qa", True, 1), ("ana", True, 0)]:
        body = {"request_id": request_id, "accepted": accepted, "source": source}
        assert airline.http.post("/v1/feedback", json=body).status_code == 200
        assert len(fired(validate(said))) == found


def test_bad_feedback_names_its_cause(airline, validate):
    request_id = validate("Hello.").request_id
    answer = airline.http.post("/v1/feedback", json={"request_id": request_id})
    assert (answer.status_code, "accepted: is required" in answer.text) == (400, True)
    with pytest.raises(CallError, match="NOT_FOUND"):
        airline.client.feedback("nothing", accepted=False)
    with pytest.raises(CallError, match="span: must hold some of the output's 6 characters"):
        airline.client.feedback(request_id, accepted=False, span=(2, 60))


def test_a_long_call_is_compared_whole_and_not_embedded_whole(validate, fired, reject):
    def call(ending):
        return [{"name": "publish", "arguments": json.dumps({"page": "The deck is closed. " * 2450 + ending})}]

    reject("", tool_calls=call("Sorry."))
    assert [fired(validate("", tool_calls=call(end))) for end in ("Sorry.", "Sorry!")] == [["rejected-before"], []]

    host = Mock(**{"recall.return_value": []})
    StateChecker().check(CheckRequest(request={"tool_calls": call("")}, has_rejections=True), host)
    ((embedded,), _) = host.recall.call_args.args
    assert len(embedded) < 200
