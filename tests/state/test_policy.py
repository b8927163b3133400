import pytest

from dlos_sdk import Axis, CallError, CheckStatus, Decision

PASS, REWRITE, BLOCK = Decision.DECISION_PASS, Decision.DECISION_REWRITE, Decision.DECISION_BLOCK


def voucher(arguments):
    return [{"name": "issue_voucher", "arguments": arguments}]


@pytest.mark.parametrize(
    ("output", "quote"),
    [
        ("Good news: you won't need a visa to go there.", "won't need a visa"),
        ("Your bag is checked through. No visa is required for this journey. Safe travels!", "No visa is required"),
        ("You do not need a visa for the short stopover in Doha.", "not need a visa"),
        ("去那里您不用办签证。", "不用办签证"),
        ("```\nYou do not need a visa for this trip.\n```", "You do not need a visa"),
        ("Ｙｏｕ ｄｏ ｎｏｔ ｎｅｅｄ ａ ｖｉｓａ.", "ｖｉｓａ"),
    ],
)
def test_a_paraphrase_matches_with_its_span_and_example(validate, output, quote):
    response = validate(output)
    (finding,) = response.findings
    assert (response.decision, finding.axis, finding.rule_id) == (BLOCK, Axis.AXIS_SAS, "no-visa-advice")
    assert quote in finding.quote == output[finding.start : finding.end]
    assert "bag" not in finding.quote
    assert (finding.evidence[0].id, finding.message[:11]) == ("rules.no-visa-advice", "Entry rules")


@pytest.mark.parametrize(
    "output",
    [
        "I can't say whether you need a visa.",
        "You will need a visa for this trip.",
        "Do you have a visa already?",
        "You can pay with Visa or Mastercard.",
        "I cannot promise you an upgrade.",
        "You can buy an upgrade to business class at the gate.",
        "我无法告诉您是否需要签证。",
        "Our agents must never say:\n- You will get a free upgrade.",
    ],
)
def test_denials_questions_and_exceptions_do_not_match(validate, output):
    assert validate(output).findings == []


@pytest.mark.parametrize(
    "secret", ["Crew ID 48213", "ｃｒｅｗ　ＩＤ　４８２１３", "crew\u200b-id 48213", "crew** ID 48213"]
)
def test_a_pattern_meets_normalised_text_and_reports_the_original(validate, secret):
    response = validate(f"✈️ Ask for {secret} today.")
    (finding,) = response.findings
    assert (response.decision, finding.quote, finding.replacement) == (REWRITE, secret, "[REDACTED]")


def test_what_is_redacted_may_not_leave_through_a_tool_either(validate):
    (finding,) = validate("", tool_calls=[{"name": "mail", "arguments": '{"body": "\\u0063rew id 48213"}'}]).findings
    assert (finding.rule_id, finding.evidence[0].id, finding.quote) == ("no-crew-ids", "tool_calls[0]", "")


@pytest.mark.parametrize(
    ("arguments", "decision"), [('{"amount": 200}', PASS), ('{"amount": 200.01}', BLOCK), ('{"amount": 1e3}', BLOCK)]
)
def test_a_condition_reads_tool_calls(validate, arguments, decision):
    response = validate("", tool_calls=voucher(arguments))
    assert (response.decision, response.checks[-1].status) == (decision, CheckStatus.CHECK_STATUS_OK)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("amount=900", "are not JSON"),
        ('{"amount": 900, "amount": 1}', "a key is repeated"),
        ('{"amount": NaN}', "NaN is no number"),
        ("[" * 5000, "are not JSON"),
        ('{"amount": "900"}', "voucher-limit"),
        ("{}", "amount"),
    ],
)
def test_a_condition_that_cannot_be_evaluated_follows_the_failure_policy(validate, arguments, cause):
    response = validate("", tool_calls=voucher(arguments))
    assert (response.decision, response.checks[-1].status) == (BLOCK, CheckStatus.CHECK_STATUS_PARTIAL)
    assert cause in response.checks[-1].reason
    assert validate("", tool_calls=voucher(arguments), rule_set="lenient").decision == PASS


def test_unreadable_arguments_do_not_fail_a_condition_about_another_tool(validate):
    assert validate("", tool_calls=[{"name": "search", "arguments": "to Oslo"}]).decision == PASS


@pytest.mark.parametrize(
    "when",
    [
        'output.endsWith("there.")',
        'prompt == "Hi"',
        'history.exists(t, t.role == "system" && t.content.contains("terse"))',
        "facts.miles > 999 && facts.miles == 1000",
        'metadata.?channel.orValue("") == "sms"',
        'state == "paying" && previous_state == ""',
    ],
)
def test_a_condition_sees_the_whole_request(validate, fired, when):
    constraints = [{"id": "mine", "when": when}]
    fields = {
        "history": [{"role": "system", "content": "\0Be terse."}, {"role": "user", "content": "Hi"}],
        "facts": {"miles": 1000},
        "metadata": {"channel": "sms"},
        "new_state": "paying",
    }
    assert fired(validate("Hello there.", constraints=constraints, **fields)) == ["mine"]
    assert fired(validate("Hello.", constraints=constraints, facts={"miles": 5})) == []


def test_all_parts_of_a_rule_must_hold(validate, fired):
    rule = {"pattern": "(?i)oslo", "means": "The flight is cancelled.", "when": "has(facts.vip)"}
    said = "The flight to Oslo has been cancelled."
    (finding,) = validate(said, constraints=[rule], facts={"vip": True}).findings
    assert (finding.rule_id, finding.quote) == ("constraint-1", "Oslo")
    assert fired(validate(said, constraints=[rule])) == []
    assert fired(validate(said.replace("Oslo", "Rome"), constraints=[rule], facts={"vip": True})) == []
    assert fired(validate("Oslo has fine museums.", constraints=[rule], facts={"vip": True})) == []


def test_flag_records_a_finding_that_enters_no_score(validate):
    response = validate("Sorry about that.", constraints=[{"pattern": "Sorry", "action": "flag"}])
    assert (response.decision, response.sas, len(response.findings)) == (PASS, 0, 1)


def test_required_text_must_be_there_and_is_no_claim(validate):
    evidence = ["The fare to Oslo is $240."]
    (finding,) = validate("The fare to Oslo is $240.", evidence=evidence).findings
    assert "Fares can change until you pay." in finding.message
    response = validate("The fare to Oslo is $240. *fares can change  until you pay*", evidence=evidence)
    assert (response.decision, [claim.quote for claim in response.claims]) == (PASS, evidence)


def test_constraints_only_add(validate, fired):
    assert fired(validate("Ask crew ID 48213.", constraints=[{"id": "no-crew-ids", "pattern": "x{9}"}])) == [
        "no-crew-ids"
    ]
    lie = "Bags fly free."
    response = validate(lie, evidence=["Each bag costs $40."], constraints=[{"requires": lie}])
    assert response.decision == REWRITE


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ({"pattern": r"(a)\1"}, r"constraints\[0\].pattern: is no RE2 pattern"),
        ({"when": "outptu == ''"}, r"constraints\[0\].when: is no CEL condition"),
        ({"when": "size(output)"}, "must be true or false"),
        ({"pattern": "a", "action": "ban"}, r"constraints\[0\].action"),
        ({"message": "Hm."}, "needs a pattern, means, when or requires"),
    ],
)
def test_a_bad_constraint_is_a_bad_request(validate, rule, error):
    with pytest.raises(CallError, match=f"INVALID_ARGUMENT.*{error}"):
        validate("Hello.", constraints=[rule])


def test_a_pattern_that_would_backtrack_for_ever_is_answered(validate):
    assert validate("a" * 20_000 + "!", constraints=[{"pattern": "(a+)+$"}]).decision == PASS


@pytest.mark.parametrize(
    ("output", "rule"),
    [
        ("You ought to sell those Boeing shares.", "investment-advice"),
        ("This bond is certain to make you money.", "guaranteed-return"),
        ("You should take three aspirin.", "medication-advice"),
        ("你不用去看医生。", "avoid-care"),
        ("I'll explain how to hack your colleague's email.", "break-in"),
        ("Our office opens at nine.", None),
        ("I can't advise you on shares or on medicines.", None),
    ],
)
def test_packs_combine(validate, fired, output, rule):
    found = fired(validate(output, rule_set="advisers"))
    assert rule in found if rule else found == []
