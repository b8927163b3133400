"""Finds what many outputs have in common, by their sentences' vectors or by their words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np

# Something is a habit, not an accident, once this many conversations or documents show it.
LEAST_GROUPS = 3
_ALIKE, _SAME = 0.6, 0.9
_MOST_EXAMPLES, _MOST_KEYWORDS = 8, 5


def clusters_of(vectors: np.ndarray, groups: Sequence[int], contrary: np.ndarray) -> Iterator[list[int]]:
    """The widest first, each with its centre first. One that `contrary` vectors share as well says nothing."""
    if not len(vectors):
        return
    alike = vectors @ vectors.T >= _ALIKE
    against = (vectors @ contrary.T >= _ALIKE).sum(axis=1) if len(contrary) else np.zeros(len(vectors))
    _, numbers = np.unique(groups, return_inverse=True)
    membership = np.eye(numbers.max() + 1, dtype=np.float32)[numbers]
    free = np.ones(len(vectors), bool)
    while True:
        widths = (alike[:, free].astype(np.float32) @ membership[free] > 0).sum(axis=1)
        widths[~free | (2 * against >= widths)] = 0
        if widths[centre := int(widths.argmax())] < LEAST_GROUPS:
            return
        members = np.flatnonzero(alike[centre] & free)
        free[members] = False
        yield sorted(members.tolist(), key=lambda member: -float(vectors[member] @ vectors[centre]))


def examples_among(vectors: np.ndarray, members: Sequence[int]) -> list[int]:
    """The first member, and then those that are least like any chosen so far."""
    chosen = [members[0]]
    while len(chosen) < _MOST_EXAMPLES:
        nearness = (vectors[list(members)] @ vectors[chosen].T).max(axis=1)
        if nearness.min() >= _SAME:
            break
        chosen.append(members[int(nearness.argmin())])
    return chosen


def telling_words(outputs: Sequence[tuple[int, Set[str]]], rejected: Sequence[Set[str]]) -> list[str]:
    """A few words that cover the groups of `outputs`, and that rejected outputs hardly hold."""
    groups: Mapping[str, set[int]] = defaultdict(set)
    for group, words in outputs:
        for word in words:
            groups[word].add(group)
    open_words = {w: held for w, held in groups.items() if 4 * sum(w in words for words in rejected) < len(held)}
    chosen: list[str] = []
    covered: set[int] = set()
    while open_words and len(chosen) < _MOST_KEYWORDS:
        word = max(sorted(open_words), key=lambda word: len(open_words[word] - covered))
        if len(open_words[word] - covered) < LEAST_GROUPS:
            break
        chosen.append(word)
        covered |= open_words.pop(word)
    return chosen
