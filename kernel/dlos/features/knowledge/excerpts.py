"""Chooses the chunks that a claim is judged by, and reads them into the sentences and fields that checkers know."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from dlos.features.knowledge.chunk import Chunk, spelled
from dlos.features.knowledge.search import Hit
from dlos.features.knowledge.subjects import Subject
from dlos.text.passages import read_passages
from dlos.text.words import terms_of
from dlos_sdk.v1.analysis_pb2 import ORIGIN_EVIDENCE, Passage
from dlos_sdk.v1.place_pb2 import KnowledgePassage

_LOOKED_AT = 16
_CHOSEN, _COVERING, _ASKED_FOR, _WITH_NEIGHBOURS = 4, 4, 2, 2
# Below this a chunk has neither the claim's words nor its meaning.
_LEAST_FIT = 0.12
_LEAST_SHARE_OF_BEST = 0.65
_MAX_HEADING = 100


@dataclass(frozen=True, slots=True)
class Excerpt:
    source: str
    document: str
    position: int
    """Its neighbours in the document have the numbers next to it."""
    chunk: Chunk
    filed_under: str = ""
    """Words of its file's path that are read with it, as its outermost heading."""

    def as_passage(self) -> KnowledgePassage:
        return KnowledgePassage(place=self.chunk.place(self.source, self.document), text=self.chunk.text)


Chosen = dict[Excerpt, list[int]]
"""Each with the positions of its sentences that may speak of the claim's subject."""


def choose(subject: Subject, best_first: Sequence[Hit], load: Callable[[int], Excerpt | None]) -> Chosen:
    """The best chunks, the question's best, those of the same documents with the claim's other words, and neighbours.

    `load` gives the excerpt at a position, if there is one.
    """
    load = cache(load)
    hits = [hit for hit in best_first if hit.fit >= _LEAST_FIT]
    first = filter(None, (load(hit.id) for hit in hits[:_LOOKED_AT]))
    titled = bool(subject.topic) and any(subject.titles(excerpt.chunk) for excerpt in first)
    chosen: Chosen = {}

    def take(excerpt: Excerpt | None) -> bool:
        if excerpt and excerpt not in chosen:
            sentences = sentences_of(excerpt)
            if kept := list(subject.admitted(excerpt.chunk, excerpt.document, sentences, titled=titled)):
                chosen[excerpt] = kept
        return excerpt in chosen

    taken: list[Hit] = []
    for hit in hits[:_LOOKED_AT]:
        if len(taken) == _CHOSEN or (taken and hit.score < _LEAST_SHARE_OF_BEST * taken[0].score):
            break
        taken += [hit] if take(load(hit.id)) else []
    asked = sorted((hit for hit in hits[:_LOOKED_AT] if hit.asked), key=lambda hit: -hit.asked)[:_ASKED_FOR]
    for hit in asked:
        if hit.asked >= _LEAST_SHARE_OF_BEST * asked[0].asked:
            take(load(hit.id))
    covered = {term for hit in taken for term in hit.shares}
    others = [hit for hit in best_first if hit not in taken and any(hit.document == each.document for each in taken)]
    for _ in range(min(_COVERING, len(others))):
        gains = [sum(share for term, share in hit.shares.items() if term not in covered) for hit in others]
        hit = others.pop(gains.index(max(gains)))
        if max(gains) and take(load(hit.id)):
            covered.update(hit.shares)
    for excerpt in list(chosen)[:_WITH_NEIGHBOURS]:
        for other in filter(None, (load(excerpt.position - 1), load(excerpt.position + 1))):
            if (other.document, other.chunk.headings) == (excerpt.document, excerpt.chunk.headings):
                take(other)
    documents = list(dict.fromkeys(excerpt.document for excerpt in chosen))
    return dict(sorted(chosen.items(), key=lambda item: (documents.index(item[0].document), item[0].position)))


def within_reach(best_first: Sequence[Hit]) -> Iterator[int]:
    """Nearly all the positions that `choose` may load."""
    first = [hit for hit in best_first if hit.fit >= _LEAST_FIT][:_LOOKED_AT]
    documents = {hit.document for hit in first[: 2 * _CHOSEN]}
    yield from (hit.id + step for hit in first for step in (-1, 0, 1))
    yield from (hit.id for hit in best_first if hit.document in documents)


@lru_cache(maxsize=2048)
def sentences_of(excerpt: Excerpt) -> Sequence[Passage]:
    chunk = excerpt.chunk
    place = chunk.place(excerpt.source, excerpt.document)
    sentences = list(read_passages(chunk.text, ORIGIN_EVIDENCE, spelled(place)))
    for sentence in sentences:
        sentence.place.CopyFrom(place)
        above = dict.fromkeys(
            filter(None, (excerpt.filed_under, *chunk.headings[:1], *chunk.headings[-2:], sentence.heading))
        )
        sentence.heading = ", ".join(words for words in above if words != sentence.text)[:_MAX_HEADING]
        sentence.heading_terms[:] = terms_of(sentence.heading)
        if sentence.HasField("field"):
            # Two rows under one heading are still two records.
            sentence.field.record += f"#{zlib.crc32(chunk.text.encode()):x}"
    return sentences
