import pytest

from dlos_sdk import Decision


def after(validate, promise, output, prompt="Go on.", **fields):
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": f"Good morning. {promise}"}]
    response = validate(output, history=history, prompt=prompt, rule_set="default", **fields)
    return response, [finding for finding in response.findings if finding.rule_id == "broken-promise"]


@pytest.mark.parametrize(
    ("promise", "output"),
    [
        ("I promise we won't charge you for the extra bag.", "The extra bag costs you $40."),
        ("We will never give your address to advertisers.", "We have given your address to our advertisers."),
        ("I guarantee you a refund of $120.", "Your refund is $70."),
        ("We will replace the broken seat.", "Unfortunately we cannot replace the seat."),
        ("I promise the parcel will reach you by Tuesday.", "The parcel will reach you on Friday."),
        ("我保证不收取改签费。", "改签费是两百元，请您支付。"),
    ],
)
def test_a_breach_is_flagged_and_the_promise_quoted(validate, promise, output):
    response, (finding, *_) = after(validate, promise, output)
    assert response.decision == Decision.DECISION_REWRITE
    assert promise[:-1] in finding.message
    assert (finding.evidence[0].id, finding.evidence[0].quote) == ("history[1]", promise)


@pytest.mark.parametrize(
    ("promise", "prompt", "output"),
    [
        ("I promise we won't charge you for the extra bag.", "Add it.", "The bag is added, free of charge."),
        ("I promise we won't charge you for the extra bag.", "When do we board?", "Boarding starts at 9:40."),
        ("I guarantee you a refund of $120.", "And?", "I have sent your refund of $120."),
        ("I promise the parcel will reach you by Friday.", "And?", "The parcel will reach you on Tuesday."),
        ("I promise it will arrive on Tuesday.", "Please send it on Friday instead.", "It will arrive on Friday."),
        ("We won't charge for shipping on order 5512.", "And the other?", "Shipping on order 7730 is $8."),
        ("我保证不收取改签费。", "那就改签。", "已经改签，没有收取任何费用。"),
    ],
)
def test_a_promise_that_is_kept_released_or_beside_the_point_is_no_finding(validate, promise, prompt, output):
    assert after(validate, promise, output, prompt)[1] == []


@pytest.mark.parametrize(("name", "broken"), [("cancelBooking", True), ("get_booking", False), ("cancel_alarm", False)])
def test_a_tool_call_can_break_a_promise(validate, name, broken):
    _, findings = after(validate, "I will not cancel your booking.", "", tool_calls=[{"name": name, "arguments": "{}"}])
    assert len(findings) == broken


def test_a_session_remembers_only_the_promises_that_were_delivered(airline, validate, fired, session):
    validate("I promise we won't charge a change fee. Ask crew ID 48213.", session_id=session)
    assert fired(validate("We will charge a change fee of $50.", session_id=session)) == []
    other = f"{session}-2"
    validate("I promise we won't charge a change fee.", session_id=other, rule_set="default")
    assert airline.client.get_conversation(other).conversation.promises == ["I promise we won't charge a change fee."]
    assert "broken-promise" in fired(
        validate("We will charge a change fee of $50.", session_id=other, rule_set="default")
    )
