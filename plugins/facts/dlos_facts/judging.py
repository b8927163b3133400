"""Judges the output against passages: by the English reader where both are English, and else by the multilingual."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from dlos_facts.blocks import is_document
from dlos_facts.explanation import Demands
from dlos_facts.framing import ENGLISH, sentences_within
from dlos_facts.reading import Reader
from dlos_sdk import CheckRequest, Host, Unit
from dlos_sdk.v1 import analysis_pb2 as pb

# The English reader makes nothing of another language, so it needs nearly all of a text in English.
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

    def reader(self, passages: Sequence[pb.Passage], language: str, *, needs_evidence: bool = True) -> Reader:
        """For a text in `language`."""
        lacks_evidence = needs_evidence and all(p.origin in (pb.ORIGIN_USER, pb.ORIGIN_PROMPT) for p in passages)
        if language == ENGLISH:
            language = _language_of(list(filter(is_document, passages)) or passages)
        demands = Demands(self._attributes_all, lacks_evidence)
        return Reader(self._call, self._host, passages, demands, language, self.unjudged)

    def units(self, passages: Sequence[pb.Passage], *, needs_evidence: bool = True) -> list[Unit]:
        asked = [p for p in (*self._call.analysis.passages, *self._call.analysis.questions) if p.source == "prompt"]
        spoken = {passage.language for passage in asked}
        told = [s for s in self._sentences[: self._end] if s.text and (s.language in spoken or _is_telling(s))]
        whole = _language_of(told)
        own = {sentence.start: sentence.language for sentence in told if whole == ENGLISH}
        units: list[Unit] = []
        readers: dict[str, Reader] = {}
        for language, run in groupby(range(self._first, self._end), lambda n: own.get(self._sentences[n].start, whole)):
            if language not in readers:
                readers[language] = self.reader(passages, language or ENGLISH, needs_evidence=needs_evidence)
            numbers = list(run)
            units += readers[language].output_units(self._sentences, numbers[0], numbers[-1] + 1)
        return units


def _is_telling(sentence: pb.Sentence) -> bool:
    """A table's row or a label is too short to tell its language by."""
    return not sentence.text.isascii() or len(sentence.terms) >= _TELLING_WORDS


def _language_of(texts: Sequence[pb.Passage] | Sequence[pb.Sentence]) -> str:
    """English, or else the commonest of the others."""
    sizes = Counter[str]()
    for each in texts:
        sizes[each.language or ENGLISH] += len(each.terms)
    most = _MOST_FOREIGN * sizes.total()
    del sizes[ENGLISH]
    return sizes.most_common(1)[0][0] if sizes.total() > most else ENGLISH
