"""Finds a collection's passages by their words and by their meaning, and fuses the two."""

import heapq
import math
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache

from dlos.features.knowledge.chunk import index_terms
from dlos.features.knowledge.collection import Row, Snapshot, Wanted, quantised

_ALL = (0, 2**62)
_CANDIDATES = 24
# How many postings one search by words may rank, rarest terms first.
_POSTINGS = 3000
_MAX_TERMS, _MAX_CONTEXT_TERMS = 48, 160
_CONTEXT_DOCUMENTS, _HITS_OF_A_DOCUMENT = 2, 6
_WORDS_WEIGHT, _MEANING_WEIGHT, _DOCUMENT_WEIGHT = 0.55, 0.45, 0.35
_QUESTION_WEIGHT = 0.5
_OPENING_PASSAGES = 8
_CACHED_TERMS = 50_000


@dataclass(frozen=True, slots=True)
class Hit:
    id: int
    document: int
    fit: float
    """Up to 1, by words and meaning."""
    score: float
    """With its document's fit to the context."""
    shares: Mapping[str, float]
    """The query's terms that it has, with their weights."""
    terms: frozenset[str] = frozenset()
    asked: float = 0
    """Its score for the question alone."""


def rarity(frequency: int, total: int) -> float:
    """A term that no passage has weighs as much as a rare one, not more."""
    return math.log(1 + (total + 1) / (max(frequency, 1) + 0.5))


def fused(row: Row, weights: Mapping[str, float], cosine: float = 0, affinity: float = 0) -> Hit:
    shares = {term: weight for term, weight in weights.items() if term in row.terms}
    fit = _WORDS_WEIGHT * sum(shares.values()) / (sum(weights.values()) or 1) + _MEANING_WEIGHT * max(cosine, 0)
    return Hit(row.id, row.document, fit, fit + _DOCUMENT_WEIGHT * affinity, shares, row.terms)


def _with_question(hit: Hit, asked: Hit) -> Hit:
    """A claim such as "That makes £89" has little in common with any passage."""
    return replace(hit, fit=max(hit.fit, asked.fit), score=hit.score + _QUESTION_WEIGHT * asked.fit, asked=asked.score)


def _covered(weights: Mapping[str, float], terms: Collection[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in terms) / (sum(weights.values()) or 1)


class Indexes:
    """What is kept in memory for one version of a collection."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.nearest = snapshot.vector_index()
        self._frequencies: LRUCache[str, int] = LRUCache(_CACHED_TERMS)
        self._lock = threading.Lock()

    def frequencies(self, snapshot: Snapshot, terms: Collection[str]) -> dict[str, int]:
        with self._lock:
            found = {term: self._frequencies[term] for term in terms if term in self._frequencies}
        if new := [term for term in terms if term not in found]:
            found.update(zip(new, snapshot.frequencies(new), strict=True))
            with self._lock:
                self._frequencies.update(found)
        return found


class Search:
    """A claim alone often fits many documents. Those that fit its `context` too are searched closely, and preferred."""

    def __init__(
        self, snapshot: Snapshot, indexes: Indexes, context: str = "", question: tuple[str, bytes] | None = None
    ) -> None:
        """`question` is what the claims answer, with its vector."""
        self._snapshot = snapshot
        self._indexes = indexes
        self._rows: dict[int, Row] = {}
        self._frequencies: dict[str, int] = {}
        self._affinities = self._documents_on(self._weights(context, _MAX_CONTEXT_TERMS))
        self._extents = snapshot.extents(list(self._affinities)[:_CONTEXT_DOCUMENTS])
        self._openings: dict[int, tuple[int, frozenset[str]]] = {}
        self._question = question and (self._weights(question[0], _MAX_TERMS), question[1])
        self._asked_for = self._candidates(*self._question, _CANDIDATES) if self._question else set()

    def hits(self, text: str, vector: bytes, least: int = _CANDIDATES) -> list[Hit]:
        """The best first. A wrong claim may fit another passage better than its own, which the question still finds."""
        weights = self._weights(text, _MAX_TERMS)
        if not (rows := self._rows_of(self._candidates(weights, vector, least) | self._asked_for)):
            return []
        hits = self._fits(rows, weights, vector)
        if self._question:
            hits = list(map(_with_question, hits, self._fits(rows, *self._question)))
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))

    def openings(self, documents: Collection[int]) -> dict[int, tuple[int, frozenset[str]]]:
        """The id of each one's first passage, and the terms of its first few."""
        new = [document for document in documents if document not in self._openings]
        ranges = [range(first, last + 1)[:_OPENING_PASSAGES] for first, last in self._snapshot.extents(new)]
        self._rows_of([number for own in ranges for number in own])
        self._snapshot.foresee(own[0] for own in ranges)
        for document, own in zip(new, ranges, strict=True):
            self._openings[document] = own[0], frozenset().union(*(self._rows[number].terms for number in own))
        return {document: self._openings[document] for document in documents}

    def _candidates(self, weights: Mapping[str, float], vector: bytes, least: int) -> set[int]:
        ids, searched = set(self._indexes.nearest(self._snapshot, quantised(vector), least)), [(_ALL, least)]
        for first, last in self._extents:
            if last - first < 2 * _CANDIDATES:
                ids.update(range(first, last + 1))
            else:
                searched.append(((first, last), _CANDIDATES))
        return ids.union(self._by_words(weights, searched))

    def _fits(self, rows: Sequence[Row], weights: Mapping[str, float], vector: bytes) -> list[Hit]:
        vectors = np.frombuffer(b"".join(row.vector for row in rows), np.int8).reshape(len(rows), -1).astype("f4")
        cosines = (vectors * np.frombuffer(vector, "<f4")).sum(axis=1) / np.linalg.norm(vectors, axis=1)
        return [
            fused(row, weights, float(cosine), self._affinities.get(row.document, 0))
            for row, cosine in zip(rows, cosines, strict=True)
        ]

    def _rows_of(self, ids: Collection[int]) -> list[Row]:
        self._rows.update((row.id, row) for row in self._snapshot.rows(set(ids) - self._rows.keys()))
        return [self._rows[number] for number in ids if number in self._rows]

    def _weights(self, text: str, most: int) -> dict[str, float]:
        terms = list(dict.fromkeys(index_terms(text)))[:most]
        self._frequencies.update(self._indexes.frequencies(self._snapshot, terms))
        return {term: rarity(self._frequencies[term], self._snapshot.state.passages) for term in terms}

    def _by_words(self, weights: Mapping[str, float], searched: Sequence[tuple[tuple[int, int], int]]) -> list[int]:
        """About so many passages from each range of ids."""
        known = sorted(filter(self._frequencies.get, weights), key=self._frequencies.__getitem__)
        plans = [self._plan(known, within, count) for within, count in searched]
        answers = iter(self._snapshot.having([wanted for plan in plans for part in plan for wanted in part]))
        found: list[int] = []
        for (ranked, together), (_, count) in zip(plans, searched, strict=True):
            # FTS5's own ranking takes ten times as long, since it looks up each passage's length.
            scores: dict[int, float] = defaultdict(float)
            for wanted in ranked:
                for number in next(answers):
                    scores[number] += weights[wanted.terms[0]]
            found += heapq.nlargest(count, scores, key=scores.__getitem__)
            found += [number for _ in together for number in next(answers)]
        return found

    def _plan(self, known: Sequence[str], within: tuple[int, int], count: int) -> tuple[list[Wanted], list[Wanted]]:
        """Ranking costs time for each posting, so common terms only count together with the others."""
        budget = _POSTINGS * max(1, self._snapshot.state.passages / (within[1] - within[0] + 1))
        ranked = [Wanted([term], within) for term in known if (budget := budget - self._frequencies[term]) >= 0]
        sizes = sorted({len(known), 3, 2}) if len(ranked) < min(len(known), 3) else ()
        return ranked, [Wanted(known[:size], within, count // 2) for size in sizes]

    def _documents_on(self, weights: Mapping[str, float]) -> dict[int, float]:
        """From 0 to 1 for each, the best first."""
        found: dict[int, list[Row]] = defaultdict(list)
        for row in self._rows_of(dict.fromkeys(self._by_words(weights, [(_ALL, 2 * _CANDIDATES)]))):
            found[row.document].append(row)
        shares = {document: _covered(weights, _terms_of(rows)) for document, rows in found.items()}
        best = max(shares.values(), default=0) or 1
        return {document: (shares[document] / best) ** 2 for document in sorted(shares, key=lambda d: -shares[d])}


def _terms_of(rows: Sequence[Row]) -> frozenset[str]:
    return frozenset().union(*(row.terms for row in rows[:_HITS_OF_A_DOCUMENT]))
