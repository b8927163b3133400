"""Cuts an answer into the windows that the reader takes, each with its own evidence and the calculator's notes.

Every word of the text is in exactly one window, whether it looks like a claim or not.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dlos_facts.blocks import Block, blocks_of, is_document
from dlos_facts.question import Question
from dlos_facts.selection import Ranker, Selector
from dlos_facts.worksheet import Entry, Worksheet
from dlos_sdk import Window
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.words import WORD, size_of

ENGLISH = "en"
EVIDENCE_WORDS = {"fast": 600, "accurate": 1200}
_WINDOW_WORDS, _CONTEXT_WORDS = 190, 30


class Word(NamedTuple):
    text: str
    start: int = 0
    end: int = 0
    """Equal to `start` for a note or for context, which are read but not judged."""


@dataclass(frozen=True)
class Frame:
    question: str
    words: Sequence[Word]
    blocks: Sequence[Block]
    sentences: Sequence[pb.Sentence]
    entries: Sequence[Entry]
    language: str

    @property
    def passages(self) -> list[pb.Passage]:
        return [passage for block in self.blocks for passage in block.passages]

    @property
    def window(self) -> Window:
        evidence, words = [block.texts for block in self.blocks], [word.text for word in self.words]
        return Window(evidence, self.question, words, language=self.language)


class Framer:
    def __init__(
        self,
        question: Question,
        passages: Sequence[pb.Passage],
        evidence_words: int,
        language: str,
        by_meaning: Ranker | None = None,
    ) -> None:
        self._question, self._evidence_words, self._language = question, evidence_words, language
        self._by_meaning = by_meaning
        # The last turns are read as the question. With nothing else to go by, they are the evidence too.
        has_documents = any(map(is_document, passages))
        unsaid = [p for p in passages if p.source not in question.whole or (not has_documents and p.source != "prompt")]
        self.selector = Selector(list(blocks_of(unsaid)))

    def frames(self, text: str, sentences: Sequence[pb.Sentence], first: int, end: int) -> Iterator[Frame]:
        """For the sentences from `first` to `end`. What stands before them is context."""
        sizes = [size_of(text[s.start : s.end]) for s in sentences[first:end]]
        fair_share = sum(sizes) / max(1, math.ceil(sum(sizes) / _WINDOW_WORDS))
        start, words = first, 0.0
        for number, size in enumerate([*sizes, math.inf], first):
            if number > start and words + size / 2 > fair_share:
                yield self._frame(text, sentences, start, number)
                start, words = number, 0
            words += size

    def _frame(self, text: str, sentences: Sequence[pb.Sentence], first: int, end: int) -> Frame:
        own = sentences[first:end]
        blocks = self.selector.select(own, self._question.terms, self._evidence_words, self._by_meaning)
        passages = [passage for block in blocks for passage in block.passages]
        sheet = Worksheet(text, self._question, passages, self.selector)
        entries = sheet.entries(sentences, first, end)
        # List marks and JSON's keys stand between sentences.
        start = sentences[first - 1].end if first else 0
        words = [Word(word[0], *word.span()) for word in WORD.finditer(text, start, own[-1].end)]
        # The reader knows marks with numbers, and would take a source's name for a claim.
        for name in {text[mark.start : mark.end].strip() for sentence in own for mark in sentence.marks if mark.cited}:
            words = words if name[1:-1].isdecimal() else [w._replace(text=w.text.replace(name, "[1]")) for w in words]
        starts = [word.start for word in words]
        for entry in reversed(entries):
            after = bisect_left(starts, entry.value.end)
            said = text[entry.value.start : entry.value.end]
            is_regrouped = "," in entry.spelling and entry.spelling.replace(",", "") == said.replace(",", "")
            if is_regrouped and not entry.working and said in words[after - 1].text:
                words[after - 1] = words[after - 1]._replace(text=words[after - 1].text.replace(said, entry.spelling))
            else:
                words[after:after] = map(Word, entry.note.split())
        limits = "; ".join(sheet.limits(own))
        question = f"{self._question.text} [{limits}]" if limits else self._question.text
        return Frame(question, [*map(Word, _context(text, start)), *words], blocks, own, entries, self._language)


def _context(text: str, start: int) -> list[str]:
    """The last words before a window, and within a table its header."""
    before = text[max(0, start - 10_000) : start]
    words = WORD.findall(before[-40 * _CONTEXT_WORDS :])
    rows = []
    for line in reversed(before.splitlines() if text[start : start + 200].lstrip().startswith("|") else ()):
        if "|" not in line:
            break
        rows.append(line)
    is_far = len(WORD.findall(" ".join(rows))) > _CONTEXT_WORDS
    return [*(WORD.findall(rows[-1])[:_CONTEXT_WORDS] if is_far else ()), *words[-_CONTEXT_WORDS:]]


def sentences_within(sentences: Sequence[pb.Sentence], start: int, end: int) -> tuple[int, int]:
    """The range of those that end inside a span."""
    ends = [sentence.end for sentence in sentences]
    return bisect_right(ends, start), bisect_right(ends, end)
