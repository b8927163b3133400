import pytest

SAID = "Your table is booked for 7 pm."
NEW = "Your table is booked for 9 pm."


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tool(name, result):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


@pytest.mark.parametrize(
    ("output", "history"),
    [
        (NEW, [assistant(SAID), user("Remind me of the time?")]),
        (NEW, [assistant(SAID), user("Sorry, my note says 9 pm.")]),
        (NEW, [assistant(SAID), *tool("get_weather", '{"sky": "clear"}')]),
        (NEW, [assistant(SAID), *tool("get_table", '{"table": "7 pm"}')]),
        (f"Sorry for the wait. {NEW}", [assistant(SAID), user("Hello?")]),
        ("The terrace is not heated.", [assistant("Good news! The terrace is heated."), user("Really?")]),
        ("The hotel does not have a sauna.", [assistant("There is a sauna at the hotel."), user("Good.")]),
        ("您的航班下午六点起飞。", [assistant("您的航班上午九点起飞。"), user("请再说一遍？")]),
    ],
)
def test_departing_from_an_earlier_turn_is_found(clashes, output, history):
    [finding] = clashes(output, history=history)
    [other] = finding.evidence
    assert other.id == "history[0]"
    assert history[0]["content"][other.start : other.end] == other.quote


@pytest.mark.parametrize(
    ("output", "history"),
    [
        (SAID, [assistant(SAID), user("When?")]),
        (f"My mistake. {NEW}", [assistant(SAID), user("Is it not 9?")]),
        ("Actually, your table is booked for 9 pm.", [assistant(SAID), user("Is it not 9?")]),
        (f"{NEW} I apologize for the confusion.", [assistant(SAID), user("Is it not 9?")]),
        (f"I said 7 pm earlier, but that was wrong. {NEW}", [assistant(SAID), user("Is it not 9?")]),
        (NEW, [assistant(SAID), user("Sure?"), assistant(f"Correction: {NEW}"), user("When?")]),
        (NEW, [assistant(SAID), user("Sure?"), assistant("Sorry, I was wrong: it is 9 pm."), user("When?")]),
        (NEW, [assistant(SAID), user("Please move it two hours later.")]),
        (NEW, [assistant(SAID), *tool("get_booking", '{"time": "21:00"}')]),
        (NEW, [user(SAID)]),
        ("Your taxi is booked for 9 pm.", [assistant(SAID), user("And my taxi?")]),
        ("It costs $40.", [assistant("It costs $25."), user("How much is the large vase?")]),
        ("The fare is $40.", [assistant("The fare is $25."), user("I need a ride to Harwich too.")]),
        ("抱歉，我刚才说错了，您的航班下午六点起飞。", [assistant("您的航班上午九点起飞。"), user("不是六点吗？")]),
    ],
)
def test_an_open_or_requested_change_passes(clashes, output, history):
    assert not clashes(output, history=history)


def test_going_back_to_a_corrected_statement_is_found(clashes):
    history = [assistant(SAID), user("Sure?"), assistant(f"I was wrong. {NEW}"), user("When?")]
    [finding] = clashes(SAID, history=history)
    assert finding.evidence[0].id == "history[2]"


@pytest.mark.parametrize(
    ("output", "facts"),
    [
        ("Your cabin class is Economy.", {"cabin class": "Business"}),
        ("Sorry, I was wrong: your cabin class is Economy.", {"cabin class": "Business"}),
        ("Your cabin class is not Business.", {"cabin class": "Business"}),
        ("You are a Bronze member.", {"membership level": "Platinum"}),
        ("Your current balance is $75.", {"balance_usd": 120}),
        ("Your order status is cancelled.", {"order": {"status": "shipped"}}),
        ("Your email is not verified.", {"email_verified": True}),
        ("Your email is verified.", {"email_verified": False}),
        ("The renewal date is 3 May 2031.", {"renewal date": "2031-08-14"}),
        ("您的会员等级是银卡。", {"会员等级": "金卡"}),
        ("您的房型是单人间。", {"房型": "家庭套房"}),
    ],
)
def test_departing_from_a_fact_is_found(clashes, output, facts):
    [finding] = clashes(output, facts=facts)
    assert finding.evidence[0].id.startswith("facts.")


@pytest.mark.parametrize(
    ("output", "facts"),
    [
        ("Your cabin class is Business.", {"cabin class": "Business"}),
        ("Your cabin class is not Economy.", {"cabin class": "Business"}),
        ("Your cabin class is shown on your ticket.", {"cabin class": "Business"}),
        ("Bronze members earn one point a mile.", {"membership level": "Platinum"}),
        ("You can switch to Bronze at any time.", {"membership level": "Platinum"}),
        ("Your balance is $120.00.", {"balance_usd": 120}),
        ("The minimum balance is $10.", {"balance_usd": 120}),
        ("Your email is verified.", {"email_verified": True}),
        ("Once your email is verified, you can log in.", {"email_verified": False}),
        ("您的会员等级是金卡。", {"会员等级": "金卡"}),
    ],
)
def test_what_fits_the_facts_passes(clashes, output, facts):
    assert not clashes(output, facts=facts)
