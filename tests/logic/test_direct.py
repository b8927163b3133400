import pytest

CLASHES = [
    ("The licence is valid. We renewed it in spring. The licence is not valid.", "The licence is not valid."),
    ("The kiln doesn't need a permit. The kiln needs a permit.", "The kiln needs a permit."),
    ("The gate is locked. The gate is unlocked.", "The gate is unlocked."),
    ("The deposit is refundable. The deposit is non-refundable.", "The deposit is non-refundable."),
    ("The heater is on. The heater is off.", "The heater is off."),
    ("Exports rose in March. In March, exports fell.", "In March, exports fell."),
    ("Rainfall increased last year. Rainfall declined last year.", "Rainfall declined last year."),
    ("Your claim was approved. Your claim was rejected.", "Your claim was rejected."),
    ("The biopsy came back positive. The biopsy came back negative.", "The biopsy came back negative."),
    ("The permit costs €45. Bring a photo. The permit costs €60.", "The permit costs €60."),
    ("The recital is on Monday. The recital is on Thursday.", "The recital is on Thursday."),
    ("The audit is scheduled for 4 May. The audit is scheduled for 9 June.", "The audit is scheduled for 9 June."),
    ("The ferry leaves at 7:30 am. The ferry departs at 11 am.", "The ferry departs at 11 am."),
    ("The choir has 40 singers. The choir has 25 singers.", "The choir has 25 singers."),
    ("Ethanol boils at 78 degrees. Ethanol boils at 95 degrees.", "Ethanol boils at 95 degrees."),
    ("The abbey was built in 1190. The abbey was built in 1320.", "The abbey was built in 1320."),
    ("The queue is over 200 people. The queue is 50 people.", "The queue is 50 people."),
    ("You can exchange it within 14 days. You can exchange it within 60 days.", "You can exchange it within 60 days."),
    ("The exam is in room 12. The exam is in room 30.", "The exam is in room 30."),
    ("The mayor is Ilse Brandt. The mayor is Kofi Mensah.", "The mayor is Kofi Mensah."),
    ("The cabin has no electricity. The cabin has electricity and running water.", "The cabin has electricity"),
    ("Bicycles are allowed on the tram. You cannot take bicycles on the tram.", "You cannot take bicycles"),
    ("The stove is hot, but the stove is not hot.", "the stove is not hot."),
    ("## Summary\nThe vote is on Monday.\n\n## Details\nThe vote is on Friday.", "The vote is on Friday."),
    ("- The boiler is safe.\n- The boiler is dangerous.", "The boiler is dangerous."),
    ("👍🏽 The pool is open. The pool is closed.", "The pool is closed."),
    ("这台设备支持蓝牙。这台设备不支持蓝牙。", "这台设备不支持蓝牙。"),
    ("订单已经发货了。订单还没有发货。", "订单还没有发货。"),
    ("上个月销量上升了。上个月销量下降了。", "上个月销量下降了。"),
    ("门票是八十元。门票是一百二十元。", "门票是一百二十元。"),
    ("会议在周二举行。请带上电脑。会议在周五举行。", "会议在周五举行。"),
    ("公司有五十名员工。公司有两百名员工。", "公司有两百名员工。"),
    ("Pro 版每月 30 元。Pro 版每月 50 元。", "Pro 版每月 50 元。"),
    ("这家酒店提供免费早餐。这家酒店的早餐需要另外付费。", "这家酒店的早餐需要另外付费。"),
]

CLEAN = [
    "The ground floor costs $900. The top floor costs $1,400.",
    "Pier 1 takes 12 boats. Pier 2 takes 12 boats. Pier 3 takes 30 boats.",
    "Plan A is approved. Plan B is not approved.",
    "Friday night costs $90. Saturday night costs $130.",
    "In 2010 the town had 3 schools. In 2020 the town had 5 schools.",
    "The town had 3 schools in 2010. The town had 5 schools in 2020.",
    "Exports rose in March. Exports fell in April.",
    "Exports rose in the first quarter. Exports fell in the second quarter.",
    "Exports rose. Imports fell.",
    "The clinic is open on Monday. The clinic is open on Tuesday. The clinic is closed on Sunday.",
    "The clinic opens at 8 am. The clinic closes at 6 pm.",
    "Some guests liked the room. Some guests did not like the room.",
    "One reviewer said the bread was good. Another said the bread was bad.",
    "The lift was broken. The lift is not broken.",
    "The lamp is on. Then, the lamp is off.",
    "The fare was $3. The fare is now $4.",
    "Before the repair, the roof leaked. After the repair, the roof did not leak.",
    "If you book early, the fare is $30. If you book late, the fare is $50.",
    "The treatment may work. The treatment may not work.",
    "The tent is roomy. The tent is not waterproof.",
    "The café sells hot drinks. The café sells cold drinks.",
    "The bus stops at Elm Street. The bus stops at Mill Road.",
    "Entry is free for children. Entry costs $8 for adults.",
    "Unopened tins can be returned. Opened tins cannot be returned.",
    "You can enable alerts. You can disable alerts.",
    "Add 2 cups of flour. Stir well. Add 3 cups of flour.",
    "The trail is 5 km long. The trail is 5,000 metres long.",
    "The hall holds about 300 people. The hall holds 310 people.",
    "The repair takes 3 to 5 days. The repair takes 4 days.",
    "The studio is small. It costs $700. The loft is large. It costs $1,500.",
    "The Lite tier is for pupils. The upload limit is 2 GB. The Max tier is for schools. The upload limit is 90 GB.",
    "## Kayak\nThe deposit is $50.\n\n## Canoe\nThe deposit is $80.",
    "**Kayak**\n- Deposit: $50\n- It has a rudder.\n\n**Canoe**\n- Deposit: $80\n- It has no rudder.",
    "1. Morning tour\n   - The guide is included.\n2. Night tour\n   - The guide is not included.",
    "Pros:\n- The screen is bright.\n\nCons:\n- The screen is not large.",
    "| Boat | Deposit | Roof |\n|---|---|---|\n| Kayak | $50 | no |\n| Barge | $400 | yes |",
    "Name: Ada\nAge: 31\n\nName: Ben\nAge: 44",
    "The fee is $20. Sorry, I was wrong: the fee is $25.",
    "```\nThe flag is set.\nThe flag is not set.\n```",
    "小杯每杯十二元。大杯每杯十八元。",
    "一号仓库存放三百箱货物。二号仓库存放五百箱货物。",
    "2019年公司有四十名员工。2024年公司有三百名员工。",
    "有些顾客喜欢这道菜。有些顾客不喜欢这道菜。",
    "标准间每晚三百元，最多可以住两个人。家庭房每晚五百元，最多可以住四个人。",
    "这台设备支持蓝牙。这台设备不支持红外。",
    "这个办法非常有效。这个办法有效。",
    "本店周一营业。本店周日不营业。",
    "北京今天下雨。上海今天不下雨。",
    "这款手机支持快充。这款手机支持双卡。",
    "成人票是八十元。儿童票是四十元。",
]


@pytest.mark.parametrize(("output", "quote"), CLASHES)
def test_a_clash_is_found_once_at_the_later_claim(clashes, output, quote):
    [finding] = clashes(output)
    assert finding.quote.startswith(quote)
    assert output[finding.start : finding.end] == finding.quote
    [other] = finding.evidence
    assert (other.id, output[other.start : other.end]) == ("output", other.quote)
    assert other.end <= finding.start


@pytest.mark.parametrize("output", CLEAN)
def test_other_subjects_times_and_cases_do_not_clash(clashes, output):
    assert not clashes(output)


def test_the_message_shows_both_sides(clashes):
    [finding] = clashes("The permit costs €45. The permit costs €60.")
    assert "The permit costs €45" in finding.message
    assert "The permit costs €60" in finding.message


def test_a_clash_is_found_across_a_long_text(clashes):
    filler = " ".join(f"Barn {n} holds {40 + n} bales and is swept every {n % 5 + 2} days." for n in range(1, 200))
    [finding] = clashes(f"The auction is on Monday. {filler} The auction is on Saturday.")
    assert finding.evidence[0].quote == "The auction is on Monday."


@pytest.mark.parametrize(
    ("prompt", "count"), [("Give me a verse that is full of opposites.", 0), ("Can I get in by the side gate?", 1)]
)
def test_what_the_user_asked_to_be_made_up_does_not_clash(clashes, prompt, count):
    assert len(clashes("The gate is locked. The gate is unlocked.", prompt=prompt)) == count


def test_a_tables_parts_do_not_clash_with_their_total(clashes):
    table = "| Item | Weekly |\n|---|---|\n| Desk | £45 |\n| Locker | £12 |"
    assert not clashes(f"The weekly rent comes to £57.\n\n{table}")
