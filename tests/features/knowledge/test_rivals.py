"""Alike documents in a real collection. Every vector is the same, so no model is loaded."""

from contextlib import closing
from datetime import date, timedelta

import numpy as np
import pytest

from dlos.features.knowledge.collection import Known, quantised
from dlos.features.knowledge.excerpts import sentences_of
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.reading.formats import read_file
from dlos.features.knowledge.search import Search
from dlos.features.knowledge.subjects import Subject

VECTOR = np.full(4, 0.5, "<f4").tobytes()
FEE = "The monthly fee is ${}, and is billed in advance."
NOW, SOON = date.today().year, date.today() + timedelta(days=2)
YEARS = {f"terms-{NOW - 1}.md": FEE.format(11), f"terms-{NOW}.md": FEE.format(22)}
AHEAD = {f"terms-{NOW}.md": FEE.format(11), f"terms-{NOW + 1}.md": FEE.format(22)}
PLANS = {"a.md": f"# Alder plan\n{FEE.format(11)}", "b.md": f"# Birch plan\n{FEE.format(22)}"}


@pytest.fixture
def shown(tmp_path):
    def of(documents, claim, question=""):
        with closing(Library(tmp_path)) as library:
            with library.change("acme", "docs") as change:
                for name, text in documents.items():
                    content = read_file(name, text.encode())
                    change.put(name, Known("", name, ""), content, [quantised(VECTOR)] * len(content.chunks))
                change.prepare("model")
                change.commit()
            with library.open("acme", "docs", "model") as opened:
                search = Search(opened.snapshot, opened.indexes, f"{question} {claim}", (question, VECTOR))
                chosen = opened.chosen(search, Subject.of(claim, ()), [claim, question], search.hits(claim, VECTOR))
        return " ".join(f"{each.heading}: {each.text}" for excerpt in chosen for each in sentences_of(excerpt))

    return of


@pytest.mark.parametrize(
    ("documents", "question", "fees"),
    [
        (PLANS, "how much is birch?", [22]),
        (PLANS, "Is Alder or Birch cheaper?", [11, 22]),
        (PLANS, "How much is it?", [11, 22]),
        ({"spain/terms.md": FEE.format(11), "italy/terms.md": FEE.format(22)}, "What do I pay in Italy?", [22]),
        ({"a.md": f"# Plans\n## alder\n{FEE.format(11)}\n## birch\n{FEE.format(22)}"}, "and birch?", [22]),
        ({"home-plus.md": FEE.format(11), "home.md": FEE.format(22)}, "how much is home?", [22]),
        ({"office-50.md": FEE.format(11), "office-100.md": FEE.format(22)}, "how much is office 100?", [22]),
        (YEARS, "I was wondering how much it is", [22]),
        (YEARS, f"What was it in {NOW - 1}?", [11]),
        (YEARS, "What was it last year?", [11]),
        (YEARS, "Has it changed?", [11, 22]),
        (YEARS, "My son was born in 2012. What does he pay?", [22]),
        (AHEAD, "How much is it?", [11]),
        (AHEAD, "What will it be next year?", [22]),
        (AHEAD, f"And in {NOW + 1}?", [22]),
        (AHEAD, "Is it going up?", [11, 22]),
        (AHEAD, f"How much is it now, and in {NOW + 1}?", [11, 22]),
        ({"terms.md": FEE.format(11), f"terms-{NOW + 1}.md": FEE.format(22)}, "How much is it?", [11]),
        ({"a.md": f"# Fees\n{FEE.format(11)}", "b.md": f"# Fees\nValid from {SOON}. {FEE.format(22)}"}, "", [11]),
        ({"archive/fees.md": FEE.format(11), "fees.md": FEE.format(22)}, "How much is it?", [22]),
        ({f"{n}x.md": f"# Fees\nValid from May {2024 + n}. {FEE.format(11 * n)}" for n in (1, 2)}, "", [22]),
        ({f"fees-{2024 + n}.csv": f"item,monthly fee\nRouter,${11 * n}" for n in (1, 2)}, "The router?", [22]),
        ({"fees.csv": "year,monthly fee\n2025,$11\n2026,$22"}, "", [11, 22]),
        ({"a.md": f"# History\n## 2025\n{FEE.format(11)}\n## 2026\n{FEE.format(22)}"}, "", [11, 22]),
    ],
)
def test_only_what_the_conversation_is_about_is_shown(shown, documents, question, fees):
    text = shown(documents, "The monthly fee is $11.", question)
    assert [fee for fee in (11, 22) if f"${fee}" in text] == fees


def test_the_year_in_which_somebody_joined_rules_out_no_edition(shown):
    assert "$22" in shown(YEARS, "The monthly fee is $22.", f"I joined in {NOW - 1}. What do I pay?")


def test_a_passage_is_read_with_what_only_its_path_says(shown):
    assert shown({"shop/spain.md": FEE.format(11)}, "It is $11 in Spain.").startswith("Spain: The monthly fee")


def test_what_only_another_plan_has_supports_nothing(shown):
    plans = PLANS | {"a.md": PLANS["a.md"] + "\n## Extras\nParking is free."}
    assert "Parking" not in shown(plans, "Parking is free.", "what do i get with birch")


def test_an_unlike_document_stays_though_the_question_names_another(shown):
    documents = {"returns.md": "Send items back within 30 days.", "delivery.md": "Couriers collect parcels for $4."}
    assert "$4" in shown(documents, "Couriers collect it for $4.", "How do returns work?")


def test_the_question_finds_what_the_claim_has_no_word_of(shown):
    documents = {f"{name}.md": f"That makes the {name} in all." for name in "abcdefgh"}
    assert "$74" in shown(documents | {"z.md": "Eye tests: $74."}, "That makes $89 in all.", "Price of two eye tests?")
