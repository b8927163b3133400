"""An index of the passages, so that the cost of a claim does not grow with the evidence."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from dlos_sdk.v1.analysis_pb2 import ORIGIN_EVIDENCE, ORIGIN_SYSTEM, ORIGIN_TOOL, Passage

# How many postings one search may walk, rarest first, and how many passages it returns.
_POSTINGS_BUDGET = 400
_CANDIDATES = 24

_MAX_SIBLINGS = 12
_SHORT_FIELD = 7
_STEM_LETTERS = 5
_AUTHORITIES = (ORIGIN_EVIDENCE, ORIGIN_TOOL, ORIGIN_SYSTEM)

Key = str | tuple[str, str]


class PassageIndex:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.terms: list[tuple[str, ...]] = [tuple(passage.terms) for passage in passages]
        self.keys: list[set[Key]] = [
            {*terms, *pairwise(terms), *passage.heading_terms}
            for terms, passage in zip(self.terms, passages, strict=True)
        ]
        self.authorities = [number for number in range(len(passages)) if not self.is_hearsay(number)]
        self.hearsay = [number for number in range(len(passages)) if self.is_hearsay(number)]
        self.languages = {passage.language for passage in passages}
        self.words = sum(len(self.terms[number]) for number in self.authorities)
        self.postings: dict[Key, list[int]] = defaultdict(list)
        self.records: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, keys in enumerate(self.keys):
            for key in keys:
                self.postings[key].append(number)
            passage = passages[number]
            if passage.HasField("field"):
                self.records[passage.source, passage.field.record].append(number)
        self._stated = {key for number in self.authorities for key in self.keys[number] if isinstance(key, str)}
        self._beginnings = {term[:_STEM_LETTERS] for term in self._stated if term.isalpha()}

    def mentions(self, term: str) -> bool:
        """Whether the evidence has it, in any spelling: "takeout" as "take out", or "pharmacist" as "pharmacy"."""
        return (
            term in self._stated
            or (len(term) > _STEM_LETTERS and term[:_STEM_LETTERS] in self._beginnings)
            or any((term[:cut], term[cut:]) in self.postings for cut in range(2, len(term) - 1))
        )

    def is_hearsay(self, number: int) -> bool:
        """What the user said supports a claim only where no evidence says otherwise."""
        return self.passages[number].origin not in _AUTHORITIES

    def __contains__(self, key: Key) -> bool:
        return key in self.postings

    def rarity(self, key: Key) -> float:
        """1 for a term that one passage has, falling as more have it."""
        return 1 / (1 + 0.5 * math.log(len(self.postings.get(key, ())) or 1))

    def search(self, keys: Iterable[Key]) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        budget = _POSTINGS_BUDGET
        for key in sorted((key for key in keys if key in self.postings), key=lambda key: len(self.postings[key])):
            rarity = self.rarity(key)
            for number in self.postings[key][:budget]:
                scores[number] += rarity
            budget -= len(self.postings[key])
            if budget <= 0:
                break
        return heapq.nlargest(_CANDIDATES, scores, key=scores.__getitem__)

    def labels(self, number: int) -> set[str]:
        """The terms that say what a passage is about: its heading, and the short fields beside it."""
        fields = (self.terms[other] for other in self.siblings(number)[:_MAX_SIBLINGS])
        return {
            *self.passages[number].heading_terms,
            *(t for terms in fields if len(terms) <= _SHORT_FIELD for t in terms),
        }

    def siblings(self, number: int) -> list[int]:
        """The fields of the JSON object that holds this one, itself included."""
        passage = self.passages[number]
        return self.records[passage.source, passage.field.record] if passage.HasField("field") else []
