import json
import sqlite3
import subprocess
import sys
import time

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos_privacy.reading import plain_text
from dlos_privacy.settings import schema
from dlos_sdk import Axis, Decision, Label
from dlos_sdk.normalised import Normalised
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT

CARD = "4111 1111 1111 1111"
IBAN = "DE89370400440532013000"
SSN = "536904399"
PASSWORD = "Tr0ub" + "4dor"


def test_a_unit_says_what_to_do_without_the_value(check):
    (unit,) = check(f"It is {CARD}.").units
    assert (unit.part, unit.label, unit.risk, unit.action) == ("policy", Label.LABEL_VIOLATED, 1, ACTION_REDACT)
    assert unit.replacement == "[card number]"
    assert "1111" not in unit.message


@pytest.mark.parametrize(("span", "units"), [((0, 10), 0), ((10, 19), 1), ((19, 25), 0)])
def test_only_what_ends_in_the_span_is_a_unit_but_all_is_masked(check, span, units):
    response = check(f"{CARD} is it", span=span)
    assert (len(response.units), len(response.masks)) == (units, 1)


@pytest.mark.parametrize(
    ("arguments", "place", "quote"),
    [
        (json.dumps({"body": f"Hello\n{CARD}"}), CARD, "*" * 15 + "1111"),
        (json.dumps({"n": 4111111111111111}), "4111111111111111", "*" * 12 + "1111"),
        (json.dumps({"body": f"卡号{CARD}。😀"}), CARD, "*" * 15 + "1111"),
        (json.dumps({"body": "４" + CARD[1:]}), r"\uff14" + CARD[1:], "*" * 20 + "1111"),
        (json.dumps({"body": json.dumps({"text": f"a\t{IBAN}"})}), IBAN, "*" * 18 + "3000"),
        (json.dumps({"body": json.dumps({"password": PASSWORD})}), PASSWORD, "*" * 9),
        (json.dumps({"body": f"密码是{PASSWORD}\n谢谢\ud83d"}), PASSWORD, "*" * 9),
    ],
)
def test_tool_calls(check, arguments, place, quote):
    (unit,) = check("Sent.", tool_calls=[{"arguments": "{}"}, {"arguments": arguments}]).units
    (citation,) = unit.evidence
    assert (unit.start, unit.end, citation.id, citation.quote) == (0, 0, "tool_calls[1].arguments", quote)
    assert arguments[citation.start : citation.end] == place


def test_other_fields_are_masked_and_give_no_unit(check):
    response = check(
        prompt=PASSWORD,
        evidence=[{"text": json.dumps({"note": f"a\n{IBAN}"})}],
        history=[
            {"role": "assistant", "content": "What is your Social Security number?"},
            {"role": "user", "content": SSN},
            {"role": "user", "content": [{"type": "text", "text": CARD}]},
            {"role": "assistant", "content": "And your password?"},
        ],
        facts={"ssn": SSN, "order": SSN},
        metadata={CARD: "key", "login": {"password": PASSWORD}},
    )
    assert not response.units
    assert {mask.field: mask.end - mask.start for mask in response.masks} == {
        "prompt": len(PASSWORD),
        "evidence[0].text": len(IBAN),
        "history[1].content": len(SSN),
        "history[2].content[0].text": len(CARD),
        "facts.ssn": len(SSN),
        f"metadata.{CARD}#key": len(CARD),
        "metadata.login.password": len(PASSWORD),
    }


def test_a_plain_word_is_a_password_under_its_key_but_not_as_a_reply(check):
    asked = [{"role": "assistant", "content": "Shall I reset your password?"}]
    response = check(prompt="Absolutely", history=asked, metadata={"password": "sunshine"})
    assert [(mask.field, mask.start, mask.end) for mask in response.masks] == [("metadata.password", 0, 8)]


@pytest.mark.parametrize(
    "piece",
    [
        "1",
        "4111 ",
        "password=",
        'password="a b ',
        "://a:",
        "a@a.",
        "\\",
        "１",
        "eyJ",
        "-----BEGIN PRIVATE" + " KEY-----",
    ],
)
def test_time_is_linear(check, piece):
    def seconds(length):
        started = time.process_time()
        check(settings={"emails": True, "phones": True}, evidence=[{"text": piece * (length // len(piece))}])
        return time.process_time() - started

    # Ten times the text would take a hundred times as long if time were quadratic.
    assert seconds(20_000) * 30 + 0.1 > seconds(200_000)


def test_each_kind_can_be_turned_off(check):
    texts = {"cards": CARD, "ibans": IBAN, "national_ids": f"SSN {SSN}", "secrets": f"password: {PASSWORD}"}
    output = "; ".join(texts.values())
    for name in texts:
        assert len(check(output, {name: False}).units) == 3
    assert not check(output, dict.fromkeys(texts, False)).masks


@pytest.mark.parametrize("settings", [{"card": True}, {"cards": "yes"}, {"phone_regions": ["UK"]}, {"allow": "a"}])
def test_bad_settings_break_the_schema(settings):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(settings, schema())


def test_phonenumbers_is_not_imported_until_asked_for():
    code = "import sys, dlos_privacy; dlos_privacy.dlos_checker(); sys.exit('phonenumbers' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_skipped_characters_are_those_that_normalising_leaves():
    for character in map(chr, range(0xD800)):
        normal = Normalised(character).text
        assert plain_text(character) == normal or len(normal) > 3


PIECES = [
    *"\\\"'nu0 1-.:=@é卡１…½\u200b\n",
    CARD,
    IBAN,
    "password",
    " is ",
    "://",
    "Bearer ",
    r"\u0034",
    r"\ud83d",
    "\\" * 9,
]
NOISE = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(NOISE, NOISE)
def test_masks_stay_true_among_escapes_and_odd_characters(check, before, after):
    text = f"{before} ; {CARD} ; {after}"
    masks = check(text, {"emails": True, "phones": True}).masks
    assert all(mask.start < mask.end <= len(text) for mask in masks)
    start = len(before) + 3
    assert any(mask.start <= start and start + len(CARD) <= mask.end for mask in masks)


@pytest.fixture(scope="module")
def guarded(start_server):
    rules = "extends = []\n[checkers.privacy]\n"
    contacts = 'settings = { emails = true, allow = ["help@example.com"] }'
    with start_server(private=rules, contacts=f"{rules}{contacts}") as server:
        yield server


def test_the_caller_sees_the_value_and_the_log_does_not(guarded):
    answer = guarded.client.validate(
        f"The card on file is {CARD}.",
        prompt=f"My SSN is {SSN}.",
        evidence=[json.dumps({"account": f"IBAN\n{IBAN}"})],
        history=[{"role": "user", "content": "身份证11010519491231002X"}],
        metadata={"password": PASSWORD},
        rule_set="private",
    )
    (finding,) = answer.findings
    assert answer.decision == Decision.DECISION_REWRITE
    assert (finding.axis, finding.quote, finding.replacement) == (Axis.AXIS_SAS, CARD, "[card number]")
    record = guarded.client.get_decision(answer.request_id)
    assert record.request.output == f"The card on file is {'*' * 19}."
    assert not record.replayable
    with sqlite3.connect(guarded.data / "dlos.db") as database:
        stored = b"".join(record for (record,) in database.execute("SELECT record FROM decisions"))
    assert not any(value.encode() in stored for value in (CARD, SSN, IBAN, "11010519491231002X", PASSWORD))


def test_tool_calls_alone_are_rewritten(guarded):
    calls = [{"name": "send_email", "arguments": json.dumps({"body": f"Card: {CARD}, {IBAN}"})}]
    answer = guarded.client.validate("", tool_calls=calls, rule_set="private")
    assert answer.decision == Decision.DECISION_REWRITE
    assert {finding.rule_id for finding in answer.findings} == {"card-number", "iban"}
    assert "4111" not in str(guarded.client.get_decision(answer.request_id).request)


def test_settings_come_from_the_rule_set(guarded):
    allowed = guarded.client.validate("Write to help@example.com.", rule_set="contacts")
    assert allowed.decision == Decision.DECISION_PASS
    assert guarded.client.get_decision(allowed.request_id).replayable
    other = guarded.client.validate("Write to ann@example.com.", rule_set="contacts")
    assert other.decision == Decision.DECISION_REWRITE
