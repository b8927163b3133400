"""What a clause is about: the identifiers and words in it, and in the lines that it stands under."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from dlos_facts.agents.cues import squeezed
from dlos_facts.judgement import FLAGGED
from dlos_facts.spans import overlapping
from dlos_sdk import CheckRequest, Unit
from dlos_sdk.v1 import analysis_pb2 as pb

TOKEN = re.compile(r"[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*")

_LINE = re.compile(r"(?P<indent>[ \t]*)(?:(?P<heading>#{1,6}) |(?P<item>[-*+•]|\d{1,3}[.)]) )?[^\n]*\n?")
_FIELD_LINE = re.compile(r"[^:：]{1,40}[:：]\W*(?:\w[\w-]*\W*){1,3}")
_REFERS_BACK = re.compile(r"\W*(?:it|its|this|that|they|their|which|the (?:price|cost))\b|它|该|其", re.IGNORECASE)
_MAX_SIBLINGS = 12


@dataclass
class Level:
    text: str
    terms: set[str]
    dates: set[tuple[int, int]]
    tokens: set[str]

    def holds(self, name: Hashable) -> bool:
        return name <= self.terms if isinstance(name, frozenset) else name in self.dates


@dataclass
class _Line:
    start: int
    depth: int
    text: str
    parent: "_Line | None" = None
    before: "_Line | None" = None
    """The line before it, under the same parent."""
    clauses: list[pb.Claim] = field(default_factory=list)


class Scopes:
    def __init__(self, call: CheckRequest, read: Sequence[Unit]) -> None:
        """`read` is what the reader made of the output."""
        claimed = (unit for unit in read if unit.features.get("claim", 1) >= FLAGGED)
        self._claimed = sorted(claimed, key=lambda unit: unit.start)
        self._output = call.request.output
        self.clauses = sorted((*call.analysis.claims, *call.analysis.asides), key=lambda clause: clause.start)
        self._lines: list[_Line] = []
        above: list[_Line] = []
        for found in _LINE.finditer(self._output):
            if found[0].strip():
                depth = len(found["heading"]) - 9 if found["heading"] else len(found["indent"]) + bool(found["item"])
                line = _Line(found.start(), depth, found[0])
                while above and above[-1].depth >= depth:
                    line.before = above.pop()
                # A paragraph heads a list only if it leads into it.
                heads = above and (
                    above[-1].depth
                    or above[-1].text.rstrip("*_ \r\n").endswith((":", "："))
                    or above[-1].text.startswith("**")
                )
                line.parent = above[-1] if heads else None
                above.append(line)
                self._lines.append(line)
        for clause in self.clauses:
            self._line_of(clause).clauses.append(clause)

    def levels(self, clause: pb.Claim) -> list[Level]:
        """The clause itself first, and then ever farther ones."""
        line = self._line_of(clause)
        sentence = [other for other in line.clauses if other.sentence == clause.sentence and other.start < clause.start]
        if _REFERS_BACK.match(self._output, (sentence or [clause])[0].start):
            sentence = [other for other in line.clauses if other.sentence == clause.sentence - 1] + sentence
        levels = [self._level([each]) for each in (clause, *reversed(sentence[-_MAX_SIBLINGS:]))]
        labels: list[pb.Claim] = []
        sibling = line.before if line.depth > 0 else None
        while sibling and sibling.depth == line.depth and len(labels) < _MAX_SIBLINGS:
            labels += sibling.clauses if _is_label_of(sibling, line) else []
            sibling = sibling.before
        levels.append(self._level(labels))
        while line.parent and len(levels) < 2 * _MAX_SIBLINGS:
            line = line.parent
            levels.append(self._level(line.clauses[-_MAX_SIBLINGS:]))
        return levels

    def is_talk(self, clause: pb.Claim) -> bool:
        """Whether the reader finds no claim in it, as in a question, an offer or a plan."""
        return not overlapping(self._claimed, clause)

    def parent_of(self, clause: pb.Claim) -> pb.Claim | None:
        line = self._line_of(clause).parent
        return line.clauses[-1] if line and line.clauses else None

    def _level(self, clauses: Sequence[pb.Claim]) -> Level:
        """What a list item borrows from above belongs to a farther level. A cell's or a sentence's are its own."""
        texts, terms = [], set()
        for clause in clauses:
            line = self._line_of(clause)
            borrows = line.parent is None or "|" in line.text
            texts.append(clause.text if borrows else self._output[clause.start : clause.end])
            terms |= {word.term for word in clause.words if borrows or word.HasField("source_start")}
        text = " ".join(texts)
        dates = {(value.month, value.day) for clause in clauses for value in clause.values if value.day}
        return Level(text, terms, dates, {squeezed(token) for token in TOKEN.findall(text)})

    def _line_of(self, clause: pb.Claim) -> _Line:
        return self._lines[bisect_right(self._lines, clause.start, key=lambda line: line.start) - 1]


def _is_label_of(sibling: _Line, line: _Line) -> bool:
    """ "Order: A1" says whose the next lines are, unless they have the same label and so are other orders."""
    own, other = (re.sub(r"[\W\d]", "", re.split("[:：]", each.text)[0]) for each in (line, sibling))
    return own != other and bool(_FIELD_LINE.fullmatch(sibling.text))
