"""A table on a page, and how it goes on from the page before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dlos.features.knowledge.reading.headers import starts_table
from dlos.features.knowledge.reading.pdf.words import HYPHEN
from dlos.features.knowledge.reading.tables import squared
from dlos.text.language import has_han

Span = tuple[float, float]


@dataclass(eq=False)
class Grid:
    rows: list[list[str]]
    columns: list[Span]
    top: float
    bottom: float


def run_on(lines: Sequence[str]) -> str:
    """Joins lines that were only wrapped."""
    parts: list[str] = []
    for line, following in pairwise([*lines, ""]):
        if line.endswith(HYPHEN):
            parts.append(line[:-1] + "-" * (not following[:1].islower()))
        else:
            closed = (
                not following
                or (has_han(line[-1:]) and has_han(following[0]))
                or (line[-2:-1].isalnum() and line[-1] == "-")
            )
            parts.append(line + " " * (not closed))
    return "".join(parts).replace(HYPHEN, "")


def overlapped(columns: Sequence[Span], left: float, right: float) -> list[int]:
    return [n for n, (start, end) in enumerate(columns) if min(end, right) - max(start, left) > 1]


def continued(first: Grid, later: Grid) -> list[list[str]] | None:
    """The later rows in the first one's columns, if they are more of the same table."""
    filled = [row for row in later.rows if any(row)]
    places = [overlapped(first.columns, *span) for span in later.columns]
    if len(later.columns) == len(first.columns):
        places = [[n] for n in range(len(places))]
    if not filled or any(len(own) != 1 for own in places) or len({own[0] for own in places}) < len(places):
        return None
    rows = [[""] * len(first.columns) for _ in filled]
    for row, cells in zip(rows, filled, strict=True):
        for (column,), cell in zip(places, cells, strict=True):
            row[column] = cell
    return rows if rows[0] in first.rows[:4] or not starts_table(squared(rows)) else None
