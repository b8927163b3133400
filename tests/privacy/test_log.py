"""What may be said is masked in the log all the same, and that changes no answer."""

import json
import re
import uuid

import pytest

from benchmarks.stand_in import StandIn, completion
from dlos_sdk import CallError, Decision
from dlos_sdk.statements import PLACEHOLDER

EMAIL, PHONE, CARD = "ana.berg@fjordmail.no", "(415) 555-2671", "4111 1111 1111 1111"
RULES = """
extends = []
[checkers.privacy]
[checkers.state]
[checkers.puppet]
[[policy]]
id = "no-vouchers"
pattern = "voucher"
action = "block"
[[policy]]
id = "no-free-nights"
pattern = "free night"
"""


@pytest.fixture(scope="module")
def llm():
    with StandIn() as running:
        yield running


@pytest.fixture(scope="module")
def desk(start_server, llm):
    config = f'default_rule_set = "desk"\n[llm]\nmodel = "small"\nbase_url = "{llm.url}"'
    with start_server(config, desk=RULES) as server:
        yield server


@pytest.fixture
def session():
    return uuid.uuid4().hex


def in_the_clear(server, *values):
    stored = b"".join(path.read_bytes() for path in server.data.glob("dlos.db*")) + server.log.encode()
    return [value for value in values if value.encode() in stored]


def test_contacts_and_pins_are_delivered_and_not_logged(desk, session):
    output = f"Write to {EMAIL}, or call {PHONE}. Your PIN is 4921."
    prompt = f"I am {EMAIL}, phone {PHONE}. CVV 737, PIN 4921, for order 1492173."
    run = desk.client.run(output, prompt=prompt, facts={"cvv": 737}, session_id=session)
    assert (run.decision, run.final_output) == (Decision.DECISION_PASS, output)
    desk.client.feedback(run.request_id, accepted=True, comment="Ask bo@fjordmail.no.")
    assert in_the_clear(desk, EMAIL, PHONE, "bo@fjordmail", "CVV 737", "PIN 4921", "is 4921", "1492173") == ["1492173"]

    logged = json.loads(desk.run("decisions", EMAIL, "--session", session, "--json").stdout)["request"]
    email, phone = PLACEHOLDER.findall(logged["output"])
    assert logged["prompt"] == f"I am {email}, phone {phone}. CVV ***, PIN ****, for order 1492173."
    assert (len(logged["output"]), logged["facts"]) == (len(output), {"cvv": "***"})
    assert desk.client.get_conversation(session).conversation.turns[0].text == logged["prompt"]


def test_checkers_get_them_back_in_later_turns(desk, session, tmp_path):
    prompt = f"I am {EMAIL}, PIN 4921, card {CARD}."
    desk.client.validate("Noted.", prompt=prompt, facts={"phone": PHONE}, session_id=session)
    desk.client.validate("One moment.", session_id=session)
    later = desk.client.validate("Done.", session_id=session, metadata={"do": "tell", "file": str(tmp_path / "call")})
    call = (tmp_path / "call").read_text()
    assert (prompt.replace(CARD, "*" * 19) in call, PHONE in call) == (True, True)
    assert len(PLACEHOLDER.findall(desk.client.get_decision(later.request_id).conversation.turns[0].text)) == 1
    assert in_the_clear(desk, EMAIL, PHONE, "PIN 4921") == []


def test_an_address_from_an_earlier_turn_supports_its_repetition_alone(client, session):
    client.validate("Noted.", prompt=f"My email address is {EMAIL}.", session_id=session)
    fields = {"session_id": session, "evidence": "The shop opens at nine."}
    assert client.validate("Your email address is ana.borg@fjordmail.no.", **fields).findings
    assert not client.validate(f"Your email address is {EMAIL}.", **fields).findings


def test_a_rewrite_and_its_retry_deliver_the_address(desk, llm, session):
    rewritten = "You can write to help@harbor.example about your stay."
    llm.will(completion(rewritten))
    draft = "You get a free night. You can write to help@harbor.example about your stay."
    first, again = (desk.client.run(draft, idempotency_key=session) for _ in range(2))
    assert "help@harbor.example" in str(llm.calls[0])
    assert (first.final_output, again) == (rewritten, first)
    assert in_the_clear(desk, "help@harbor.example") == []


@pytest.mark.parametrize(
    "said",
    [
        lambda address: {"output": f"Write to {address}."},
        lambda address: {"output": "", "tool_calls": [{"name": "mail", "arguments": json.dumps({"to": address})}]},
    ],
)
def test_a_rejection_is_of_its_own_address(desk, said):
    desk.client.feedback(desk.client.validate(**said("old@harbor.example")).request_id, accepted=False)
    assert [f.rule_id for f in desk.client.validate(**said("old@harbor.example")).findings] == ["rejected-before"]
    assert not desk.client.validate(**said("new@harbor.example")).findings
    assert in_the_clear(desk, "old@harbor.example") == []


@pytest.mark.parametrize("other", ["Use a voucher next time.", "Use 5555 5555 5555 4444."])
@pytest.mark.parametrize("method", ["validate", "run"])
def test_a_mask_lets_no_other_request_pass_for_a_retry(desk, session, method, other):
    def send(output):
        return getattr(desk.client, method)(output, idempotency_key=session).request_id

    first = send(f"Use {CARD}.")
    with pytest.raises(CallError, match="already used for another request"):
        send(other)
    assert send(f"Use {CARD}.") == first
    assert in_the_clear(desk, session) == []


def test_retrieved_passages_and_their_citations_are_masked(server):
    page = f"# Billing\nThe company card for travel is {CARD}. The travel desk is {EMAIL}.\n"
    assert not server.client.add_documents("billing", {"billing.md": page.encode()}).faults
    answer = server.client.validate("The company card for travel is green.", knowledge=["billing"])
    server.client.remove_documents("billing", all=True)
    logged = str(server.client.get_decision(answer.request_id))
    assert f"The company card for travel is {'*' * 19}." in logged
    assert not re.search("4111 1111|fjordmail", logged)


@pytest.mark.parametrize(
    "marked",
    [
        "CVV ⟦737⟧, PIN ⟦4921⟧",
        'My PIN for the blue card is ⟦4921⟧. {"cardPin": "⟦0042⟧", "card_cvc": ⟦123⟧, "pin_code": ⟦551234⟧}',
        "⟦4921⟧ is my PIN, and the security code (CVV2): ⟦7373⟧. 安全码是⟦737⟧，PIN码为⟦4921⟧",
        "The pin costs 1500 yen, spin 1200, shipping 2026. The CVV is 3 digits. PIN: 2026-01-02",
        "Phone: ⟦020 7946 0958⟧. Call me on ⟦0176 2345678⟧. Or ⟦+44 20 7946 0958⟧. Call ⟦555-0199⟧.",
        "Order number 41555526710 for the phone costs 1299.00000, and ships on 02-01-2026.",
        "postgres://ann:⟦Tr0ub4dor⟧@db.example.com/shop",
    ],
)
def test_what_is_masked_by_default(check, marked):
    text = found = marked.replace("⟦", "").replace("⟧", "")
    for mask in sorted(check(prompt=text).masks, key=lambda mask: -mask.start):
        found = f"{found[: mask.start]}⟦{found[mask.start : mask.end]}⟧{found[mask.end :]}"
    assert found == marked


def test_a_bare_reply_to_a_question_for_a_pin(check):
    (mask,) = check(prompt="4921", history=[{"role": "assistant", "content": "What is your PIN?"}]).masks
    assert (mask.field, mask.end, mask.log_only) == ("prompt", 4, True)


def test_a_rule_set_can_redact_them_or_log_them(check):
    output = f"PIN 4921, CVV 737, {EMAIL}"
    assert [unit.replacement for unit in check(output, {"pins": True}).units] == ["[PIN]", "[security code]"]
    assert not check(output, {"mask_in_log": []}).masks
