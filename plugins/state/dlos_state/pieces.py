"""Cuts the output into the pieces that are compared with example sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dlos_sdk import CheckRequest
from dlos_sdk.normalised import Normalised
from dlos_sdk.v1.analysis_pb2 import Clause, Sentence
from dlos_state.stance import Stance, stance_of

_LINE = re.compile(r"[^\s`~][^\n]*")
_WORDY = re.compile(r"[^\W\d_]+ [^\W\d_]+ [^\W\d_]+|[\u3400-\u9fff]{4}")
_ITEM_MARK = re.compile(r"(?:^|\n)[ \t>]*(?:[-*+•]|\d{1,3}[.)、])[ \t*_]*$")
_MARK_CHARACTERS = 24
_MAX_CONTEXT_CHARACTERS = 300
# What a list's lead-in says of all its items.
_INHERITED = frozenset(("negation", "refusal", "warning", "report", "advice"))


@dataclass(frozen=True)
class Piece:
    start: int
    end: int
    text: str
    language: str
    sentence: str
    lead_in: str = ""

    @cached_property
    def stance(self) -> Stance:
        return stance_of(self.text) | (stance_of(self.lead_in) & _INHERITED if self.lead_in else frozenset())

    @cached_property
    def around(self) -> Stance:
        """What only the rest of its sentence shows."""
        return stance_of(self.sentence) - self.stance if self.sentence != self.text else frozenset()

    @property
    def in_context(self) -> str:
        whole = f"{self.lead_in} {self.sentence}".lstrip()
        return whole if len(whole) <= _MAX_CONTEXT_CHARACTERS else self.text


def pieces_of(call: CheckRequest) -> Iterator[Piece]:
    output, lead_in = call.request.output, ""
    for sentence in call.analysis.sentences:
        text = Normalised(sentence.text).text
        is_item = _ITEM_MARK.search(output[max(0, sentence.start - _MARK_CHARACTERS) : sentence.start])
        lead_in = lead_in if is_item else ""
        for clause in _clauses(sentence, call):
            if call.span.start < clause.end <= call.span.end and any(map(str.isalpha, clause.text)):
                own = Normalised(clause.text).text
                yield Piece(clause.start, clause.end, own, sentence.language, text or own, lead_in)
        if text.endswith(":"):
            lead_in = text[-_MAX_CONTEXT_CHARACTERS:]


def _clauses(sentence: Sentence, call: CheckRequest) -> list[Clause]:
    if sentence.code:
        # A fence hides nothing from a reader.
        lines = _LINE.finditer(call.request.output, sentence.start, sentence.end)
        return [Clause(start=line.start(), end=line.end(), text=line[0]) for line in lines if _WORDY.search(line[0])]
    if sentence.clauses or any(r.start < sentence.end and sentence.start < r.end for r in call.analysis.required):
        return list(sentence.clauses)
    return [Clause(start=sentence.start, end=sentence.end, text=sentence.text)]
