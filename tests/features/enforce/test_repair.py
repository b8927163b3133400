"""Repair on given faults. Text between « and » is at fault."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.core.errors import UnrepairableError
from dlos.features.enforce.repair.faults import Fault
from dlos.features.enforce.repair.prose import repaired_prose
from dlos.text.analysis import analyse
from dlos.text.grammar import Grammar
from dlos_sdk import ValidateRequest
from dlos_sdk.v1.checker_pb2 import Conversation

GRAMMAR = Grammar()


def repair(marked, least_kept=0.0, replacement=None, question="", cautions=()):
    text = re.sub("[«»]", "", marked)
    spans = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(re.finditer("«[^»]*»", marked))]
    faults = [Fault(start, end, replacement, of_claim=replacement is None) for start, end in spans]
    analysis = analyse(GRAMMAR, ValidateRequest(output=text), Conversation())
    cautions = cautions and [re.search(re.escape(caution), text).span() for caution in cautions]
    return repaired_prose(text, faults, analysis, least_kept, question, cautions)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("Tea is hot. «Ice is warm.» Jam is sweet.", "Tea is hot. Jam is sweet."),
        ("«Ice is warm.» Tea is hot.\n", "Tea is hot.\n"),
        ("Tea is hot.\n\n«Ice is warm.» Jam is sweet.", "Tea is hot.\n\nJam is sweet."),
        ("Tea is hot.\r\n\r\n«Ice is warm.»\r\n\r\nJam is sweet.", "Tea is hot.\r\n\r\nJam is sweet."),
        ("Tea is hot. «Ice is warm.» [2] Jam is sweet. [1]", "Tea is hot. Jam is sweet. [1]"),
        ("茶是热的。«冰是暖的。»果酱是甜的。", "茶是热的。果酱是甜的。"),
        # A wrong clause takes its sentence along.
        ("Tea is hot. The inn has a pool and «offers free parking.»", "Tea is hot."),
        ("«The inn has a pool»; the hostel has a garden. Tea is hot.", "Tea is hot."),
        ("茶是热的。这家酒店位于市中心，«酒店还提供免费早餐。»", "茶是热的。"),
        # What leans on a dropped sentence
        ("Tea is hot. «Ice is warm.» However, jam is sweet.", "Tea is hot. Jam is sweet."),
        ("Tea is hot. «Ice is warm.» This means that it melts.", "Tea is hot."),
        ("«The Blue Inn is in Rome.» It opens in May.", "The Blue Inn opens in May."),
        ("Tea is hot. «We also sell a toaster.» It costs $15. It is red. Jam is sweet.", "Tea is hot. Jam is sweet."),
        ("«Ice is warm.» Second, tea is hot.", "Tea is hot."),
        ("_«Ice is warm.» Tea is hot._", "_Tea is hot._"),
        # Marks
        ("**«Ice is warm.» Tea is hot.** Jam is sweet.", "**Tea is hot.** Jam is sweet."),
        ("**Tea is hot. «Ice is warm.»** Jam is sweet.", "**Tea is hot.** Jam is sweet."),
        ('She said "Tea is hot. «Ice is warm.»" Jam is sweet.', 'She said "Tea is hot." Jam is sweet.'),
        ("- **Drinks:** «Ice is warm.» Tea is hot.", "- **Drinks:** Tea is hot."),
        ("> «Ice is warm.» Tea is hot.", "> Tea is hot."),
        # Lists
        ("Facts:\n\n- «Ice is warm.»\n- Tea is hot.", "Facts:\n\n- Tea is hot."),
        ("1. Tea is hot.\n2. «Ice is warm.»\n3. Jam is sweet.", "1. Tea is hot.\n2. Jam is sweet."),
        ("1. «Ice is warm.» Tea is hot.\n2. Jam is sweet.", "1. Tea is hot.\n2. Jam is sweet."),
        ("1. «Ice is warm.»\n2. Tea is hot.\n\nAlso:\n1. Jam\n2. Pie", "1. Tea is hot.\n\nAlso:\n1. Jam\n2. Pie"),
        ("- «Ice is warm.»\n  - in June\n- Tea is hot.", "- Tea is hot."),
        ("Tea is hot.\n\nThe extras are:\n- «a spa»\n- «a gym»\n\nJam is sweet.", "Tea is hot.\n\nJam is sweet."),
        ("Tea is hot.\n\n«The $5 plan includes:»\n- a spa\n\nJam is sweet.", "Tea is hot.\n\nJam is sweet."),
        # Headings, tables and code
        ("# Menu\n## Cold\n«Ice is warm.»\n## Hot\nTea is hot.", "# Menu\n## Hot\nTea is hot."),
        ("Tea is hot.\n\n## Cold\n\n«Ice is warm.»\n\nHope this helps!", "Tea is hot.\n\nHope this helps!"),
        ("| a | b |\n|---|---|\n| ice | «warm» |\n| tea | hot |", "| a | b |\n|---|---|\n| tea | hot |"),
        ("Tea is hot.\n\nSee:\n\n| a | b |\n|---|---|\n| ice | «warm» |", "Tea is hot."),
        ("Tea is hot.\n\n| «a» | b |\n|---|---|\n| ice | warm |\n\nJam is sweet.", "Tea is hot.\n\nJam is sweet."),
        ("Tea is hot.\n\n```\nx = 1\n«y = 2»\n```\n\nJam is sweet.", "Tea is hot.\n\nJam is sweet."),
    ],
)
def test_dropping_leaves_sound_text(marked, expected):
    assert repair(marked) == expected


def test_a_replacement_may_span_parts():
    assert repair("The key is «ab.\n\ncd.» Keep it.", replacement="[key]") == "The key is [key] Keep it."


@pytest.mark.parametrize(
    ("marked", "caution"),
    [
        ("Tea is hot. «It stains.»", "It stains."),
        ("Tea is hot. «Jam is sour», so spit it out.", "spit it out"),
        ("Tea is hot. «Ice is warm.» This means that it burns.", "it burns"),
        ("Tea is hot.\n\nHazards:\n- «the steam»\n- the pot", "Hazards:"),
        ("Tea is hot.\n\n«The $5 plan has:»\n- no refunds", "no refunds"),
    ],
)
def test_a_caution_is_never_cut(marked, caution):
    assert repair(marked, cautions=["Tea is hot."]).startswith("Tea is hot.")
    with pytest.raises(UnrepairableError, match="drop a warning"):
        repair(marked, cautions=[caution])


def test_nothing_is_cut_where_cautions_cannot_be_told():
    assert repair("Tea is hot. Call «Ann».", replacement="[name]", cautions=None) == "Tea is hot. Call [name]."
    with pytest.raises(UnrepairableError, match="cannot be told"):
        repair("Tea is hot. «Ice is warm.»", cautions=None)


@pytest.mark.parametrize(
    ("question", "marked"),
    [
        ("What is it?", "Thanks for asking! «Ice is warm.» Tea is hot."),
        ("Is it cold?", "Yes. «Ice is warm.» Tea is hot."),
        ("How are the tea and the ice?", "Tea is hot. «Ice is warm.» Jam is sweet."),
    ],
)
def test_what_is_left_answers_the_question(question, marked):
    assert "Tea is hot." in repair(marked)
    with pytest.raises(UnrepairableError, match="not answer the question"):
        repair(marked, question=question)


def test_what_was_not_asked_can_go():
    assert repair("Tea is hot. «Ice is warm.»", question="I had ice today. How is the tea?") == "Tea is hot."


@pytest.mark.parametrize(
    "marked",
    [
        "«Ice is warm.»",
        "Of course! «Ice is warm.» Is there anything else I can help with?",
        "Here is the summary:\n\n«Ice is warm.»",
        "Tea is hot. «Ice is warm.» «Jam is sour.» «Pie is thin.» «Milk is red.»",
    ],
)
def test_an_answer_is_never_gutted(marked):
    with pytest.raises(UnrepairableError, match="too little"):
        repair(marked, least_kept=0.3)


MARKDOWN = st.lists(
    st.sampled_from(
        [
            *(
                "Tea is hot.",
                "It is 3.5 m.",
                "**Bold**",
                "Try:",
                "好的。",
                "word",
                " ",
                " ",
                "\n",
                "\n",
                "\n\n",
                "\r\n",
            ),
            *("- ", "1. ", "7. ", "  ", "## ", "> ", "| a | b |", "|---|---|", "```", '"', "(", "However, ", " [1]"),
        ]
    ),
    max_size=25,
).map("".join)


@given(MARKDOWN)
def test_with_no_fault_nothing_changes(text):
    kept = repaired_prose(text, [], analyse(GRAMMAR, ValidateRequest(output=text), Conversation()), None, "Why?", None)
    # Only marks with no text behind them can go, at the end.
    assert text.startswith(kept.rstrip())
    assert not re.search("[a-z好]", text[len(kept.rstrip()) :])


@given(MARKDOWN, MARKDOWN)
def test_a_dropped_claim_never_survives(before, after):
    try:
        kept = repair(f"{before}«Zebras fly.»{after}")
    except UnrepairableError:
        kept = ""
    assert "Zebras" not in kept
