"""The notes that the reader gets, with no model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos_sdk import ValidateRequest
from training.reader.framed import frames_of

HIRE = (
    "A canoe costs $18 an hour. Paddles are $4.50 each. Clubs get 20% off. "
    "The first 50 km are included, and each further km costs $0.35. Boats must be back within 10 days."
)


def framed(output, prompt="", evidence=HIRE):
    (frame,) = frames_of(ValidateRequest(output=output, prompt=prompt, evidence=[{"text": evidence}]))
    return frame


@pytest.mark.parametrize(
    ("prompt", "output", "note"),
    [
        ("", "A canoe costs $18.", ""),
        ("", "A canoe costs $36.", "[?]"),
        ("What about a canoe each for my wife and me?", "That is $36 an hour.", "[maybe $18 × 2]"),
        ("A canoe for 7 hours?", "That is $126.", "[= $18 × 7 hours]"),
        ("A canoe for 7 hours?", "That is $131.17.", "[wrong, $18 × 7 hours = 126]"),
        ("A canoe for 7 hours, and 3 paddles?", "That is $139.50.", "[= $4.50 × 3 + $18 × 7 hours]"),
        ("Our club wants a canoe for 7 hours.", "Clubs pay $100.80.", "[= ($18 less 20%) × 7 hours]"),
        ("We went 83 km.", "The further km cost $11.55.", "[= $0.35 × (83 km − 50 km)]"),
        ("I took it on 25 February 2028.", "It must be back by 6 March.", "[= 25 February 2028 + 10 days]"),
        ("I took it on 25 February 2028.", "It must be back by 9 March.", "[wrong, 25 February 2028 + 10 days]"),
        ("I left at 9:40 and came back at 13:15.", "You were out for 215 minutes.", "[= 9:40 to 13:15]"),
        ("", "Boats must be back within 240 hours.", "[= 10 days]"),
    ],
)
def test_a_figure_is_stated_derived_or_unknown(prompt, output, note):
    assert framed(output, prompt).entries[-1].note == note


BILL = "\n\n- Canoe, 7 hours: $126\n- Paddles, 3: $13.50\n- Further km: $11.55"


@pytest.mark.parametrize(
    ("output", "note"),
    [
        ("That comes to $151.05:" + BILL, "[= $126 + $13.50 + $11.55]"),
        ("That comes to $161.05:" + BILL, "[wrong, $126 + $13.50 + $11.55 = 151.05]"),
        ("You pay $121.50 with the $4.50 paddle taken off the $126 hire.", "− $4.50]"),
        ("You pay $111.50 with the $4.50 paddle taken off the $126 hire.", "[wrong, "),
    ],
)
def test_a_figure_is_held_against_the_parts_that_the_answer_shows(output, note):
    assert note in framed(output, "A canoe for 7 hours, 3 paddles and 83 km?").entries[0].note


def test_two_figures_do_not_rest_on_each_other():
    entries = framed("The fee is $37.19, and twice that is $74.38.", "And for both?").entries
    assert (entries[0].note, entries[-1].working.figures[0].text) == ("[?]", "$37.19")


@pytest.mark.parametrize(
    ("output", "note"),
    [
        ("Sales grew by 12.5%.", "[= change from 6,400 to 7,200]"),
        ("Sales averaged $6.8 million.", "[= (7,200 + 6,400) ÷ 2]"),
        ("Sales grew by 17.3%.", "[?]"),
    ],
)
def test_a_tables_figures_are_worked_with_in_its_scale(output, note):
    table = "(in thousands)\n\n| | Year to June | |\n|-|-|-|\n| | 2031 | 2030 |\n| Sales | 7,200 | 6,400 |"
    frame = framed(output, evidence=table)
    assert frame.entries[-1].note == note
    assert "2030: 6,400" in frame.blocks[0].texts[-1]


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        ("I have had it for two weeks.", "two weeks > 10 days"),
        ("We went 49 km.", "49 km < 50 km"),
        ("I took it on 3 May, and today is 13 May.", "10 days = 10 days"),
    ],
)
def test_the_users_figure_is_held_against_the_limit(prompt, note):
    assert note in framed("That is fine.", prompt).question


VALUES = st.sampled_from(
    [
        *("0", "1", "-3", "$0", "-$12.50", "$1,299.99", "1.299,90 €", "0.001", "9" * 18, "2.5 million", "1e9"),
        *("0%", "100%", "-250%", "0 days", "3-5 business days", "900,000 years", "90 minutes", "18 months", "0.5 days"),
        *("-40 °F", "0 °C", "32 °F", "0 km", "29 February", "31 December 2999", "1 January 1001", "May 2031", "1999"),
        *("03/04/2025", "0:00", "23:59", "9 to 5 pm", "Sunday", "Friday to Monday", "about 7", "under 0", "A-17"),
    ]
)
SENTENCES = st.lists(
    st.tuples(st.sampled_from(["The total is", "less", "| a |", ". Then", "\n- per"]), VALUES), max_size=5
).map(lambda parts: " ".join(word for part in parts for word in part) + ".")


@settings(max_examples=300)
@given(SENTENCES, SENTENCES, SENTENCES)
def test_no_values_break_it_and_every_word_is_read_once(output, prompt, evidence):
    frames = frames_of(ValidateRequest(output=output, prompt=prompt, evidence=[{"text": evidence}]))
    read = "".join(output[word.start : word.end] for frame in frames for word in frame.words)
    assert read.rstrip(".|") == "".join(output.split()).rstrip(".|")


def test_a_long_answer_gets_windows_each_with_its_own_evidence():
    rooms = [f"Room {n} sleeps {2 + n % 5} and looks onto garden {n + 700}." for n in range(100, 400)]
    output = " ".join(f"From room {n} you can see garden {n + 700}." for n in (*range(110, 135), *range(370, 395)))
    frames = frames_of(ValidateRequest(output=output, evidence=[{"text": " ".join(rooms)}]))
    assert [word.text for frame in frames for word in frame.words if word.start < word.end] == output.split()
    assert len(frames) == 3
    for frame in frames:
        assert sum(block.words for block in frame.blocks) <= 600
        assert all(entry.is_stated for entry in frame.entries)
