"""Splits labelled decisions into those to fit on and those to measure on, with nothing in common between the two."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dlos.features.evolve.fitting.gate import HELD_OUT_SHARE


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a decision comes from. Two that share a key stay together."""

    content: str
    """A digest of what was asked and said."""
    ties: Sequence[str] = ()
    """Its conversation, and the group that its feedback names."""
    documents: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Split:
    groups: list[int]
    held_out: list[bool]
    method: str


def split(origins: Sequence[Origin], *, by_document: bool) -> Split:
    """`origins` are in the order of their first feedback, so that a group stays on its side as labels come in.

    Overlapping passages, or one manual, can tie most decisions together. Then the next looser method is taken.
    """
    methods: dict[str, list[Sequence[str]]] = {
        "by conversation and source document": [origin.documents for origin in origins],
        "by conversation and set of documents, since single documents tie most labels together": [
            ["+".join(sorted(origin.documents))] if origin.documents else [] for origin in origins
        ],
    }
    for method, documents in methods.items() if by_document else ():
        groups = _groups(origins, documents)
        if 2 * max(Counter(groups).values(), default=0) <= max(len(origins), 2):
            return _assigned(origins, groups, method)
    reason = ", since most labels have the same documents" * by_document
    return _assigned(origins, _groups(origins, [()] * len(origins)), f"by conversation{reason}")


def _groups(origins: Sequence[Origin], documents: Sequence[Sequence[str]]) -> list[int]:
    """Each one's group, named by its first member."""
    earlier = list(range(len(origins)))

    def first(number: int) -> int:
        while earlier[number] != number:
            earlier[number] = earlier[earlier[number]]
            number = earlier[number]
        return number

    holders: dict[str, int] = {}
    for number, (origin, own) in enumerate(zip(origins, documents, strict=True)):
        for key in (origin.content, *origin.ties, *own):
            older, newer = sorted((first(holders.setdefault(key, number)), first(number)))
            earlier[newer] = older
    return list(map(first, range(len(origins))))


def _assigned(origins: Sequence[Origin], groups: list[int], method: str) -> Split:
    digests = (hashlib.sha256(origins[first].content.encode()).digest() for first in groups)
    return Split(groups, [int.from_bytes(digest[:4]) < HELD_OUT_SHARE * 2**32 for digest in digests], method)
