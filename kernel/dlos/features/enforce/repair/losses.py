"""Counts what a repair keeps and loses, and says when the rest is no longer a safe answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dlos.core.errors import UnrepairableError
from dlos.features.enforce.repair import cues
from dlos.features.enforce.repair.parts import Mended, Part
from dlos.text import talk
from dlos.text.blocks import plain_text
from dlos.text.sentences import split_sentences
from dlos.text.values import find_values
from dlos.text.words import GRAMMAR, NEGATION, find_words, terms_of
from dlos_sdk.v1 import analysis_pb2 as pb

_PARTICULARS = (
    pb.VALUE_KIND_MONEY,
    pb.VALUE_KIND_DATE,
    pb.VALUE_KIND_TIME,
    pb.VALUE_KIND_WEEKDAY,
    pb.VALUE_KIND_IDENTIFIER,
)
_CODE = re.compile(r"\b(?:[A-Z]{5,10}|\d{4,}|\d+\.\d\d)\b")
_NO_ANSWER = "what is left might not answer the question"
_LONGEST_QUESTION = 2000
# A bare "Yes." does not open the answer alone.
_BARE_WORDS = 2

Cautions = Sequence[tuple[int, int]] | None
"""The spans of a draft that are a condition, exception, warning or advice. None if they cannot be told."""


@dataclass
class Losses:
    asked: frozenset[str] = frozenset()
    """The terms of the question."""
    parts: int = 0
    kept_parts: int = 0
    words: int = 0
    kept_words: int = 0
    cut: tuple[Part, ...] = ()
    """What was dropped, and the headings and lead-ins that it stood under."""
    opening: bool = False
    """Whether the answer's first statement was lost."""
    lost_terms: frozenset[str] = frozenset()
    kept_terms: frozenset[str] = frozenset()
    particular: bool = False
    """Whether a price, date or id was lost or replaced."""
    transaction: bool = False

    def count(self, mended: Mended) -> None:
        part, kept = mended.part, mended.text
        self.transaction = self.transaction or bool(cues.TRANSACTION.search(plain_text(part.text)))
        if not self.particular and (kept is None or mended.corrected):
            self.particular = bool(_particulars(part.text) - _particulars(kept or ""))
        if self.asked and kept is None:
            self.lost_terms |= self.asked.intersection(terms_of(part.text))
        elif self.asked:
            self.kept_terms |= self.asked.intersection(terms_of(part.text))
        if not part.introduces and not part.trails and cues.answers(part.text):
            self.opening |= kept is None and self.words <= _BARE_WORDS
            words = _count_words(part.text)
            self.parts, self.words = self.parts + 1, self.words + words
            if kept is not None:
                self.kept_parts, self.kept_words = self.kept_parts + 1, self.kept_words + words

    def check_safety(self, cautions: Cautions) -> None:
        if self.cut and cautions is None:
            raise UnrepairableError("what it would drop cannot be told from a warning")
        if any(start < part.end and part.start < end for part in self.cut for start, end in cautions or ()):
            raise UnrepairableError("that would drop a warning, a condition or advice")
        if self.particular and self.transaction:
            raise UnrepairableError("that would change a price, date or id in a confirmation or a transaction's report")

    def check_opening(self) -> None:
        if self.asked and self.opening:
            raise UnrepairableError(_NO_ANSWER)

    def check_substance(self, least_kept: float) -> None:
        """By sentences or by words, whichever is more: a long false sentence beside a short true one guts nothing."""
        share = max(self.kept_parts / max(1, self.parts), self.kept_words / max(1, self.words))
        if self.parts and (not self.kept_parts or share < least_kept):
            raise UnrepairableError("too little of the answer would be left")
        self.check_opening()
        if self.lost_terms - self.kept_terms:
            raise UnrepairableError(_NO_ANSWER)


def asked_terms(question: str) -> frozenset[str]:
    """Those of its sentences that ask, or else of its last: a prompt may hold a whole document."""
    tail = question[-_LONGEST_QUESTION:]
    sentences = [tail[start:end] for start, end in split_sentences(tail, 0, len(tail))]
    terms = frozenset(terms_of(" ".join(list(filter(talk.user_asks, sentences)) or sentences[-1:])))
    # "What is it?" has only words of grammar, and is a question still.
    return terms - GRAMMAR - {NEGATION} or frozenset("?" * bool(terms))


def _particulars(text: str) -> set[str]:
    typed = {text[value.start : value.end] for value in find_values(text) if value.kind in _PARTICULARS}
    return typed | set(_CODE.findall(text))


def _count_words(text: str) -> int:
    return sum(1 for _ in find_words(text))
