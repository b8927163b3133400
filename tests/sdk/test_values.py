import pytest

from dlos.features.knowledge.reading.separated import read_csv
from dlos.text.passages import read_passages
from dlos.text.values import find_values
from dlos_sdk.v1.analysis_pb2 import ORIGIN_EVIDENCE
from dlos_sdk.values import Match, compare, ends, keys, sort_of


def value(text):
    (found,) = find_values(text)
    return found


EQUAL = [
    ("twenty-five", "25"),
    ("2 hours", "120 minutes"),
    ("30 days", "三十天"),
    ("1 year", "12 months"),
    ("1 month", "30 days"),
    ("1 year", "365 days"),
    ("3 business days", "3 days"),
    ("0.3 kg", "300 g"),
    ("212°F", "100°C"),
    ("$84.50", "84.5"),
    ("30", "30 days"),
    ("15%", "0.15"),
    ("1,961", "1961"),
    ("$5", "5 Canadian dollars"),
    ("¥500", "500元"),
    ("£20", "20 pounds"),
    ("3.2亿元", "320 million yuan"),
    ("March 2025", "2025-03-04"),
    ("2025", "March 4, 2025"),
    ("4 March", "2025年3月4日"),
    ("03/04/2025", "3 April 2025"),
    ("the 4th", "March 4"),
    ("4日", "3月4日"),
    ("the 1960s", "1961"),
    ("6 pm", "18:00"),
    ("6:00", "6 p.m."),
    ("11 am to 8 pm", "11:0-20:0"),
    ("weekdays", "Mon-Fri"),
    ("Q3", "the third quarter"),
    ("a1042", "A-1042"),
    ("+1 415 555 0132", "(415) 555-0132"),
    ("order 55120", "55120"),
]
AGREEING = [
    ("1.5 million", "1,520,000"),
    ("1,520,000", "1.5 million"),
    ("$84", "$84.20"),
    ("5 miles", "8 km"),
    ("350°F", "177°C"),
    ("1 month", "31 days"),
    ("6 months", "180 days"),
    ("about 300", "307"),
    ("over 4,000", "4,200"),
    ("over 4,000", "over 4,000"),
    ("within 30 days", "30 days"),
    ("30 days", "within 30 days"),
    ("under $100", "$95"),
    ("15 minutes", "10-15 minutes"),
    ("up to 15 minutes", "10-15 minutes"),
    ("8 pm", "11:0-20:0"),
    ("Wednesday", "Monday to Friday"),
    ("Sunday", "Friday to Monday"),
    ("weekends", "Friday to Monday"),
]
DIFFERING = [
    ("30 days", "31 days"),
    ("30 days", "28 days"),
    ("$84", "$48"),
    ("$84.40", "$84"),
    ("300", "307"),
    ("about 300", "350"),
    ("1.5 million", "1.6 million"),
    ("1 hour", "80 minutes"),
    ("1 year", "18 months"),
    ("1 month", "45 days"),
    ("50 g", "50 mg"),
    ("30 days", "30 hours"),
    ("70°F", "70°C"),
    ("$20", "€20"),
    ("US$20", "C$20"),
    ("over 4,000", "3,000"),
    ("over 4,000", "under 4,000"),
    ("over 50", "2 million"),
    ("within 90 days", "within 60 days"),
    ("within 30 days", "within 28 days"),
    ("12 minutes", "10-15 minutes"),
    ("10-20 minutes", "10-15 minutes"),
    ("10-15 minutes", "15 minutes"),
    ("March 5, 2025", "March 4, 2025"),
    ("March 2024", "March 4, 2025"),
    ("the 1970s", "1961"),
    ("6 am", "18:00"),
    ("11 am to 9 pm", "11:0-20:0"),
    ("Wednesday", "Friday to Monday"),
    ("Monday to Saturday", "weekdays"),
    ("3rd", "4th"),
    ("A-1042", "A-1024"),
    ("1.2.3", "12.3.0"),
]
UNRELATED = [
    ("March 4", "$4"),
    ("5 kg", "5 minutes"),
    ("5%", "$5"),
    ("31", "30 days"),
    ("3rd", "3"),
    ("March 4", "1961"),
]


@pytest.mark.parametrize(("one", "other"), EQUAL)
def test_spellings_agree_both_ways_and_share_a_key(one, other):
    assert compare(value(one), value(other)) is Match.AGREES
    assert compare(value(other), value(one)) is Match.AGREES
    assert set(keys(value(one))) & set(keys(value(other)))


@pytest.mark.parametrize(("claimed", "stated"), AGREEING)
def test_agrees(claimed, stated):
    assert compare(value(claimed), value(stated)) is Match.AGREES


@pytest.mark.parametrize(("claimed", "stated"), DIFFERING)
def test_differs(claimed, stated):
    assert compare(value(claimed), value(stated)) is Match.DIFFERS
    assert sort_of(value(claimed)) == sort_of(value(stated))


@pytest.mark.parametrize(("claimed", "stated"), UNRELATED)
def test_unrelated(claimed, stated):
    assert compare(value(claimed), value(stated)) is Match.UNRELATED


@pytest.mark.parametrize(
    ("text", "amounts"), [("1-2 minutes", [60, 120]), ("Friday to Monday", [4, 5, 6, 0]), ("$5", [5])]
)
def test_ends_are_single_values(text, amounts):
    singles = ends(value(text))
    assert [single.amount for single in singles] == amounts
    assert all(compare(single, value(text)) is Match.AGREES for single in singles)


def last_value(text):
    return [value for passage in read_passages(text, ORIGIN_EVIDENCE, "1") for value in passage.values][-1]


def table(scale):
    return f"(in {scale})\n\n| | Total |\n|---|---|\n| Sales | $7,310 |"


@pytest.mark.parametrize(
    ("stated", "agreeing", "differing"),
    [
        ("€4.750", ["€4,750", "€4.75"], ["€475"]),
        ("$25 a week", ["$25", "$25/wk"], ["$25 per day"]),
        ("90 kr", ["NOK 90", "90 DKK"], ["90 zł"]),
        ("version 4.20", ["4.20", "v4.20"], ["version 4.2"]),
        (table("thousands"), ["$7.3 million", "7,310 thousand", "$7,310"], ["$7.3 billion", table("millions")]),
        (read_csv("name;weight kg\nFlour;2,750").chunks[0].text, ["2.75 kg", "2750 kg"], ["275 kg"]),
        (read_csv('name,weight kg\nFlour,"2,750"').chunks[0].text, ["2750 kg"], ["2.75 kg"]),
    ],
)
def test_value_carries_what_its_surroundings_say(stated, agreeing, differing):
    for claimed in agreeing:
        assert compare(last_value(claimed), last_value(stated)) is Match.AGREES
    for claimed in differing:
        assert compare(last_value(claimed), last_value(stated)) is Match.DIFFERS
