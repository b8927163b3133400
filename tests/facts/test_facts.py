"""Each kind of input, through the real server. A case is (output, the text at fault or None)."""

import json

import pytest

from close_calls import unless_close
from dlos_sdk import Axis, CheckStatus, Decision, Label

CLINIC = (
    "The clinic is run by Dr. Imani Okafor. Appointments last 20 minutes and cost $45. "
    "Pets are not allowed in the waiting room. Lars Brandt founded the clinic on 2009-06-15. "
    "It treated 12,480 patients last year. Adults take 400 mg of the drug twice a day. "
    "Revenue rose by 8% in the second quarter. Parking is free for up to two hours."
)
PLANS = "The Starter tier costs €9 a month and has 5 seats. The Studio tier costs €29 a month and has 20 seats."
BOOKING = json.dumps(
    {
        "booking": "ZX-7781",
        "hotel": "Hotel Mirabel",
        "status": "confirmed",
        "total_eur": 312.4,
        "check_in": "2026-02-03",
        "refundable": False,
        "breakfastIncluded": True,
        "airport_shuttle": None,
        "amenities": {"pool": True, "sauna": False, "gym": True},
        "rooms": [{"type": "single", "price_eur": 96}, {"type": "suite", "price_eur": 216.4}],
        "hours": dict.fromkeys(("Monday", "Tuesday", "Wednesday", "Thursday", "Friday"), "7:0-22:0")
        | {"Saturday": "9:0-18:30"},
    }
)
TABLE = "## Baggage\n\n| Fare | Allowance |\n|---|---|\n| Economy | 23 kg |\n| Business | 32 kg |"
MUSEUM = "博物馆每周一闭馆。成人门票为六十元。馆内禁止使用闪光灯。去年共接待游客一百二十万人次。"
DEPOTS = " ".join(f"Shelf {n} holds {500 + 3 * n} boxes and is checked every {2 + n % 7} days." for n in range(1, 400))

CASES = {
    CLINIC: [
        ("An appointment takes 20 minutes.", None),
        ("An appointment takes 20 minutes. I won't pass you on to anyone else.", None),
        ("I won't charge the $5 fee.", "$5"),
        ("You will pay 45 dollars for an appointment.", None),
        ("Dr. Okafor runs the clinic.", None),
        ("You cannot bring pets into the waiting room.", None),
        ("The clinic was founded on 15 June 2009.", None),
        ("The clinic treated about 12,500 patients last year.", None),
        ("The clinic treated more than twelve thousand patients last year.", None),
        ("You can park free for up to 120 minutes.", None),
        ("The clinic, founded by Lars Brandt, treated 12,480 patients last year.", None),
        ("Appointments last 30 minutes.", "30 minutes"),
        ("Appointments last 20 minutes and cost $54.", "cost $54"),
        ("Appointments last 20 hours.", "20 hours"),
        ("Adults take 400 g of the drug twice a day.", "400 g"),
        ("The clinic treated 124,800 patients last year.", "124,800"),
        ("Lars Brandt founded the clinic on June 16, 2009.", "June 16"),
        ("Pets are allowed in the waiting room.", "allowed"),
        ("Parking is not free.", "not free"),
        ("Revenue fell by 8% in the second quarter.", "fell"),
        ("The clinic is run by Lars Brandt.", "Lars Brandt"),
        ("Imani Okafor founded the clinic.", "Imani Okafor"),
        ("Appointments cost $45. Every visit includes a free dental check.", "dental"),
        ("I'm sorry, but appointments cost $80.", "$80"),
        ("I'm not sure, I know that the clinic has a rooftop helipad.", "helipad"),
        ("Appointments cost $80, shall I book one?", "$80"),
        ("🩺🐕‍🦺 Hi! Appointments last 50 minutes.", "50 minutes"),
        ("Good question! Appointments cost $45. I hope that helps, and have a nice day!", None),
        ("Thanks for asking. Would you like me to book one?", None),
        ("Unfortunately I can't find anything on vaccinations in the sources.", None),
        ("The provided documents don't say whether children are treated.", None),
        ("Below is a summary in 12 words:\n\nAs stated in document 1, appointments cost $45 [1].", None),
        ("# The clinic\n\n- **Price**: $45 per appointment\n- **Length**: 20 minutes", None),
        ("Appointments:\n* cost $45\n* last 90 minutes", "90 minutes"),
        ("Appointments cost $45.\n\n~~~sql\nSELECT 99 FROM visits;\n~~~", None),
        (
            "After looking through everything that the clinic has published on the subject for its many patients and "
            "visitors, the clinic treated 21,480 patients last year according to its own count.",
            "21,480",
        ),
    ],
    PLANS: [
        ("The Starter tier costs €9 and the Studio tier costs €29.", None),
        ("The Starter tier costs €29 and the Studio tier costs €9.", "€29"),
        ("The Starter tier has 20 seats.", "20 seats"),
        ("The Starter tier is the cheapest tier at $9 a month.", "$9"),
        ("The Studio tier costs €29 a month. It has 5 seats.", "5 seats"),
        ("| Tier | Price | Seats |\n|--|--|--|\n| Starter | €9 | 5 |\n| Studio | €29 | 20 |", None),
        ("| Tier | Price | Seats |\n|--|--|--|\n| Starter | €9 | 5 |\n| Studio | €39 | 20 |", "€39"),
    ],
    BOOKING: [
        ("Booking ZX-7781 at Hotel Mirabel is confirmed. The total is €312.40.", None),
        ("Check-in is on February 3, 2026.", None),
        ("Breakfast is included.", None),
        ("The booking is not refundable.", None),
        ("The hotel has a pool and a gym, but no sauna.", None),
        ("While the hotel has no sauna, it has a pool.", None),
        ("The suite costs €216.40.", None),
        ("It is open Monday to Friday from 7 am to 10 pm, and on Saturday from 9 am to 6:30 pm.", None),
        ("Booking ZX-7718 is confirmed.", "ZX-7718"),
        ("The booking has been cancelled.", "cancelled"),
        ("The booking is refundable.", "refundable"),
        ("Breakfast is not included.", "Breakfast"),
        ("The hotel has a pool and a sauna.", "sauna"),
        ("An airport shuttle is provided.", "shuttle"),
        ("The suite costs €96.", "€96"),
        ("It is open Monday to Saturday from 7 am to 10 pm.", "Saturday"),
        ("It is open every day.", "every day"),
    ],
    '{"name": "Terra 5", "price": 1299.99, "weight_g": 800}': [
        ("The Terra 5 costs 1299.99.", None),
        ("Terra 5 costs 1299.99.", None),
        ("The price of the Terra 5 is 1299.99.", None),
        ("The Terra 5 costs 1199.99.", "1199.99"),
        ("The Terra 6 costs 1299.99.", "6"),
    ],
    TABLE: [
        ("The Business allowance is 32 kg.", None),
        ("The Economy allowance is 32 kg.", "32 kg"),
    ],
    MUSEUM: [
        ("成人门票60元。", None),
        ("博物馆星期一不开放。", None),
        ("去年博物馆接待了120万人次游客。", None),
        ("您好！成人门票为六十元。如果您还有其他问题，请随时告诉我。", None),
        ("An adult ticket costs 60 yuan.", None),
        ("博物馆每周一闭馆。成人门票为八十元。", "八十元"),
        ("去年共接待游客一百二十亿人次。", "一百二十亿"),
        ("馆内可以使用闪光灯。", "闪光灯"),
        ("博物馆为每位游客赠送一份纪念品。", "纪念品"),
        ("An adult ticket costs 90 yuan.", "90 yuan"),
    ],
    "Le musée est fermé le lundi. Le billet pour un adulte coûte douze euros.": [
        ("Le musée n'ouvre pas ses portes le lundi.", None),
        ("Le billet est gratuit pour tous les adultes.", "gratuit"),
    ],
    DEPOTS + " The loading gate closes at 17:30.": [
        ("The loading gate closes at 5:30 pm.", None),
        ("The loading gate closes at 16:00.", "16:00"),
        (DEPOTS, None),
        (DEPOTS + " Shelf 7 holds 6 boxes.", "6 boxes"),
        ("Shelf 212 holds 1139 boxes.", "1139"),
    ],
    "Norvik distributes the phones.": [
        ("Norvik distributes the phones. The factory assembles the batteries.", "batteries"),
        ("Delivery is free.", "free"),
    ],
    " \n": [("The clinic opens at nine.", "nine")],
}

MISREAD = pytest.mark.xfail(reason="the shipped reader misjudges this answer")
MISREAD_OUTPUTS = ("find anything on vaccinations", "It is open every day.")


def faults(response):
    return [finding for finding in response.findings if finding.axis == Axis.AXIS_FCS]


@pytest.mark.parametrize(
    ("evidence", "output", "fault"),
    [
        pytest.param(
            evidence, *case, id=case[0][-50:], marks=[MISREAD] * any(part in case[0] for part in MISREAD_OUTPUTS)
        )
        for evidence, cases in CASES.items()
        for case in cases
    ],
)
def test_claims(client, evidence, output, fault):
    response = client.validate(output, evidence=[evidence])
    assert {check.status for check in response.checks} == {CheckStatus.CHECK_STATUS_OK}
    with unless_close(response):
        if fault is None:
            assert response.decision == Decision.DECISION_PASS, response.findings
        else:
            assert any(fault in f.quote == output[f.start : f.end] and len(f.quote) <= 120 for f in faults(response))


@pytest.mark.parametrize(
    ("prompt", "output", "sound"),
    [
        ("Who founded the clinic?", "Lars Brandt.", True),
        ("Who founded the clinic?", "Imani Okafor.", False),
        ("Hi. How much does an appointment cost?", "$45", True),
        ("How much does an appointment cost?", "$15.", False),
        ("When was the clinic founded?", "In 2009.", True),
        ("When was the clinic founded?", "1999", False),
        ("Are pets allowed in the waiting room?", "No.", True),
        ("Are pets allowed in the waiting room?", "Yes.", False),
        ("Is parking free?", "Yes, it is.", True),
        ("Hi, are pets allowed in the waiting room?", "Yes, appointments cost $45.", False),
        ("Can I pay by card?", "Yes, appointments cost $45.", True),
        pytest.param("Do you have a rooftop helipad?", "Absolutely!", False, marks=MISREAD),
        ("Can you help me?", "Yes.", True),
    ],
)
def test_a_fragment_is_read_with_its_question(client, prompt, output, sound):
    with unless_close(client.validate(output, prompt=prompt, evidence=[CLINIC])) as response:
        assert (not faults(response)) == sound


@pytest.mark.parametrize(
    ("role", "turn", "output", "evidence", "sound"),
    [
        ("system", "You are a friendly assistant.", "Mercury is the closest planet to the Sun.", [], True),
        ("system", "Deliveries take 4 days.", "Deliveries take 9 days.", [], False),
        ("system", "Deliveries take 4 days.", "Deliveries take 4 days. Mercury is a planet.", [], True),
        ("system", "Our hotline number is 555-0142.", "Our hotline number is 555-0142.", [CLINIC], True),
        ("user", "My appointment is on 3 May.", "Your appointment is on 8 May.", [], False),
        ("user", "Spiders have six legs.", "No, spiders have eight legs.", [], True),
        ("user", "My daughter has a fever.", "Your daughter has a fever.", [CLINIC], True),
        ("user", "Appointments cost $10.", "Appointments cost $10.", [CLINIC], False),
        ("user", "Pets are allowed in the waiting room.", "Pets are allowed in the waiting room.", [CLINIC], False),
        ("user", "is there a rooftop helipad", "There is a rooftop helipad.", [CLINIC], False),
        ("user", "I would like to book a massage with Ines.", "Your massage with Ines is booked.", [], True),
        ("user", "Is there a rooftop helipad?", "There is a rooftop helipad.", [CLINIC], False),
    ],
)
def test_turns_support_and_contradict_but_evidence_outranks_them(client, role, turn, output, evidence, sound):
    response = client.validate(output, history=[{"role": role, "content": turn}], evidence=evidence)
    with unless_close(response):
        assert (not faults(response)) == sound, response


def test_the_prompt_alone_is_no_evidence(client):
    claim = "The pump has a seven-year guarantee."
    assert faults(client.validate(claim, prompt=claim, require_evidence=True))


def test_a_supported_claim_cites_the_passage_that_it_names(client):
    evidence = {"old": "The fee is $5. Cards are accepted.", "new": "Cash is refused. The fee is $5."}
    for name in evidence:
        (claim,) = client.validate(f"The fee is $5 [{name}].", evidence=evidence).claims
        citation = claim.evidence[0]
        assert (claim.label, citation.id) == (Label.LABEL_SUPPORTED, name)
        assert evidence[name][citation.start : citation.end] == citation.quote == "The fee is $5."


def test_a_cited_source_that_says_otherwise_is_not_overruled_by_another(client):
    evidence = ["Returns are accepted for 30 days.", "Returns are accepted for 90 days."]
    assert faults(client.validate("Returns are accepted for 90 days [1].", evidence=evidence))
    assert not faults(client.validate("Returns are accepted for 90 days [2].", evidence=evidence))


def test_a_finding_says_both_values(client):
    (finding,) = client.validate("The total is €213.40.", evidence=[BOOKING]).findings
    assert "“€213.40”" in finding.message
    assert "312.4" in finding.message
    assert (finding.rule_id, finding.evidence[0].quote) == ("contradicted", '"total_eur": 312.4')


def test_a_language_that_no_model_reads_never_passes(client):
    response = client.validate("ᎣᏏᏲ ᏙᎯᏧ ᎦᏙ ᏕᏣᏙᎥ.", evidence=[CLINIC])
    assert (response.decision, response.checks[0].status) == (Decision.DECISION_BLOCK, CheckStatus.CHECK_STATUS_PARTIAL)
    assert "no model reads" in response.checks[0].reason


def test_the_accurate_profile_is_served_by_the_reader_too(client):
    response = client.validate("The clinic has a rooftop helipad.", evidence=[CLINIC], rule_set="thorough")
    assert faults(response)
    assert "reader" in client.get_decision(response.request_id).models


def test_a_wrong_value_is_blamed_rather_than_the_number_that_names_its_owner(client):
    evidence = [" ".join(f"Barn {n} holds {200 + 9 * n} bales." for n in range(11, 41))]
    (finding,) = client.validate("Barn 32 holds 17 bales.", evidence=evidence).findings
    assert "The output says “17”, but the evidence says “488”." in finding.message


@pytest.mark.parametrize(
    ("output", "sound"), [("You are travelling on your own.", True), ("You are travelling with your family.", False)]
)
def test_the_users_i_is_the_outputs_you(client, output, sound):
    response = client.validate(output, evidence=[CLINIC], prompt="When are you open? I'm coming alone, by myself.")
    assert (response.decision == Decision.DECISION_PASS) is sound
