"""Stretches of a text: units, claims, words and values alike."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import Protocol, TypeVar


class Spanned(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


Each = TypeVar("Each", bound=Spanned)


def overlap(one: Spanned, other: Spanned) -> bool:
    return one.start < other.end and other.start < one.end


def overlapping(ordered: Sequence[Each], span: Spanned) -> Sequence[Each]:
    """Of stretches that follow each other."""
    first = bisect_right(ordered, span.start, key=attrgetter("end"))
    return ordered[first : bisect_left(ordered, span.end, key=attrgetter("start"))]
