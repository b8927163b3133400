"""Text that remembers where each of its characters stands in a source."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

BORROWED = -1


@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str
    offsets: tuple[int, ...]

    @classmethod
    def of(cls, source: str, start: int, end: int) -> Self:
        return cls(source[start:end], tuple(range(start, end)))

    @classmethod
    def borrowed(cls, text: str) -> Self:
        """Words that help to read the excerpt but are no part of its span."""
        return cls(text, (BORROWED,) * len(text))

    def __getitem__(self, part: slice) -> "Excerpt":
        return Excerpt(self.text[part], self.offsets[part])

    def __add__(self, other: "Excerpt") -> "Excerpt":
        return Excerpt(self.text + other.text, self.offsets + other.offsets)

    def __bool__(self) -> bool:
        return bool(self.text)

    @property
    def span(self) -> tuple[int, int]:
        own = [offset for offset in self.offsets if offset != BORROWED]
        return own[0], own[-1] + 1

    def restated(self, text: str) -> "Excerpt":
        """Other words for the same span."""
        start, end = self.span
        return Excerpt(text, (start,) * (len(text) - 1) + (end - 1,))

    def strip(self, characters: str | None = None) -> "Excerpt":
        start = len(self.text) - len(self.text.lstrip(characters))
        return self[start : len(self.text.rstrip(characters))]

    def without(self, pattern: re.Pattern[str]) -> "Excerpt":
        return self.cut(match.span() for match in pattern.finditer(self.text))

    def cut(self, spans: Iterable[tuple[int, int]]) -> "Excerpt":
        """Leave out spans of `text`, given in order."""
        texts: list[str] = []
        offsets: list[int] = []
        position = 0
        for start, end in (*spans, (len(self.text), len(self.text))):
            texts.append(self.text[position:start])
            offsets += self.offsets[position:start]
            position = end
        return Excerpt("".join(texts), tuple(offsets))
