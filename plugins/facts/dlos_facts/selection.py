"""Chooses the blocks that a window is read against, by the answer's words and the question's."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, pairwise, zip_longest

from dlos_facts.blocks import Block
from dlos_sdk.v1.analysis_pb2 import Passage, Sentence

# How many postings one search may walk, rarest first, so that its cost does not grow with the evidence.
_POSTINGS_BUDGET = 2000
_CANDIDATES = 12
_QUESTION_WEIGHT, _PHRASE_WEIGHT = 0.4, 0.6

Key = str | tuple[str, str]
Ranker = Callable[[Sequence[Block], Sequence[Sentence]], Iterable[dict[int, float]]]


class Selector:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self._words = sum(block.words for block in blocks)
        self._postings: dict[Key, list[int]] = defaultdict(list)
        self._passages_with: dict[str, int] = defaultdict(int)
        self._passages = 1
        for number, block in enumerate(blocks):
            keys: set[Key] = set()
            for passage in block.passages:
                terms = list(passage.terms)
                keys.update(terms, pairwise(terms), passage.heading_terms)
                self._passages += 1
                for term in set(terms):
                    self._passages_with[term] += 1
            for key in keys:
                self._postings[key].append(number)

    def select(
        self, sentences: Sequence[Sentence], question: Sequence[str], most_words: int, by_meaning: Ranker | None
    ) -> list[Block]:
        """Each sentence's best block comes before any sentence's second best. Evidence that fits is read whole."""
        if self._words <= most_words:
            return list(self.blocks)
        asked = self._scores(question)
        rankings = [_best(asked), *map(_best, by_meaning(self.blocks, sentences) if by_meaning else ())]
        for sentence in sentences:
            scores = self._scores(sentence.terms)
            rankings.append(_best({n: score + _QUESTION_WEIGHT * asked.get(n, 0) for n, score in scores.items()}))
        ranked = (n for rank in zip_longest(*rankings) for _, n in sorted(filter(None, rank), reverse=True))
        chosen, words = list[int](), 0
        for number in dict.fromkeys(chain((-n for n in ranked), range(min(len(self.blocks), _CANDIDATES)))):
            if not chosen or words + self.blocks[number].words <= most_words:
                chosen.append(number)
                words += self.blocks[number].words
        return [self.blocks[number] for number in sorted(chosen)]

    def overlap(self, terms: Collection[str], passage: Passage) -> float:
        return self.worth(term for term in chain(passage.terms, passage.heading_terms) if term in terms)

    def worth(self, terms: Iterable[str]) -> float:
        """The rarer, the more."""
        return sum(math.log(1 + self._passages / max(1, self._passages_with[term])) for term in sorted(set(terms)))

    def _scores(self, terms: Sequence[str]) -> dict[int, float]:
        scores: dict[int, float] = defaultdict(float)
        budget = _POSTINGS_BUDGET
        keys = [key for key in dict.fromkeys((*terms, *pairwise(terms))) if key in self._postings]
        for key in sorted(keys, key=lambda key: len(self._postings[key])):
            numbers = self._postings[key]
            weight = math.log((len(self.blocks) + 1) / len(numbers)) * (1 if isinstance(key, str) else _PHRASE_WEIGHT)
            for number in numbers[:budget]:
                scores[number] += weight
            budget -= len(numbers)
            if budget <= 0:
                break
        return scores


def _best(scores: dict[int, float]) -> list[tuple[float, int]]:
    """With each number negated, so that of equals the earlier block leads."""
    return heapq.nlargest(_CANDIDATES, ((score, -number) for number, score in scores.items()))
