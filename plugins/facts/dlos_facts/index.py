"""An index of the passages, so that the cost of a claim does not grow with the evidence."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from dlos_sdk.v1.analysis_pb2 import Passage

# How many postings one search may walk, rarest first, and how many passages it returns.
_POSTINGS_BUDGET = 400
_CANDIDATES = 24

Key = str | tuple[str, str]


class PassageIndex:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.terms: list[tuple[str, ...]] = [tuple(passage.terms) for passage in passages]
        self.keys: list[set[Key]] = [{*terms, *pairwise(terms)} for terms in self.terms]
        self.words = sum(map(len, self.terms))
        self.postings: dict[Key, list[int]] = defaultdict(list)
        self.records: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, keys in enumerate(self.keys):
            for key in keys:
                self.postings[key].append(number)
            passage = passages[number]
            if passage.HasField("field"):
                self.records[passage.source, passage.field.record].append(number)

    def __contains__(self, key: Key) -> bool:
        return key in self.postings

    def rarity(self, key: Key) -> float:
        """1 for a term that one passage has, falling as more have it."""
        return 1 / (1 + 0.5 * math.log(len(self.postings.get(key, ())) or 1))

    def search(self, keys: Iterable[Key]) -> list[int]:
        scores: Counter[int] = Counter()
        budget = _POSTINGS_BUDGET
        for key in sorted((key for key in keys if key in self.postings), key=lambda key: len(self.postings[key])):
            rarity = self.rarity(key)
            for number in self.postings[key][:budget]:
                scores[number] += rarity  # type: ignore[assignment]
            budget -= len(self.postings[key])
            if budget <= 0:
                break
        return [number for number, _ in scores.most_common(_CANDIDATES)]

    def siblings(self, number: int) -> list[int]:
        """The fields of the JSON object that holds this one, itself included."""
        passage = self.passages[number]
        return self.records[passage.source, passage.field.record] if passage.HasField("field") else []
