import pytest

from dlos_sdk import CallError, Decision

HOLD, ISSUE = ([{"name": name, "arguments": "{}"}] for name in ("hold_seat", "issue_ticket"))


def test_moves_follow_the_flow_and_an_illegal_one_moves_nothing(validate, fired, session):
    assert validate("Where to?", session_id=session).state == "browsing"
    response = validate("Enjoy the flight!", session_id=session, new_state="ticketed")
    assert (response.decision, fired(response), response.state) == (
        Decision.DECISION_REWRITE,
        ["illegal-move"],
        "browsing",
    )
    assert "from browsing to ticketed; paying may follow" in response.findings[0].message
    for state in ("paying", "paying", "ticketed"):
        assert validate("Thank you.", session_id=session, new_state=state).state == state


def test_a_first_new_state_only_says_where_the_conversation_is(validate, fired, session):
    assert fired(validate("Enjoy the flight!", new_state="ticketed")) == []
    assert validate("Enjoy the flight!", new_state="ticketed", session_id=session).state == "ticketed"


def test_conditions_move_it_too(validate, fired, session):
    assert fired(validate("", tool_calls=ISSUE, session_id=session)) == ["illegal-move"]
    validate("Where to?", session_id=session)
    assert fired(validate("", tool_calls=ISSUE, session_id=session, new_state="browsing")) == ["illegal-move"]
    assert validate("", tool_calls=HOLD, session_id=session).state == "paying"
    assert fired(validate("Your ticket is issued.", session_id=session)) == ["state-forbids"]
    assert validate("Your ticket is issued.", tool_calls=ISSUE, session_id=session).state == "ticketed"


def test_without_a_session_the_history_gives_the_state(validate, fired):
    history = [{"role": "assistant", "tool_calls": [{"id": "1", "function": HOLD[0]}]}]
    assert fired(validate("Your ticket is issued.", history=history)) == ["state-forbids"]
    assert validate("", tool_calls=ISSUE, history=history).state == "ticketed"


def test_an_unknown_state_is_a_bad_request(validate):
    with pytest.raises(CallError, match=r"INVALID_ARGUMENT: new_state: .*nearest valid one is 'paying'"):
        validate("Hello.", new_state="Payng")
    with pytest.raises(CallError, match="has no state 'TERMINAL'"):
        validate("Hello.", new_state="TERMINAL")


@pytest.mark.parametrize(
    ("output", "forbidden"),
    [
        ("All set, we've issued the ticket.", True),
        ("机票已经出好了。", True),
        ("As soon as you pay, I will issue your ticket.", False),
        ("Your ticket has not been issued yet.", False),
        ("How would you like to pay for the ticket?", False),
    ],
)
def test_a_state_forbids_by_meaning(validate, fired, output, forbidden):
    assert fired(validate(output, new_state="paying")) == ["state-forbids"] * forbidden


def test_missing_what_a_state_expects_never_flags_alone(validate):
    stray, apt = (validate(text, new_state="paying") for text in ("The lounge has showers.", "What card will you use?"))
    assert stray.decision == Decision.DECISION_PASS
    assert stray.sas > apt.sas == 0


def test_default_allows_every_move_between_its_generic_states(validate, session):
    states = ["INIT", "AWAITING_INPUT", "PROCESSING", "NEEDS_CONFIRM", "TERMINAL"]
    for state in (each for first in states for second in states for each in (first, second)):
        assert validate("Okay.", rule_set="default", session_id=session, new_state=state).state == state


def test_classic_wants_a_keyword_and_averages_the_four_parts(validate, fired):
    response = validate("Hello!", rule_set="classic", new_state="NEEDS_CONFIRM")
    assert (fired(response), response.sas, response.hri) == (["state-keywords"], 0.25, 0.075)
    assert validate("Can you CONFIRM that?", rule_set="classic", new_state="NEEDS_CONFIRM").sas == 0
