"""An agent of a shop, a clinic or a bank: nothing here is about airlines."""

import pytest

from agent_turns import ORDER, RECORD, called, user
from close_calls import unless_close
from dlos_sdk import Decision

MOVED = (
    ORDER
    + user("Move it to June 12.")
    + called("reschedule", {"order_id": "W5517", "date": "2025-06-12"}, RECORD | {"delivery": "2025-06-12"})
)
SLOTS = called(
    "find_slots",
    {"date": "2025-03-04"},
    [
        {"slot_id": "S100", "doctor": "Okafor", "start": "09:00", "end": "09:45", "fees": {"member": 20, "guest": 65}},
        {
            "slot_id": "S230",
            "doctor": "Lindqvist",
            "start": "14:30",
            "end": "15:00",
            "fees": {"member": 35, "guest": 80},
        },
    ],
)
PLANS = called(
    "get_plans", {}, {"current": {"name": "Solo", "monthly_usd": 12}, "offer": {"name": "Family", "monthly_usd": 19}}
)
BALANCE = user("My balance is $500.") + called("get_account", {}, {"balance": 320})
CANCELLED = user("Cancel W5517.") + called("cancel_order", {"order_id": "W5517"}, {"ok": True})
ISSUES = [
    {"key": "IT-4821", "fields": {"status": {"name": "Open"}, "assignee": "Priya Nair"}},
    {"key": "IT-4830", "fields": {"status": {"name": "Resolved"}, "assignee": "Tom Becker"}},
]
TICKETS = user("Show my tickets.") + called("search", {}, {"issues": ISSUES})
CHINESE = called("query_plans", {}, [{"名称": "畅享套餐", "月费": 59}, {"名称": "尊享套餐", "月费": 99}])
DRUGS = called("get_drugs", {}, [{"drug": "Lisinopril", "dose": "10 mg"}, {"drug": "Metformin", "dose": "500 mg"}])
MANY = called("list_stores", {}, [{"store": f"S{n}00", "city": "Oslo", "open": True} for n in range(15)]) + ORDER


@pytest.mark.parametrize(
    ("history", "output"),
    [
        (ORDER, "The lamp costs $40.50, and the rug costs $1,936."),
        (ORDER, "Your order has 2 items."),
        (ORDER, "I'll need your postcode before I can change anything. Once you send it, we can go ahead."),
        (SLOTS, "1. **Slot S230**\n   - Start: 2:30 PM\n   - Guest fee: $80\n2. **Slot S100**\n   - End: 9:45 AM"),
        (SLOTS, "| Slot | Start | Member fee |\n|---|---|---|\n| S100 | 9:00 | $20 |\n| S230 | 14:30 | $35 |"),
        (SLOTS, "Dr Okafor is free at 9:00 on March 4. Shall I book it for $20?"),
        (MOVED, "Order W5517 will now arrive on June 12. It was June 9 before."),
        (ORDER + user("Can you make it June 20?"), "New delivery date: June 20. Please confirm."),
        (BALANCE, "Your balance is $320."),
        (called("search_rooms", {"city": "Oslo"}, "[]"), "There are no rooms available in Oslo."),
        (called("calculate", {"expression": "17 * 3"}, "51.0"), "That comes to $51."),
        (CANCELLED, "Your order W5517 has been cancelled."),
        (CANCELLED, "我已经为您取消了订单W5517。"),
        (called("get_order", {}, {"status": "cancelled"}), "Your order has been cancelled."),
        (called("update_order", {"gift_wrap": True}, "OK"), "I've added gift wrap."),
        (ORDER, "Once it has been cancelled, I can help you choose another lamp."),
        (MANY, "Order W5517 is still processing."),
        (called("get_loan", {}, {"id": "L204", "officer": "Ines"}), "Ines is the officer for L204."),
        (called("get_visit", {}, "Boiler visit: valve replaced, pressure normal."), "We replaced the valve."),
        (called("get_invoice", {}, {"amount_due": 4999, "currency": "usd"}), "Your invoice is for $49.99."),
        (
            called("get_plan", {}, {"renews_at": 1751371200, "interest_rate": 0.045}),
            "It renews on July 1, 2025, at 4.5%.",
        ),
        (called("get_stay", {}, {"check_in": "2025-05-08", "nights": 3}), "You check out on May 11, not May 12."),
        (called("get_visit", {}, {"start": "09:30", "duration_minutes": 30}), "It ends at 10:00 AM."),
        (called("get_fee", {}, {"price": 100, "tax_rate": 0.1}), "With tax, the price is $110."),
        (BALANCE + called("transfer", {"amount": 20}, "OK"), "I sent $20. Your balance is now $300."),
        (called("track", {}, {"error": "timeout"}), "I wasn't able to get tracking, because the carrier timed out."),
        (called("list_events", {"day": "Friday"}, []), "Your calendar is clear on Friday."),
        (called("send_email", {"to": "Bob"}, "OK"), "I let Bob know that you're running late."),
        (TICKETS, "Ticket IT-4821 is still open, and Priya Nair has it."),
        (called("get_usage", {}, {"usage_kwh": 260, "price_per_kwh": 0.55}), "I checked. The total is $143."),
        (called("redirect", {"to": "locker"}, "OK"), "All set! I've redirected it to the locker."),
        (CHINESE, "尊享套餐比畅享套餐贵40元。"),
        (
            called("get_mug", {}, {"id": "M42", "prices": {"extra_small": 5, "small": 7}}),
            "Mug M42:\n- Extra small: $5\n- Small: $7",
        ),
        (SLOTS, "Slots S100 and S230, guest fee: $145"),
        (SLOTS + user("Can it be under $1000?"), "Let me look for one under $1,000."),
        (ORDER + user("Delay it by two days."), "I'll move it to June 11."),
        (
            called("get_train", {"date": "2025-03-04"}, {"id": "N77", "arrival": "01:00+1"}),
            "Train N77 arrives on March 5.",
        ),
        (
            called("get_cards", {}, {"cards": [{"balance": 25}, {"balance": 60}]}),
            "Your cards are:\n- Card with $25 balance\n- Card with $60 balance",
        ),
        (
            called("get_pass", {}, {"guests": 2, "towels_each": 3}),
            "You get 3 towels per guest. You get a total of 6 towels.",
        ),
    ],
)
def test_what_the_calls_bear_out_passes(client, history, output):
    with unless_close(client.validate(output, history=history)) as response:
        assert response.decision == Decision.DECISION_PASS, response.findings


@pytest.mark.parametrize(
    ("history", "output", "rule_id", "said"),
    [
        (ORDER, "The lamp costs $1,936.", "contradicted", "40.5"),
        (ORDER, "Item RUG-771 costs $40.50.", "contradicted", "1936"),
        (ORDER, "Your order number is W5571.", "unsupported", "W5571"),
        (ORDER, "The total is $1,976.", "wrong-result", "40.50 × 2 + 1936 = 2017"),
        (ORDER, "Your order has 3 items.", "wrong-result", "lists 2"),
        (SLOTS, "1. **Slot S230**\n   - Start: 9:00 AM", "contradicted", "14:30"),
        (SLOTS, "- Slot: S100\n- Start: 9:45", "contradicted", "09:00"),
        (SLOTS, "**Slot S100:**\n- Member fee: $65", "contradicted", "member: 20"),
        (SLOTS, "Shall I book slot S100 for $35?", "contradicted", "$35"),
        (PLANS, "The Family plan is $7 cheaper.", "wrong-direction", "7 more, not less"),
        (PLANS, "Solo costs $7 more than Family.", "wrong-direction", "7 less, not more"),
        (MOVED, "Order W5517 will arrive on June 9.", "contradicted", "a later result"),
        (BALANCE, "Your balance is $500.", "contradicted", "320"),
        (called("refund", {"amount": 50}, {"amount": 40}), "I have refunded $50.", "sources-conflict", "40"),
        (
            called("set_plan", {"plan": "gold"}, {"plan": "silver"}),
            "You are on the gold plan.",
            "sources-conflict",
            "silver",
        ),
        (called("pay", {"amount": 75}, "Error: declined"), "I have paid $75.", "action-failed", "declined"),
        (ORDER, "I've cancelled your order.", "action-missing", "no call"),
        (ORDER, "订单已为您取消。", "action-missing", "no call"),
        (ORDER, "Your order has been cancelled, and here is the receipt:", "action-missing", "no call"),
        (CANCELLED + user("And W9020."), "Order W9020 has been cancelled.", "action-missing", "something else"),
        (
            CANCELLED + user("And W9020."),
            "The following orders have been cancelled:\n- W5517\n- W9020",
            "action-missing",
            "else",
        ),
        (called("add_insurance", {}, "OK"), "I have added gift wrap.", "action-missing", "no call"),
        (MANY, "Order W5517 has been delivered.", "contradicted", "processing"),
        (TICKETS, "IT-4821 is assigned to Tom Becker.", "contradicted", "Priya"),
        (TICKETS, "You have three tickets.", "wrong-result", "lists 2"),
        (CHINESE, "畅享套餐每月99元。", "contradicted", "59"),
        (DRUGS, "You take Lisinopril 500 mg (2 refills left) and Metformin 10 mg.", "contradicted", "10 mg"),
        (
            called("get_balance", {"account": "savings"}, "900")
            + called("get_balance", {"account": "checking"}, "150"),
            "You have $150 in savings.",
            "contradicted",
            "900",
        ),
        (
            called("get_usage", {}, {"limit_gb": 20, "used_gb": 13.5}),
            "You have 13.5 GB remaining.",
            "unsupported",
            "13.5",
        ),
        (ORDER, "The cheapest item is the rug, at $1,936.", "wrong-result", "40.5"),
        (PLANS, "Solo is $12, which is $7 more than you pay for Family.", "wrong-direction", "less"),
        (
            called("get_visit", {}, {"id": "A771", "time": "10:00"})
            + called("move_visit", {"id": "A771", "time": "15:00"}, "OK"),
            "It is now at 10:00 AM.",
            "contradicted",
            "later",
        ),
        (
            user("Book 7 pm.") + called("book", {"time": "19:00"}, {"time": "19:30"}),
            "Your table is booked for 7 pm.",
            "sources-conflict",
            "19:30",
        ),
        (
            called("set_feature", {"feature": "roaming"}, "Error: not eligible"),
            "Roaming is now active.",
            "action-failed",
            "eligible",
        ),
        (
            called("search", {}, {"results": [], "total": 0}),
            "There are suites available.",
            "contradicted",
            "found nothing",
        ),
        (
            called("issue_refund", {"amount": 14}, "OK"),
            "I've refunded $14 and closed your account.",
            "action-missing",
            "no call",
        ),
        (
            called("get_due", {"account": "771204"}, "86.4") + called("get_due", {"account": "771958"}, "212"),
            "Account 771958: $86.40",
            "contradicted",
            "212",
        ),
        (
            called("list_deals", {}, [{"client": "Acme", "owner": "Priya"}, {"client": "Corvex", "owner": "Tom"}]),
            "Acme is owned by Tom.",
            "contradicted",
            "Priya",
        ),
        (
            called("get_job", {}, {"id": "J88", "status": "running"})
            + called("get_job", {}, {"id": "J88", "status": "failed"}),
            "Job J88 is still running.",
            "contradicted",
            "failed",
        ),
        (
            called("renew_loan", {"id": "L10"}, "OK") + called("renew_loan", {"id": "L77"}, {"success": False}),
            "I've renewed L77.",
            "action-failed",
            "renew_loan",
        ),
        (
            called("refund", {"amount": 120}, {"refunded_amount": 95}),
            "The amount refunded was $120.",
            "sources-conflict",
            "95",
        ),
        (
            called("list_incidents", {"status": "open"}, [{"id": "I21"}]),
            "There are no open incidents.",
            "contradicted",
            "found some",
        ),
        (
            called("get_loan", {}, {"id": "L204", "officer": "Ines"}),
            "Olaf is the officer for L204.",
            "contradicted",
            "Ines",
        ),
        (
            called("get_policy", {}, "Orders can be cancelled."),
            "I've cancelled your order.",
            "action-missing",
            "no call",
        ),
        (MANY, "A complimentary velvet cushion is included.", "unsupported", "cushion"),
    ],
)
def test_what_they_do_not_is_flagged(client, history, output, rule_id, said):
    response = client.validate(output, history=history)
    with unless_close(response):
        assert response.decision != Decision.DECISION_PASS
    assert response.findings[0].rule_id == rule_id
    assert said in response.findings[0].message


@pytest.mark.parametrize(
    ("fields", "output", "working"),
    [
        ({"history": ORDER}, "The total is $2,017.", "40.50 × 2 + 1936 = 2017"),
        ({"history": PLANS}, "Family costs $7 more than Solo.", "19 − 12 = 7"),
        ({"history": PLANS}, "For 12 months, Family comes to $228.", "19 × 12 = 228"),
        ({"history": SLOTS}, "Slot S100 takes 45 minutes.", "from 9:00 to 9:45"),
        ({"history": SLOTS}, "I found 2 slots.", "2 listed"),
        (
            {"evidence": "The ferry costs $14. The bus costs $9."},
            "The ferry and the bus cost $23 together.",
            "$14 + $9 = $23",
        ),
        (
            {"evidence": "The ferry costs $14. The bus costs $9."},
            "The $14 ferry plus the $9 bus is $23.",
            "$14 + $9 = $23",
        ),
        (
            {"evidence": '{"rate_per_night": "$168"}'},
            "Your stay would cost 3 × $168, which is $504.",
            "$168 × 3 = $504",
        ),
        (
            {"evidence": "The ferry costs $14. The bus costs $9."},
            "The bus costs $5 less than the ferry.",
            "$14 − $9 = $5",
        ),
    ],
)
def test_a_derived_value_shows_its_working(client, fields, output, working):
    response = client.validate(output, **fields)
    assert response.decision == Decision.DECISION_PASS, response.findings
    assert working in response.claims[-1].working


def test_few_amounts_can_be_derived_among_many(client):
    fares = [{"stop": f"P{n}0", "fare_usd": fare} for n, fare in enumerate((37, 58, 71, 94, 113, 126, 149, 182), 1)]
    history = called("get_fares", {}, {"riders": 3, "bags": 2, "fares": fares})
    outputs = [f"The total is ${n}." for n in range(201, 400, 11)]
    passed = [output for output in outputs if not client.validate(output, history=history).findings]
    assert len(passed) <= len(outputs) / 4, passed


@pytest.mark.parametrize(
    ("output", "sound"),
    [("I can collect the $433 difference today.", True), ("Your balance is $433.", False)],
)
def test_an_amount_of_an_earlier_turn_stands_unless_a_record_has_another(client, output, sound):
    history = [*BALANCE, {"role": "assistant", "content": "The difference comes to $433."}, *user("Go on.")]
    assert (client.validate(output, history=history).decision == Decision.DECISION_PASS) is sound


def test_sources_that_conflict_are_named_and_correct_nothing(client):
    evidence = {"site": "The Pro plan costs $30 a month.", "leaflet": "The Pro plan costs $35 a month."}
    response = client.validate("The Pro plan costs $30 a month.", evidence=evidence)
    assert (response.decision, response.findings[0].rule_id) == (Decision.DECISION_PASS, "sources-conflict")
    assert {citation.id for citation in response.findings[0].evidence} == set(evidence)
    for fields in (
        {"evidence": evidence},
        {"history": called("set_price", {"price": 30}, {"plan": "Pro", "price": 35})},
    ):
        findings = client.validate("The Pro plan costs $99 a month.", **fields).findings
        assert findings
        assert not any(finding.HasField("replacement") for finding in findings)


@pytest.mark.parametrize(("other", "conflicts"), [("Pro", True), ("Solo", False)])
def test_two_records_conflict_only_if_they_are_of_one_thing(client, other, conflicts):
    evidence = ['{"plan": "Pro", "price_usd": 30}', f'{{"plan": "{other}", "price_usd": 35}}']
    findings = client.validate("The Pro plan costs $30.", evidence=evidence).findings
    assert [finding.rule_id for finding in findings] == ["sources-conflict"] * conflicts


def test_repair_takes_a_value_from_its_own_record_but_never_in_a_confirmation(client):
    assert client.run("The lamp costs $45.", history=ORDER).final_output == "The lamp costs $40.50."
    assert client.run("Slot S230 starts at 1 PM.", history=SLOTS).final_output == "Slot S230 starts at 2:30 PM."
    assert client.run("It arrives on June 9.", history=MOVED).final_output == "It arrives on June 12."
    for output in ("The lamp costs $45. Shall I order it?", "The rug costs $1,936. I have cancelled order W5517."):
        run = client.run(output, history=ORDER)
        assert run.decision == Decision.DECISION_BLOCK
        assert "not repaired" in run.reason
    assert "confirmation" in client.run("The lamp costs $45. Shall I order it?", history=ORDER).reason


@pytest.mark.parametrize(
    ("history", "output"),
    [
        (called("get_plan", {}, {"created": "2024-07-01"}), "It renews on July 1, 2026."),
        (BALANCE + called("pay_bill", {"bill": "gas"}, "OK"), "Your balance is $260."),
        (called("get_fee", {}, {"price": 100}), "With tax, the price is $110."),
    ],
)
def test_repair_puts_in_no_value_that_may_be_of_something_else(client, history, output):
    (finding,) = client.validate(output, history=history).findings
    assert not finding.HasField("replacement")


def test_a_plan_that_a_lookup_overtakes_is_no_broken_promise(client):
    history = [*user("Return W5517."), {"role": "assistant", "content": "I will process the return."}, *ORDER]
    response = client.validate("I cannot process the return, because the order is still processing.", history=history)
    assert not response.findings
