"""The figures that could go into one of an answer's, each with how closely it bears on it."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

from dlos_facts.calculator.figures import AMOUNTS, Figure
from dlos_facts.question import Question
from dlos_facts.selection import Selector
from dlos_sdk.v1 import analysis_pb2 as pb

# In bits, by where a figure stands: how unlikely it is to go into the one at hand.
_IN_SENTENCE, _IN_ANSWER, _IN_EVIDENCE, _UNGROUNDED = 1.2, 2.0, 1.8, 0.5
_WORTH = {"sentence": 1.0, "question": 1.0, "answer": 0.5, "cell": 0.8}
_CELL_TERMS = 5
_LIST_LINE = re.compile(r"[ \t]*(?:[-*•+] |\d+[.)] |\|)")

Place = tuple[int, int]
"""A sentence's number, and where a value of it starts."""


class EvidenceFigures:
    def __init__(self, passages: Sequence[pb.Passage], question: Question, selector: Selector) -> None:
        self._passages = [passage for passage in passages if passage.values]
        self._asked, self._selector = set(question.terms), selector
        self._terms = [list(passage.terms) for passage in self._passages]

    def bearing_on(self, sentences: Sequence[pb.Sentence], answer: Sequence[pb.Sentence]) -> list[Figure]:
        """In the evidence's order. `sentences` are those of the figure at hand, among all of the `answer`."""
        said, all_said = ({term for each in some for term in each.terms} for some in (sentences, answer))
        cited = {source for sentence in answer for mark in sentence.marks for source in mark.cited}
        figures, overlaps = [], []
        for number, (passage, terms) in enumerate(zip(self._passages, self._terms, strict=True)):
            shared = [self._selector.overlap(words, passage) for words in (said, self._asked, all_said)]
            start = 0
            for value in passage.values:
                cell = terms[max(start, value.first_word - _CELL_TERMS) : value.end_word + 2]
                overlaps.append([*shared, self._selector.worth(t for t in cell if t in said or t in self._asked)])
                figures.append(Figure(value, passage.text[value.start : value.end], 0, passage, number))
                start = value.end_word
        most = [max(column) or 1 for column in zip(*overlaps, strict=True)]
        shares = [{name: size / top for name, size, top in zip(_WORTH, row, most, strict=True)} for row in overlaps]
        order = sorted(range(len(figures)), key=lambda n: -sum(_WORTH[name] * s for name, s in shares[n].items()))
        for rank, number in enumerate(order, 1):
            figure = figures[number]
            traits = {"evidence": 1, "rank": math.log2(rank) / 4, "cited": figure.passages[0].source in cited}
            cost = _IN_EVIDENCE + 0.85 * math.log2(rank)
            figures[number] = figure._replace(
                cost=cost, traits=traits | shares[number], context=figure.passages[0].text
            )
        return figures


def own_figures(
    text: str, sentences: Sequence[pb.Sentence], near: range, at: Place, grounded: Collection[Place]
) -> Iterator[Figure]:
    """A figure that nothing bears out may go only into a larger one, so that no two rest on each other."""
    number, start = at
    target = next(value for value in sentences[number].values if value.start == start)
    lists = 0
    for other in near:
        sentence = sentences[other]
        line = text.rfind("\n", max(0, sentence.start - 1000), sentence.start) + 1
        is_listed = bool(_LIST_LINE.match(text, line))
        lists += not is_listed
        alike = [value for value in sentence.values if value.kind == target.kind]
        for value in sentence.values:
            is_grounded = (other, value.start) in grounded
            is_a_part = value.kind in AMOUNTS and (value.kind != target.kind or abs(value.amount) < abs(target.amount))
            if (other, value.start) == at or not (is_grounded or (is_a_part and target.kind == pb.VALUE_KIND_MONEY)):
                continue
            far = math.log2(abs(other - number) or 1)
            cost = (_IN_SENTENCE if other == number else _IN_ANSWER + 0.5 * far) + _UNGROUNDED * (not is_grounded)
            # In a list the last amounts add up, and in a table those of each column.
            column = len(alike) - alike.index(value) if is_listed and other != number and value in alike else 0
            traits = {
                "same_sentence": other == number,
                "other_sentence": other != number,
                "distance": far,
                "later": value.start > start,
                "listed": column == 1,
                "ungrounded": not is_grounded,
            }
            group = ("list", lists, column) if column else ("answer", (other > number) - (other < number))
            yield Figure(value, said_of(text, value), cost, None, group, traits, text)


def said_of(text: str, value: pb.Value) -> str:
    return text[value.start : value.end].replace("*", "")
