"""What a scenario reports."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

_MOST_SHOWN = 6


class Target(NamedTuple):
    name: str
    figure: str
    met: bool | None = None
    """None for a figure that has no target."""

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return f"  {verdict:<7}{self.name}: {self.figure}".replace("\n", "\n" + " " * 11)


def tally(texts: Iterable[str]) -> str:
    """A line for each distinct text, to follow a figure."""
    counts = Counter(texts).most_common()
    lines = [f"\n{count} x {text}" for text, count in counts[:_MOST_SHOWN]]
    return "".join(lines) + (f"\nand {len(counts) - _MOST_SHOWN} more kinds" if counts[_MOST_SHOWN:] else "")
