"""Ties each figure of an answer to the evidence or the conversation, or has the calculator derive it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dlos_facts.calculator.figures import AMOUNTS, Figure, worked_out
from dlos_facts.calculator.limits import comparisons
from dlos_facts.calculator.moments import worked_out_moment
from dlos_facts.calculator.terms import Term
from dlos_facts.question import Question
from dlos_facts.selection import Selector
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, ends

# In bits, by where a figure stands: how unlikely it is to go into the one at hand.
_IN_SENTENCE, _IN_ANSWER, _IN_EVIDENCE = 1.2, 2.0, 2.0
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
    working: Term | None = None
    spelling: str = ""
    """The evidence's, where that has other digits: the reader cannot see that two weeks are 14 days."""

    @property
    def note(self) -> str:
        """What the reader is told, after the figure."""
        if self.working:
            return f"[= {self.working.working}]"
        is_small_count = self.value.kind == pb.VALUE_KIND_NUMBER and self.value.amount in _SMALL_COUNTS
        return f"[= {self.spelling}]" if self.spelling else "" if self.is_stated or is_small_count else "[?]"


class Worksheet:
    """For one window of an answer, and the passages that it is read against."""

    def __init__(self, text: str, question: Question, passages: Sequence[pb.Passage], selector: Selector) -> None:
        self._text, self._question, self._selector = text, question, selector
        self._passages = [passage for passage in passages if passage.values]
        self._given = [Figure(v, p.text[v.start : v.end], 0) for p in self._passages for v in p.values]
        self._given += question.figures

    def entries(self, sentences: Sequence[pb.Sentence], first: int, end: int) -> list[Entry]:
        """For the sentences from `first` to `end`. The figures of those around them may go into a working."""
        near = range(max(0, first - _NEAR_SENTENCES), min(len(sentences), end + _NEAR_SENTENCES // 2))
        stated = {(n, v.start): self.stating(v) for n in near for v in sentences[n].values}
        grounded = {place for place, figures in stated.items() if figures or place[0] < first}
        entries, searches = [], 0
        for number in range(first, end):
            given = None
            for value in (v for v in sentences[number].values if v.kind != pb.VALUE_KIND_ORDINAL):
                place, target = (number, value.start), Figure(value, self._said(value), 0)
                is_open, working = _is_open(value, stated[place]), None
                if (is_open or self._may_be_the_users(value)) and searches < _MOST_SEARCHES:
                    searches += 1
                    given = given or self._figures_for(sentences[max(0, number - 1) : number + 1])
                    own = self._own_figures(sentences, near, number, grounded - {place})
                    working = _derived(target, [*given, *own]) if is_open else _from_the_users(target, given)
                    grounded |= {place} if working else set()
                entries.append(Entry(value, bool(stated[place]), working, _spelling(target, stated[place])))
        return entries

    def limits(self, sentences: Sequence[pb.Sentence]) -> list[str]:
        figures = self._figures_for(sentences)
        own = [figure for figure in self._question.figures if figure.passage]
        return comparisons(own, figures[len(self._question.figures) :]) if own else []

    def stating(self, value: pb.Value) -> list[Figure]:
        """The figures that bear it out. A range may be stated as its two ends."""
        figures = [given for given in self._given if compare(value, given.value) is Match.AGREES]
        if not figures and value.HasField("range_end") and (parts := ends(value)) != [value]:
            return [Figure(value, self._said(value), 0)] if all(map(self.stating, parts)) else []
        return figures

    def _may_be_the_users(self, value: pb.Value) -> bool:
        """Whether a figure that the evidence has could also follow from one that the user gave."""
        given = [figure.value for figure in self._question.figures if figure.value.kind in AMOUNTS]
        is_measured = value.kind in (pb.VALUE_KIND_MONEY, pb.VALUE_KIND_QUANTITY) and not value.HasField("range_end")
        return is_measured and bool(given) and all(compare(value, each) is not Match.AGREES for each in given)

    def _figures_for(self, sentences: Sequence[pb.Sentence]) -> list[Figure]:
        terms = {*self._question.terms, *(term for sentence in sentences for term in sentence.terms)}
        ranked = sorted(self._passages, key=lambda passage: -self._selector.overlap(terms, passage))
        figures = list(self._question.figures)
        for rank, passage in enumerate(ranked, 1):
            cost = _IN_EVIDENCE + 0.9 * math.log2(rank) + 0.4 * math.log2(len(passage.values))
            figures += [Figure(v, passage.text[v.start : v.end], cost, passage, rank) for v in passage.values]
        return figures

    def _own_figures(
        self, sentences: Sequence[pb.Sentence], near: range, number: int, grounded: set[tuple[int, int]]
    ) -> Iterator[Figure]:
        sides = defaultdict(list)
        for other in near:
            for value in (v for v in sentences[other].values if (other, v.start) in grounded):
                cost = _IN_SENTENCE if other == number else _IN_ANSWER + 0.5 * math.log2(abs(other - number))
                side = (other > number) - (other < number)
                sides[side].append(Figure(value, self._said(value), cost, None, ("answer", side)))
        return (figure for figures in sides.values() for figure in figures)

    def _said(self, value: pb.Value) -> str:
        return self._text[value.start : value.end].replace("*", "")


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


def _from_the_users(target: Figure, figures: Sequence[Figure]) -> Term | None:
    others = [figure for figure in figures if compare(target.value, figure.value) is not Match.AGREES]
    working = worked_out(target, others, _PLAINLY_DERIVED)
    is_theirs = working and any(passage.origin in (pb.ORIGIN_USER, pb.ORIGIN_PROMPT) for passage in working.passages)
    return working if is_theirs else None


def _derived(target: Figure, figures: Sequence[Figure]) -> Term | None:
    value = target.value
    if value.HasField("range_end") and (parts := ends(value)) != [value]:
        near, far = (_derived(target._replace(value=part), figures) for part in (parts[0], parts[-1]))
        return near._replace(working=f"{near.working} to {far.working}") if near and far else None
    workings = (worked_out_moment(value, figures), worked_out(target, figures) if value.kind in AMOUNTS else None)
    return min(filter(None, workings), key=lambda term: term.cost, default=None)
