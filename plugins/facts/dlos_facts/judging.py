"""Judges the output against passages: by the reader where both are English, and else by the multilingual model."""

from collections.abc import Sequence
from itertools import groupby

from dlos_facts.blocks import is_document
from dlos_facts.explanation import Demands
from dlos_facts.foreign import ENGLISH, ForeignJudge
from dlos_facts.framing import sentences_within
from dlos_facts.reading import Reader
from dlos_sdk import CheckRequest, Host, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb

# The reader makes nothing of evidence in another language, so it needs nearly all of it in English.
_MOST_FOREIGN = 0.3
_TELLING_WORDS = 7


class Judge:
    def __init__(self, call: CheckRequest, host: Host, *, attributes_all: bool) -> None:
        self._call, self._host, self._attributes_all = call, host, attributes_all
        self._sentences = list(call.analysis.sentences)
        self._first, self._end = sentences_within(self._sentences, call.span.start, call.span.end)
        self.unjudged: list[str] = []
        """Why each claim was not judged, or not by all sources."""

    @property
    def sentences(self) -> Sequence[pb.Sentence]:
        """Those to judge."""
        return self._sentences[self._first : self._end]

    def reader(self, passages: Sequence[pb.Passage], *, needs_evidence: bool = True) -> Reader:
        lacks_evidence = needs_evidence and all(p.origin in (pb.ORIGIN_USER, pb.ORIGIN_PROMPT) for p in passages)
        return Reader(self._call, self._host, passages, Demands(self._attributes_all, lacks_evidence))

    def units(self, passages: Sequence[pb.Passage], *, needs_evidence: bool = True) -> list[Unit]:
        documents = list(filter(is_document, passages)) or passages
        foreign = sum(len(passage.text) for passage in documents if passage.language != ENGLISH)
        is_english = foreign <= _MOST_FOREIGN * sum(len(passage.text) for passage in documents)
        runs = groupby(range(self._first, self._end), lambda n: is_english and _seems_english(self._sentences[n]))
        units: list[Unit] = []
        reader, others = None, set()
        for is_readable, run in runs:
            numbers = list(run)
            if is_readable:
                reader = reader or self.reader(passages, needs_evidence=needs_evidence)
                units += reader.output_units(self._sentences, numbers[0], numbers[-1] + 1)
            else:
                others.update(numbers)
        if others:
            judge = ForeignJudge(self._host, passages)
            units += judge.units([claim for claim in claims_to_judge(self._call) if claim.sentence in others])
            self.unjudged += judge.unjudged
        return units


def _seems_english(sentence: pb.Sentence) -> bool:
    """A table's row or a label is too short to tell its language by."""
    return sentence.language in (ENGLISH, "") or (sentence.text.isascii() and len(sentence.terms) < _TELLING_WORDS)
