import math
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos.text.passages import read_passages
from dlos.text.values import field_values, find_values
from dlos_sdk.v1.analysis_pb2 import ORIGIN_EVIDENCE, Bound, ValueKind
from dlos_sdk.values import Match, compare, ends, keys


def describe(value):
    """A value in short, such as "about money 5..7 USD?". The question mark says that it is ambiguous."""
    kind = ValueKind.Name(value.kind).removeprefix("VALUE_KIND_").lower()
    amounts = [value.amount, value.range_end] if value.HasField("range_end") else [value.amount]
    if kind == "date" and len(amounts) == 1:
        body = f"{value.year}-{value.month}-{value.day}"
    elif kind == "time":
        body = "..".join(f"{int(minutes) // 60}:{int(minutes) % 60:02}" for minutes in amounts)
    else:
        body = "" if kind == "identifier" else "..".join(f"{amount:.10g}" for amount in amounts)
    bound = Bound.Name(value.bound).removeprefix("BOUND_").lower() if value.bound else ""
    body += f"|{value.other_amount:.10g}" * value.HasField("other_amount")
    period = value.period and f"/{value.period}"
    return " ".join(filter(None, (bound, kind, body, value.unit))) + "?" * value.ambiguous + period


def described(marked, read=find_values):
    """Read a text whose expected spans are in square brackets, and check those spans."""
    text = marked.replace("[", "").replace("]", "")
    values = read(text)
    for value in reversed(values):
        text = f"{text[: value.start]}[{text[value.start : value.end]}]{text[value.end :]}"
    assert text == marked
    return "; ".join(map(describe, values))


NUMBERS = [
    ("[1,234,567.5] and [.5]", "number 1234567.5; number 0.5"),
    ("it fell to [-7] overnight", "number -7"),
    ("[１２３]", "number 123"),
    ("[1/2], [½], [1 1/2] or [2¾]", "number 0.5; number 0.5; number 1.5; number 2.75"),
    ("[two-thirds] of them", "number 0.6666666667"),
    ("[twenty-five] guests", "number 25"),
    ("[a dozen] eggs, [two dozen] rolls, [half a dozen] figs", "number 12; number 24; number 6"),
    ("[two hundred thousand] seats", "number 200000"),
    ("[one hundred and five] seats", "number 105"),
    ("[three point five million] seats", "number 3500000"),
    ("[two] [three]-seaters", "number 2; number 3"),
    ("[5k] fans, [2.5M] views, [4 bn] clicks", "number 5000; number 2500000; number 4000000000"),
    ("only [one] bag", "number 1"),
    ("a [3]-[1] win", "number 3; number 1"),
    ("[2000] visitors", "number 2000"),
    ("[3]x faster", "number 3"),
    ("[两百]人", "number 200"),
    ("[三百零五]人，[三百五]人，[一万二千]人", "number 305; number 350; number 12000"),
    ("[3万5]人，[1亿2000万]人", "number 35000; number 120000000"),
    ("[三]个人", "number 3"),
    ("[三点五亿]", "number 350000000"),
    ("[三分之一]", "number 0.3333333333"),
    ("[100]，[200]", "number 100; number 200"),
]
MONEY_AND_SHARES = [
    ("[$1.5 million]", "money 1500000 USD?"),
    ("[$3M], [£2bn], [€5k]", "money 3000000 USD?; money 2000000000 GBP; money 5000 EUR"),
    ("[$ 5 million]", "money 5000000 USD?"),
    ("[US$40], [CAD 12], [USD30], [$9 AUD]", "money 40 USD; money 12 CAD; money 30 USD; money 9 AUD"),
    ("[fifty euros] and [75 cents]", "money 50 EUR; money 0.75"),
    ("a balance of [-$12.50]", "money -12.5 USD?"),
    ("[2] [$5] coupons", "number 2; money 5 USD?"),
    ("[$1999]", "money 1999 USD?"),
    ("[3.2亿元]，[五十块]，[￥88]", "money 320000000 CNY; money 50 CNY; money 88 CNY?"),
    ("[一千万元]", "money 10000000 CNY"),
    ("[5 %], [12.5 per cent], [ten percent]", "percent 5; percent 12.5; percent 10"),
    ("[百分之二十]，[八折]，[八五折]，[三成]", "percent 20; percent 80; percent 85; percent 30"),
    ("[百分之百]", "percent 100"),
]
QUANTITIES = [
    ("a [30-day] trial", "quantity 2592000 s"),
    ("a [seven-year] lease", "quantity 84 month"),
    ("a then-[17-year]-old", "quantity 204 month"),
    ("[half an hour]", "quantity 1800 s"),
    ("[an hour and a half]", "quantity 5400 s"),
    ("book [a week] in advance", "quantity 604800 s"),
    ("stop eating [an hour] before the scan", "quantity 3600 s"),
    ("give [a day]'s notice", "quantity 86400 s"),
    ("[2] drops a day after meals, or twice a day before them", "number 2"),
    ("[two and a half hours]", "quantity 9000 s"),
    ("[2 hours 30 minutes]", "quantity 9000 s"),
    ("a [6-foot-6] guard", "quantity 1.9812 m"),
    ("[1h30min]", "quantity 5400 s"),
    ("[one year] later", "quantity 12 month"),
    ("[3 business days]", "quantity 3 business day"),
    ("[50 g], [50mg]", "quantity 0.05 kg; quantity 5e-05 kg"),
    ("[5m], [2 km]", "quantity 5 m; quantity 2000 m"),
    ("[250 ml], [3 hectares], [36 km/h]", "quantity 0.25 l; quantity 30000 m2; quantity 10 m/s"),
    ("[212°F], [-4 °C]", "quantity 100 °C; quantity -4 °C"),
    ("[16GB], [2 kWh], [60 W]", "quantity 1.6e+10 byte; quantity 7200000 J; quantity 60 W"),
    ("[$5] a day", "money 5 USD?/day"),
    ("[三十天]，[一个月]，[十分钟]", "quantity 2592000 s; quantity 1 month; quantity 600 s"),
    ("[半小时]，[一个半小时]，[一年半]", "quantity 1800 s; quantity 5400 s; quantity 18 month"),
    ("[五千克]，[3千米]，[零下5摄氏度]", "quantity 5 kg; quantity 3000 m; quantity -5 °C"),
    ("每周[三]次", "number 3/week"),
]
RANGES = [
    ("[10-15 minutes]", "quantity 600..900 s"),
    ("between [3 and 5]", "number 3..5"),
    ("[one to two weeks]", "quantity 604800..1209600 s"),
    ("[$3 to $5 million]", "money 3000000..5000000 USD?"),
    ("[10%–20%]", "percent 10..20"),
    ("[1500-2000 metres]", "quantity 1500..2000 m"),
    ("down from [9] to [4]", "number 9; number 4"),
    ("up [3%] to [40]", "percent 3; number 40"),
    ("[三到五天]，[两三天]", "quantity 259200..432000 s; quantity 172800..259200 s"),
    ("from [9 am to 5 pm]", "time 9:00..17:00"),
    ("[9-5pm], [1-5pm], [9am-5]", "time 9:00..17:00; time 13:00..17:00; time 9:00..17:00"),
    ("[11:0-20:0], [17:30-2:0], [7:0-11:0]", "time 11:00..20:00; time 17:30..2:00; time 7:00..11:00"),
    ("[9:00-5:00]", "time 9:00..17:00?"),
    ("[noon until midnight]", "time 12:00..0:00"),
    ("[下午两点到五点]", "time 14:00..17:00"),
    ("[Monday to Friday], [Mon–Fri], [weekdays]", "weekday 0..4; weekday 0..4; weekday 0..4"),
    ("[weekends], [Friday through Monday]", "weekday 5..6; weekday 4..0"),
    ("[周一至周五]，[周二到六]", "weekday 0..4; weekday 1..5"),
]
DATES_AND_TIMES = [
    ("[2025-03-04]T[10:30:00Z]", "date 2025-3-4; time 10:30"),
    ("[2025-03-04] [09:15]", "date 2025-3-4; time 9:15"),
    ("[March 4, 2025] or [4 Mar 2025]", "date 2025-3-4; date 2025-3-4"),
    ("the [4th of March], [Sept. 9], [June first]", "date 0-3-4; date 0-9-9; date 0-6-1"),
    ("[november 22nd , 1968]", "date 1968-11-22"),
    ("[March 2025]", "date 2025-3-0"),
    ("in [May], in [1961]", "date 0-5-0; date 1961-0-0"),
    ("the mid-[1990s]", "date 1990..1999"),
    ("[1961]-[65], [1914]-[1918]", "date 1961-0-0; date 1965-0-0; date 1914-0-0; date 1918-0-0"),
    ("[March 4]-[6, 2025]", "date 2025-3-4; date 2025-3-6"),
    ("[03/04/2025], [25/04/2025]", "date 2025-3-4?; date 2025-4-25"),
    ("under [18] may enter", "below number 18"),
    ("[2025年3月4日]，[二〇二五年]，[十月一日]", "date 2025-3-4; date 2025-0-0; date 0-10-1"),
    ("[27日]开业，[30日]内退款", "date 0-0-27; below quantity 2592000 s"),
    ("the '[80s]", "date 1980..1989"),
    ("[20世纪90年代]", "date 1990..1999"),
    ("[22:00], [6 pm], [6 p.m.], [12 am]", "time 22:00; time 18:00; time 18:00; time 0:00"),
    ("[7:30], [six o'clock], [5.45pm]", "time 7:30?; time 6:00?; time 17:45"),
    ("[8 in the evening]", "time 20:00"),
    ("[上午九点半]，[晚上8点15分]，[下午3:30]", "time 9:30; time 20:15; time 15:30"),
    ("[Tuesday], [周一]，[星期天]", "weekday 1; weekday 0; weekday 6"),
    ("[Sat] [9-1pm], [10am-2pm] [Sun]", "weekday 5; time 9:00..13:00; time 10:00..14:00; weekday 6"),
    ("[周五][晚上七点]", "weekday 4; time 19:00"),
]
RANKS_AND_CODES = [
    ("the [third] gate, [3rd], [twenty-first], [Q3]", "ordinal 3; ordinal 3; ordinal 21; ordinal 3"),
    ("[第三]季度，[三]季度", "ordinal 3; ordinal 3"),
    ("[A-1042], [HAT136], [acct_5512]", "identifier A1042; identifier HAT136; identifier ACCT5512"),
    ("[4XK9PL], [5G], [covid-19]", "identifier 4XK9PL; identifier 5G; identifier COVID19"),
    ("[(415) 555-0132], [+44 20 7946 0958]", "identifier 4155550132; identifier 442079460958"),
    ("[1.2.3], [v2.0]", "identifier 1.2.3; identifier 2.0"),
    ("order #[2024]", "identifier 2024"),
    ("订单[B7731]已发货", "identifier B7731"),
]
SEPARATORS = [
    ("[72 400] people, [3\u202f150\u202f000], [4 250,75 zł]", "number 72400; number 3150000; money 4250.75 PLN"),
    ("[CHF 12’480.50], [₹12,34,567]", "money 12480.5 CHF; money 1234567 INR"),
    ("[2.480,30 €], [7.250.000] seats", "money 2480.3 EUR; number 7250000"),
    ("[0,375 l], rated [4,5], [1,5 million]", "quantity 0.375 l; number 4.5; number 1500000"),
    ("[2,5-3,5 kg]", "quantity 2.5..3.5 kg"),
    ("[1,250], [1.25], [3.141], [$1.250]", "number 1250; number 1.25; number 3.141; money 1.25 USD?"),
    ("[€4.750], [€4.750 billion]", "money 4750|4.75 EUR; money 4750000000 EUR"),
    ("[2,750 kg] for [9,90 €]", "quantity 2.75|2750 kg; money 9.9 EUR"),
    ("flour;[2,750 kg]", "quantity 2.75|2750 kg"),
    ("seats [1],[2],[3] cost [1,250]", "number 1; number 2; number 3; number 1250"),
    ("sizes [8],[10] and [12]", "number 8; number 10; number 12"),
    ("take [2] [200 mg] tablets", "number 2; quantity 0.0002 kg"),
    ("the Pixel [9] [256 GB]", "number 9; quantity 2.56e+11 byte"),
    ("[192.168.100.200], version [4.20]", "identifier 192.168.100.200; identifier 4.20"),
    ("[80 kr], [CZK 90], [70 £]", "money 80 SEK?; money 90 CZK; money 70 GBP"),
]
PERIODS = [
    ("[$9]/mo, [$8] per user per year, [$7] weekly", "money 9 USD?/month; money 8 USD?/year; money 7 USD?/week"),
    ("[€6] per seat each month, [500] API calls a day", "money 6 EUR/month; number 500/day"),
    ("the annual fee is [£95]; Price per hour: [£3]", "money 95 GBP/year; money 3 GBP/hour"),
    ("[£40] [a year] ago; the annual plan is [£8], billed monthly", "money 40 GBP; quantity 12 month; money 8 GBP"),
]
BOUNDS = [
    ("about [300], nearly [$5]", "about number 300; about money 5 USD?"),
    ("over [4,000], more than [9], at least [2]", "above number 4000; above number 9; above number 2"),
    ("up to [8], no more than [6]", "below number 8; below number 6"),
    ("within [an hour]", "below quantity 3600 s"),
    ("[5+], [18] or older", "above number 5; above number 18"),
    ("约[五十]人，[30元]左右", "about number 50; about money 30 CNY"),
    ("[三]个以上，超过[20]，[二十多]人", "above number 3; above number 20; above number 20"),
    ("[7天]以内，不超过[10]", "below quantity 604800 s; below number 10"),
    ("至少有[两]个", "above number 2"),
    ("最近[三天]", "quantity 259200 s"),
]


@pytest.mark.parametrize(
    ("marked", "expected"),
    NUMBERS
    + MONEY_AND_SHARES
    + QUANTITIES
    + RANGES
    + DATES_AND_TIMES
    + RANKS_AND_CODES
    + SEPARATORS
    + PERIODS
    + BOUNDS,
)
def test_reads_values(marked, expected):
    assert described(marked) == expected


@pytest.mark.parametrize(
    "text",
    [
        "One of them said no one liked the one that one reviewer chose.",
        "It is the only one left.",
        "First, log in. Second, wait a moment.",
        "At first the third-party kit had no first aid.",
        "May I help? They march on. You may first ask Theresa May.",
        "She sat in the sun.",
        "Thousands came twice a day.",
        "我们一起买一些东西，一定要一个人去。",
        "十分感谢，千万别忘了，万一下雨就早一点走。",
        "百货商店的零件统一四处发放。",
        "",
    ],
)
def test_finds_nothing_in_words_that_only_look_like_values(text):
    assert described(text) == ""


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("total usd: [84.5].", "money 84.5 USD"),
        ("weight kg: [1961].", "quantity 1961 kg"),
        ("duration minutes: [90].", "quantity 5400 s"),
        ("discount percent: [15].", "percent 15"),
        ("price cents: [8450].", "money 84.5"),
        ("price usd cents: [8450].", "money 84.5 USD"),
        ("usd per day: [12].", "money 12 USD/day"),
        ("app version: [4.20].", "identifier 4.20"),
        ("min price: [12].", "number 12"),
        ("year: [1961].", "date 1961-0-0"),
        ("weight kg: [3 lb].", "quantity 1.36077711 kg"),
        ("hours, [monday]: [11:0-20:0].", "weekday 0; time 11:00..20:00"),
    ],
)
def test_field_takes_its_unit_from_the_key(marked, expected):
    def read(text):
        key = text.split(": ")[0]
        return field_values(text, len(key) + 2, key.replace(",", "").split())

    assert described(marked, read) == expected


PIECES = [
    *"0123456789  ,.:/-+$%_()一两三十百万亿点半年月日周第多折成½İ９tkme",
    *("one ", "a ", "half ", "hundred ", "million", "may ", "March ", " to ", "pm", "days", "first", "2025", "分之"),
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_valid_values(text):
    for values in (find_values(text), field_values(text, len(text) // 2, ["usd"])):
        previous_end = 0
        for value in values:
            assert previous_end <= value.start < value.end <= len(text)
            assert all(map(math.isfinite, (value.amount, value.range_end, value.precision, value.written)))
            assert compare(value, value) is Match.AGREES
            assert keys(value)
            previous_end = value.end


def test_any_two_values_can_be_compared():
    chance = random.Random(1)
    figures = [
        "0",
        "00",
        "1",
        "12",
        "250",
        "000",
        "1.250",
        "1,250",
        "2025",
        "9" * 21,
        "1e99",
        "1e-99",
        "½",
        "one",
        "三",
        "²",
        "٣",
    ]
    marks = [*",. '-/:;", "", " to ", " | ", "\n"]
    words = ["€", "$", " kr", " °F", " °C", "%", " months", " days", " mg", " million", "/mo", "version ", "over ", "-"]
    values = []
    for _ in range(600):
        parts = (chance.choice(kind) for _ in range(4) for kind in (words, figures, marks, figures))
        text = "".join(part for part in parts if chance.random() < 0.7)
        table = f"(in thousands)\n\n| a | b |\n|---|---|\n| c | {text} |"
        for passage in read_passages(chance.choice([text, table]), ORIGIN_EVIDENCE, "1"):
            values += passage.values
    assert any(value.scale for value in values)
    assert any(value.HasField("other_amount") for value in values)
    for value in values:
        assert compare(value, value) is Match.AGREES
        assert keys(value)
        for other in chance.sample(values, 5):
            assert all(compare(end, other) in Match for end in ends(value))


@pytest.mark.parametrize(
    ("caption", "header", "row", "amounts"),
    [
        ("Sales (in millions):", "| | 2024 |", "| Top 10 | $1,200 |", [10, 0, 1.2e9]),
        ("", "| £m | Total | Change |", "| Rent | 75 | 4% |", [75e6, 4]),
        ("", "| Town | People (thousands) | Parks |", "| Ely | 20 | 7 |", [20000, 7]),
        ("(in thousands, except per share)", "| | Total |", "| Earnings per share | $0.58 |", [0.58]),
        ("It is sold in thousands of shops.", "| | Price |", "| Tea | $4 |", [4]),
    ],
)
def test_figures_take_the_scale_of_their_table(caption, header, row, amounts):
    rule = "|---" * (header.count("|") - 1) + "|"
    *_, passage = read_passages(f"{caption}\n\n{header}\n{rule}\n{row}", ORIGIN_EVIDENCE, "1")
    assert [value.amount for value in passage.values] == amounts


@pytest.mark.parametrize("piece", ["9", "1,", "1-", "1.", "a_", "a1-", "九", "万", "one ", " "])
def test_time_grows_linearly(piece):
    def seconds(repeats):
        started = time.process_time()
        find_values(piece * repeats)
        return time.process_time() - started

    assert seconds(5000) < 30 * seconds(500) + 0.02
