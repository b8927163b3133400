"""Ties each figure of an answer to the evidence or the conversation, or has the calculator derive it."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from dlos_facts.calculator.figures import AMOUNTS, Figure
from dlos_facts.calculator.limits import comparisons
from dlos_facts.calculator.terms import Term, spelled
from dlos_facts.calculator.weighing import BELIEVED, Puzzle, Verdict, verdict_on
from dlos_facts.operands import EvidenceFigures, Place, own_figures, said_of
from dlos_facts.question import Question
from dlos_facts.selection import Selector
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, ends

_NEAR_SENTENCES = 12
_MOST_SEARCHES = 24
_NUMERAL = re.compile(r"\d+(?:[,. ']\d+)*")
# These are as often the writer's own: "one of the two".
_SMALL_COUNTS = (1, 2, 3)
# A figure that a source has may still be worked out from the user's, if in so few bits.
_PLAINLY_DERIVED = 6.5


class Entry(NamedTuple):
    value: pb.Value
    is_stated: bool
    spelling: str = ""
    """The evidence's, where that has other digits: the reader cannot see that two weeks are 14 days."""
    verdict: Verdict = Verdict()
    puzzle: Puzzle | None = None
    """What the calculator was given, if no source has the figure."""

    @property
    def working(self) -> Term | None:
        return self.verdict.working

    @property
    def is_derived(self) -> bool:
        return self.working is not None and self.verdict.belief >= BELIEVED

    @property
    def rival(self) -> str:
        """The working that the writer seems to have got wrong."""
        term = self.verdict.rival
        return "" if not term else f"{term.working} = {spelled(round(term.amount, 2))}" if term.amount else term.working

    @property
    def misses_its_list(self) -> bool:
        """Any other rival is too often not the one that the writer meant, to be shown to a person."""
        term = self.verdict.rival
        return term is not None and term.step == "total" and all(each.traits.get("listed") for each in term.figures)

    @property
    def note(self) -> str:
        """What the reader is told, after the figure."""
        if self.working:
            return f"[{'=' if self.is_derived else 'maybe'} {self.working.working}]"
        if self.rival:
            return f"[wrong, {self.rival}]"
        return f"[= {self.spelling}]" if self.spelling else "" if self.is_stated or _is_small(self.value) else "[?]"


class Worksheet:
    """For one window of an answer, and the passages that it is read against."""

    def __init__(self, text: str, question: Question, passages: Sequence[pb.Passage], selector: Selector) -> None:
        self._text, self._question = text, question
        self._evidence = EvidenceFigures(passages, question, selector)
        self._given = [Figure(v, p.text[v.start : v.end], 0) for p in passages for v in p.values] + question.figures

    def entries(self, sentences: Sequence[pb.Sentence], first: int, end: int) -> list[Entry]:
        """For the sentences from `first` to `end`. The figures of those around them may go into a working."""
        near = range(max(0, first - _NEAR_SENTENCES), min(len(sentences), end + _NEAR_SENTENCES // 2))
        stated = {(n, v.start): self.stating(v) for n in near for v in sentences[n].values}
        grounded = {place for place, figures in stated.items() if figures or place[0] < first}
        given = cache(lambda n: self._figures_for(sentences[n : n + 1], sentences[near.start : near.stop]))
        entries = {
            (n, v.start): Entry(v, bool(stated[n, v.start]), _spelling(self._said(v), stated[n, v.start]))
            for n in range(first, end)
            for v in sentences[n].values
            if v.kind != pb.VALUE_KIND_ORDINAL
        }
        unknown = {place for place, entry in entries.items() if _is_open(entry.value, stated[place])}

        def solve(place: Place) -> None:
            entry = entries[place]._replace(verdict=Verdict())
            own = own_figures(self._text, sentences, near, place, grounded) if place in unknown else ()
            puzzle = Puzzle(self._said(entry.value), [*given(place[0]), *own], is_asked=bool(self._question.text))
            entries[place] = entry = _solved(entry, puzzle, is_open=place in unknown)
            if entry.working and not any(figure.traits.get("ungrounded") for figure in entry.working.figures):
                grounded.add(place)

        searched = [p for p in entries if p in unknown or self._may_be_the_users(entries[p].value)][:_MOST_SEARCHES]
        for place in searched:
            solve(place)
        # A result often comes before the subtotal that it rests on.
        for place in searched:
            later = [entries[each] for each in searched if each > place and each in grounded and not stated[each]]
            used = [figure.value for entry in later if entry.working for figure in entry.working.figures]
            if later and entries[place].puzzle and not entries[place].is_derived and entries[place].value not in used:
                solve(place)
        return list(entries.values())

    def limits(self, sentences: Sequence[pb.Sentence]) -> list[str]:
        own = [figure for figure in self._question.figures if figure.passage]
        return comparisons(own, self._evidence.bearing_on(sentences, sentences)) if own else []

    def stating(self, value: pb.Value) -> list[Figure]:
        """The figures that bear it out. A range may be stated as its two ends."""
        figures = [given for given in self._given if compare(value, given.value) is Match.AGREES]
        if not figures and value.HasField("range_end") and (parts := ends(value)) != [value]:
            return [self._said(value)] if all(map(self.stating, parts)) else []
        return figures

    def _may_be_the_users(self, value: pb.Value) -> bool:
        """Whether a figure that the evidence has could also follow from one that the user gave."""
        given = [figure.value for figure in self._question.figures if figure.value.kind in AMOUNTS]
        is_measured = value.kind in (pb.VALUE_KIND_MONEY, pb.VALUE_KIND_QUANTITY) and not value.HasField("range_end")
        return is_measured and bool(given) and all(compare(value, each) is not Match.AGREES for each in given)

    def _said(self, value: pb.Value) -> Figure:
        return Figure(value, said_of(self._text, value), 0)

    def _figures_for(self, sentences: Sequence[pb.Sentence], answer: Sequence[pb.Sentence]) -> list[Figure]:
        return [*self._question.figures, *self._evidence.bearing_on(sentences, answer)]


def _solved(entry: Entry, puzzle: Puzzle, *, is_open: bool) -> Entry:
    """What needs no working gets one only if it is believed."""
    if not entry.is_stated and not _is_small(entry.value):
        return entry._replace(verdict=verdict_on(puzzle), puzzle=puzzle)
    if not is_open:
        others = [figure for figure in puzzle.figures if compare(entry.value, figure.value) is not Match.AGREES]
        puzzle = Puzzle(puzzle.target, others, _PLAINLY_DERIVED)
    solved = entry._replace(verdict=verdict_on(puzzle))
    used = solved.working.figures if solved.working and solved.is_derived else []
    return solved if any(is_open or "user" in figure.traits for figure in used) else entry


def _is_small(value: pb.Value) -> bool:
    return value.kind == pb.VALUE_KIND_NUMBER and value.amount in _SMALL_COUNTS


def _is_open(value: pb.Value, stating: Sequence[Figure]) -> bool:
    """A count is hardly borne out by a measure: "24 bottles" by "24 hours"."""
    if value.kind == pb.VALUE_KIND_NUMBER:
        return value.amount != 1 and all(figure.value.kind != value.kind for figure in stating)
    return not stating


def _spelling(said: Figure, stating: Sequence[Figure]) -> str:
    def is_plain(figure: Figure) -> bool:
        digits = ["".join(_NUMERAL.findall(each.text)) for each in (said, figure)]
        counts = [(each.value.kind, each.value.written or each.value.amount) for each in (said, figure)]
        return digits[0] == digits[1] if all(digits) or said.value.kind not in AMOUNTS else counts[0] == counts[1]

    alike = [figure for figure in stating if figure.value.kind == said.value.kind] or stating
    return "" if not alike or any(map(is_plain, alike)) else alike[0].text
