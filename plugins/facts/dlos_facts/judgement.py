"""Pools what the reader made of each word into one judgement for each clause."""

import hashlib
import json
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dlos_facts.calculator.weighing import EVEN_BELIEF
from dlos_facts.framing import ENGLISH, Frame, Word
from dlos_facts.spans import overlap
from dlos_facts.worksheet import Entry
from dlos_sdk.v1.analysis_pb2 import Passage, Sentence
from dlos_sdk.v1.checker_pb2 import Sketch
from dlos_sdk.v1.host_pb2 import Reading, WordReading

CALIBRATION = Path(__file__).with_name("calibration.json")
CALIBRATION_VERSION = hashlib.sha256(CALIBRATION.read_bytes()).hexdigest()[:8]
FLAGGED = 0.5

_FITTED: dict[str, dict[str, float]] = json.loads(CALIBRATION.read_bytes())
_LEAST = 1e-6
_PLAIN_RISK = 0.9
_BELIEF_WORTH = 4
# The words at fault are those whose logit is this near to the worst one's.
_AS_BAD = 1.5
_MOST_PASSAGES, _LEAST_ATTENTION = 3, 0.25

Read = tuple[Word, WordReading]


def wrongness(word: WordReading) -> float:
    """The logit of its being unsupported or contradicted."""
    sound = word.no_claim + word.general + word.supported
    return math.log((word.unsupported + word.contradicted + _LEAST) / (sound + _LEAST))


class PlainFault(NamedTuple):
    entry: Entry
    passage: Passage


@dataclass(frozen=True)
class Judgement:
    frame: Frame
    sentence: Sentence
    start: int
    end: int
    words: Sequence[Read]
    sketch_name: str
    plain: PlainFault | None = None
    most_risk: float = 1

    @cached_property
    def logit(self) -> float:
        """The worst word's, raised by the calculator's doubt, of which its notes tell the reader only a part."""
        entries = () if self.sentence.code else self.entries
        belief = min((entry.verdict.belief for entry in entries if entry.puzzle), default=EVEN_BELIEF)
        return max(wrongness(reading) for _, reading in self.words) + _BELIEF_WORTH * max(0, EVEN_BELIEF - belief)

    @property
    def read_risk(self) -> float:
        fitted = _FITTED["reader" if self.frame.language == ENGLISH else "multilingual_reader"]
        return (1 + math.tanh((fitted["slope"] * self.logit + fitted["bias"]) / 2)) / 2

    @property
    def risk(self) -> float:
        return max(self.read_risk, _PLAIN_RISK) if self.plain else min(self.read_risk, self.most_risk)

    @property
    def is_flagged(self) -> bool:
        return self.risk >= FLAGGED

    @cached_property
    def at_fault(self) -> Sequence[Read]:
        """The run of words around the worst one. One sounder word does not end it."""
        if self.plain:
            value = self.plain.entry.value
            return [read for read in self.words if overlap(read[0], value)] or self.words
        logits = [wrongness(reading) for _, reading in self.words]
        # A doubted figure that no source has is the plainest thing to point at.
        unknown = [entry.value for entry in self.entries if not entry.is_stated]
        figures = [n for n, (word, _) in enumerate(self.words) if any(overlap(word, each) for each in unknown)]
        first = last = max([n for n in figures if logits[n] > -1] or range(len(logits)), key=logits.__getitem__)
        bad = [logit >= min(logits[first] - _AS_BAD, max(0, logits[first] / 2)) for logit in logits]
        while any(bad[max(0, first - 2) : first]):
            first -= 1 if bad[first - 1] else 2
        while any(bad[last + 1 : last + 3]):
            last += 1 if bad[last + 1] else 2
        return self.words[first : last + 1]

    @property
    def fault_span(self) -> tuple[int, int]:
        start, end = max(self.start, self.at_fault[0][0].start), min(self.end, self.at_fault[-1][0].end)
        return (start, end) if start < end else (self.start, self.end)

    @property
    def contradiction(self) -> float:
        """If it is wrong, the probability that the evidence says otherwise, and is not merely silent."""
        if self.plain:
            return 1
        against = sum(reading.contradicted for _, reading in self.at_fault)
        return against / (against + sum(reading.unsupported for _, reading in self.at_fault) + _LEAST)

    @property
    def claim(self) -> float:
        return self._mean([word.supported + word.unsupported + word.contradicted for _, word in self.words])

    @property
    def general(self) -> float:
        return self._mean([word.general for _, word in self.words])

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self.frame.entries if self.start <= entry.value.start < self.end]

    @cached_property
    def passages(self) -> list[Passage]:
        """Those that decided it, the weightiest first."""
        if self.plain:
            return [self.plain.passage]
        weights: dict[tuple[int, int], float] = defaultdict(float)
        for _, word in self.at_fault if self.is_flagged else self.words:
            weights[word.block, word.passage] += word.attention**2 * (1 - word.no_claim)
        ranked = sorted((place for place in weights if weights[place]), key=lambda place: -weights[place])
        kept = [place for place in ranked[:_MOST_PASSAGES] if weights[place] >= _LEAST_ATTENTION * weights[ranked[0]]]
        return [self.frame.blocks[block].passages[passage] for block, passage in kept]

    @property
    def features(self) -> dict[str, float]:
        """For Evolve to weigh."""
        entries = self.entries
        return {
            "spread": self._mean([word.unsupported + word.contradicted for _, word in self.words]),
            "contradiction": self.contradiction,
            "claim": self.claim,
            "general": self.general,
            "stated_figure": float(any(entry.is_stated for entry in entries)),
            "derived_figure": float(any(entry.working for entry in entries)),
            "unknown_figure": float(any(not entry.is_stated and not entry.working for entry in entries)),
        }

    @property
    def sketch(self) -> Sketch:
        """For Evolve to fit a head on: the mean of its words'."""
        places = zip(*(array("b", word.sketch) for _, word in self.words), strict=True)
        return Sketch(name=self.sketch_name, numbers=array("b", [round(self._mean(each)) for each in places]).tobytes())

    @staticmethod
    def _mean(shares: Sequence[float]) -> float:
        return sum(shares) / len(shares)


def judgements_of(frame: Frame, reading: Reading) -> Iterator[Judgement]:
    """What stands between two clauses, such as "and" or a list's mark, counts for the later one."""
    words = [(word, read) for word, read in zip(frame.words, reading.words, strict=True) if word.start < word.end]
    position = 0
    for sentence in frame.sentences:
        starts = [sentence.start, *(clause.start for clause in sentence.clauses[1:])]
        ends = [*(clause.end for clause in sentence.clauses[:-1]), sentence.end]
        for start, end in zip(starts, ends, strict=True):
            first = position
            while position < len(words) and words[position][0].start < end:
                position += 1
            # Where no space parts two clauses, as in compact JSON, they share a word.
            first -= first > 0 and words[first - 1][0].end > start + 1
            if first < position:
                yield Judgement(frame, sentence, start, end, words[first:position], reading.sketch_name)
