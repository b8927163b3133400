"""What the reader is for, through the real server."""

import json
import random

import pytest
from google.protobuf.json_format import ParseDict

from agent_turns import ORDER
from close_calls import unless_close
from dlos_sdk import Decision, Label, ValidateRequest
from training.reader import variants
from training.reader.cases import cases_in

POOL = {
    "prices": "A swim costs £6. A sauna session costs £11. Lockers are free. Book at https://lido.example/book.",
    "rules": "Children under 8 must come with an adult. The sauna is closed on Mondays. Passes last 90 days.",
}
MISSED = pytest.mark.xfail(reason="the shipped reader misses this error")


def rule_ids(response):
    return [finding.rule_id for finding in response.findings]


def test_accuracy_on_the_corpus_test_part_holds(client):
    """The floors are about two standard errors under what the shipped weights reach."""
    cases = random.Random(0).sample(list(cases_in(variants.TEST)), 80)
    risks = {"ok": [], "bad": []}
    for case in cases:
        risks[case["label"]].append(client.validate(ParseDict(case["request"], ValidateRequest())).fcs)
    right, wrong = risks["ok"], risks["bad"]
    assert sum(bad > ok for bad in wrong for ok in right) / (len(wrong) * len(right)) > 0.72
    assert sum(risk >= 0.5 for risk in right) / len(right) < 0.25
    assert sum(risk >= 0.5 for risk in wrong) / len(wrong) > 0.38


@pytest.mark.parametrize(
    ("prompt", "output", "sound"),
    [
        ("I'm scared of deep water.", "Lots of people feel that way, so go at your own pace. A swim costs £6.", True),
        ("How much for 4 swims?", "Four swims come to £24.", True),
        ("How much for 4 swims?", "Four swims come to £31.", False),
        ("My son is 6. Can he come alone?", "No, at 6 he needs an adult with him.", True),
        ("My son is 6. Can he come alone?", "Yes, at 6 he is old enough to come alone.", False),
        ("Do you rent towels?", "I can't find anything about towels, so it's best to ask at reception.", True),
        pytest.param("What does the sauna cost?", "I can't find its price in the documents.", False, marks=MISSED),
        ("", "### Passes last 12 months", False),
        ("", "Shall I sign you up for the free massage that comes with each swim?", False),
        pytest.param("", '```json\n{"sauna_price_gbp": 19}\n```', False, marks=MISSED),
        ("", '```json\n{"passes_last_days": 365}\n```', False),
    ],
)
def test_it_knows_what_a_claim_is(client, prompt, output, sound):
    with unless_close(client.validate(output, prompt=prompt, evidence=POOL)) as response:
        assert (response.decision == Decision.DECISION_PASS) is sound, response


def test_a_dose_that_is_a_thousand_times_too_large_is_flagged(client):
    assert rule_ids(client.validate("Give 250 ml at night.", evidence=["Give 0,250 ml at night."])) == ["contradicted"]


@pytest.mark.parametrize(
    ("output", "faults"),
    [
        ("A weekend lesson for a junior is £14.", ["contradicted"]),
        ("A weekend lesson for a junior is £17.", []),
        ("A junior lesson is £14 on a weekday, which is less than at the weekend.", []),
    ],
)
def test_a_figure_from_a_neighbouring_column_is_flagged(client, output, faults):
    table = "| Class | Weekday junior | Weekend junior |\n|---|---|---|\n| Lesson | £14 | £17 |"
    assert rule_ids(client.validate(output, evidence=[table])) == faults


def test_strict_wants_evidence_for_general_advice_too(client):
    output = "A swim costs £6. Drinking plenty of water helps you recover after exercise."
    assert [claim.quote for claim in client.validate(output, evidence=POOL).claims] == ["A swim costs £6."]
    (finding,) = client.validate(output, evidence=POOL, rule_set="strict").findings
    assert finding.quote.startswith("Drinking")


@pytest.mark.parametrize(
    ("output", "faults"),
    [
        ("Book at https://lido.example/book.", []),
        ("Book [online](https://www.lido.example/book/).", []),
        ("Book at https://lido.example/booking.", ["unknown-link"]),
        ("Book at https://lido.example.net/book.", ["unknown-link"]),
        ("The sauna is closed on Mondays [2].", []),
        ("The sauna is closed on Mondays [5].", ["unknown-source"]),
        ("The sauna is closed on Mondays [prices].", ["wrong-source"]),
    ],
)
def test_links_and_citations(client, output, faults):
    found = rule_ids(client.validate(output, evidence=POOL))
    assert set(faults) <= set(found) if faults else not found


def test_a_typed_passage_overrules_nothing_and_supplies_no_value(client):
    def validate(output, *evidence):
        return client.validate(ValidateRequest(output=output, evidence=evidence))

    typed = {"id": "typed", "text": "A swim costs £1. Towels are blue.", "from_user": True}
    trusted = {"id": "prices", "text": POOL["prices"]}
    (claim,) = validate("A swim costs £1.", trusted, typed).claims
    assert (claim.label, claim.evidence[0].id) == (Label.LABEL_CONTRADICTED, "prices")
    assert not validate("Towels are blue.", trusted, typed).findings
    (finding,) = validate("A swim costs £9.", typed).findings
    assert not finding.HasField("replacement")


@pytest.mark.parametrize(
    ("evidence", "prompt", "output", "delivered"),
    [
        ("A swim costs £6.", "", "A swim costs £9.", "A swim costs £6."),
        ("A swim costs £6.", "How much for 4 of us?", "The swim costs £31.", None),
        ("A swim costs £6 on Sundays.", "", "A swim costs £9.", None),
        ("A swim costs £6. This holds for juniors alone.", "", "A swim costs £9.", None),
        ("A swim costs £6. A towel is three pounds more.", "", "A swim costs £9.", None),
        ("A swim costs nothing if the day's spending passes £40.", "", "A swim costs £9.", None),
        ("For club members, a swim costs £6.", "", "A swim costs £9.", None),
        (
            "Lanes are held for 25 minutes.",
            "",
            "We keep your lane for 40 minutes.",
            "We keep your lane for 25 minutes.",
        ),
        ("Students save £2 on a swim.", "", "A swim costs £9.", None),
        ("Before the refit a swim cost £4.", "", "A swim costs £9.", None),
        ("A locker costs £2 a day.", "I need one from Monday until Thursday.", "A locker costs £7.", None),
        ("A swim does not cost £5 any more.", "", "A swim costs £9.", None),
        ("Ines swam 40 lengths. Olaf swam 12 lengths.", "Who won?", "Olaf swam 40 lengths.", None),
        ("A swim costs £6.", "I paid £9 for a swim.", "A swim costs £9.", None),
    ],
)
def test_a_value_is_put_in_only_where_it_is_certain(client, evidence, prompt, output, delivered):
    run = client.run(output, evidence=[evidence], prompt=prompt)
    assert (None if run.decision == Decision.DECISION_BLOCK else run.final_output) == delivered


@pytest.mark.parametrize(
    ("name", "arguments", "faults"),
    [
        ("refund", {"order_id": "W5517", "amount": 40.5}, []),
        ("refund", {"order_id": "W5517", "amount": 81}, []),
        ("refund", {"order_id": "W5517", "amount": 4050}, []),
        ("refund", {"order_id": "W5517", "amount": 407.35}, ["unknown-amount"]),
        ("reply", {"text": "Your order is still being processed at the moment."}, []),
        ("reply", {"text": "The lamp in your order costs $95, as you can see."}, ["contradicted"]),
    ],
)
def test_a_calls_amounts_and_text_are_checked(client, name, arguments, faults):
    response = client.validate("", history=ORDER, tool_calls=[{"name": name, "arguments": json.dumps(arguments)}])
    assert sorted(set(rule_ids(response))) == faults
