"""Chooses the chunks that a claim is judged by, and reads them into the sentences and fields that checkers know."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from dlos.knowledge.chunk import Chunk, spelled
from dlos.knowledge.subjects import Subject
from dlos.text.passages import read_passages
from dlos.text.words import terms_of
from dlos_sdk.v1.analysis_pb2 import ORIGIN_EVIDENCE, Passage
from dlos_sdk.v1.place_pb2 import KnowledgePassage

_LOOKED_AT = 16
_CHOSEN, _WITH_NEIGHBOURS = 4, 2
# Below this a chunk has neither the claim's words nor its meaning.
_LEAST_FIT = 0.12
_LEAST_SHARE_OF_BEST = 0.7
_MAX_HEADING = 100


@dataclass(frozen=True, slots=True)
class Excerpt:
    source: str
    document: str
    position: int
    """Its neighbours in the document have the numbers next to it."""
    chunk: Chunk

    def as_passage(self) -> KnowledgePassage:
        return KnowledgePassage(place=self.chunk.place(self.source, self.document), text=self.chunk.text)


@dataclass(frozen=True, slots=True)
class Candidate:
    fit: float
    score: float
    excerpt: Excerpt


Chosen = dict[Excerpt, list[int]]
"""Each with the positions of its sentences that may speak of the claim's subject."""


def choose(subject: Subject, best_first: Iterable[Candidate], beside: Callable[[Excerpt], Iterable[Excerpt]]) -> Chosen:
    """In the order of their documents."""
    candidates = list(islice((each for each in best_first if each.fit >= _LEAST_FIT), _LOOKED_AT))
    titled = bool(subject.topic) and any(subject.titles(each.excerpt.chunk) for each in candidates)

    def admitted(excerpt: Excerpt) -> list[int]:
        return list(subject.admitted(excerpt.chunk, excerpt.document, sentences_of(excerpt), titled=titled))

    chosen: Chosen = {}
    least = 0.0
    for candidate in candidates:
        if len(chosen) == _CHOSEN or candidate.score < least:
            break
        if kept := admitted(candidate.excerpt):
            chosen[candidate.excerpt] = kept
            least = least or _LEAST_SHARE_OF_BEST * candidate.score
    for excerpt in list(chosen)[:_WITH_NEIGHBOURS]:
        for other in beside(excerpt):
            if other not in chosen and other.chunk.headings == excerpt.chunk.headings and (kept := admitted(other)):
                chosen[other] = kept
    documents = list(dict.fromkeys(excerpt.document for excerpt in chosen))
    return dict(sorted(chosen.items(), key=lambda item: (documents.index(item[0].document), item[0].position)))


@lru_cache(maxsize=2048)
def sentences_of(excerpt: Excerpt) -> Sequence[Passage]:
    chunk = excerpt.chunk
    place = chunk.place(excerpt.source, excerpt.document)
    sentences = list(read_passages(chunk.text, ORIGIN_EVIDENCE, spelled(place)))
    for sentence in sentences:
        sentence.place.CopyFrom(place)
        above = dict.fromkeys(filter(None, (*chunk.headings[:1], *chunk.headings[-2:], sentence.heading)))
        sentence.heading = ", ".join(words for words in above if words != sentence.text)[:_MAX_HEADING]
        sentence.heading_terms[:] = terms_of(sentence.heading)
        if sentence.HasField("field"):
            # Two rows under one heading are still two records.
            sentence.field.record += f"#{zlib.crc32(chunk.text.encode()):x}"
    return sentences
