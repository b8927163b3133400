"""Finds a table's header among its first rows: under any titles, and perhaps several rows deep."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

import tomli

from dlos.features.knowledge.reading.raised import without_raised

Cells = Sequence[str]
"""A row. A merged cell stands in each place that it covers."""

_LISTS = {
    name: frozenset(words.split())
    for name, words in tomli.loads((files(__package__) / "headers.toml").read_text("utf-8")).items()
}
_FIGURE = re.compile(r"\W{0,3}(?:[A-Z]{3} ?)?\W{0,2}\d[\d\s.,'/:–-]*+\D{0,14}")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[/–-]\d\d(?:\d\d)?)?(?: [^\W\d]{4,}.*)?")
_FIELD_NAME = re.compile(r"[a-z]+(?:_[a-z]+)+|.+ [(\[][^\d]{1,8}[)\]]", re.IGNORECASE)
_WORD = re.compile(r"n/a|[^\W_]+")
_NUMBER = re.compile(r"\d[\d.,]*")
SAMPLED_ROWS = 200
_DEEPEST, _MOST_TITLES, _NAME_WORDS = 3, 8, 4


@dataclass(frozen=True)
class Header:
    start: int
    """The rows before it are titles."""
    end: int
    """Equal to `start` if the table has no header."""
    in_doubt: bool = False
    """Whether it may be a title, and the next row the header."""


def is_figure(cell: str) -> bool:
    """A year is none, since years head columns."""
    cell = without_raised(cell)
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def is_banner(cells: Cells) -> bool:
    """Whether it is one text, merged across the table."""
    return len(cells) > 1 and cells[0] == cells[1] != "" and set(cells) <= {cells[0], ""} and not is_figure(cells[0])


def find_header(rows: Sequence[Cells], marked: int = 0, apart: Collection[int] = ()) -> Header:
    """The rows are of one length. The file marks the first `marked` as its header; those in `apart` follow a gap."""
    rows = rows[:SAMPLED_ROWS]
    figures = _figure_columns(rows)
    if named := [n for n, cells in enumerate(rows[:marked]) if not is_banner(cells)]:
        return Header(named[0], _end(rows, named[0], named[-1] + 1, figures))
    row, in_doubt = _under_titles(rows, _first_full(rows), figures, apart)
    if _is_data(rows[row], rows[row + 1 :], figures):
        return Header(row, row)
    start = row
    while start > max(0, row + 1 - _DEEPEST) and start not in apart and _groups(rows[start - 1], rows[start]):
        start -= 1
    end = _end(rows, start, row + 1, figures)
    return Header(start, end, in_doubt and end == row + 1)


def column_names(header: Sequence[Cells]) -> list[str]:
    """Each with those of the groups above it."""
    layers = [*(_spread(upper, lower) for upper, lower in pairwise(header)), header[-1]]
    return [" ".join(dict.fromkeys(filter(None, names))) for names in zip(*layers, strict=True)]


def starts_table(rows: Sequence[Cells]) -> bool:
    """Whether rows that follow a gap or a page break have a header of their own."""
    header = find_header(rows)
    if header.start == header.end or header.end == len(rows):
        return False
    names, figures = rows[header.end - 1], _figure_columns(rows[header.end : SAMPLED_ROWS])
    return _names_figures(names, figures) and _naming(names) > 0 if figures else names_columns(names)


def names_columns(cells: Cells) -> bool:
    """Whether every cell reads like the name of a column."""
    return _naming(cells) == len(_filled(cells)) > 1


def _filled(cells: Cells) -> set[int]:
    return {0} if is_banner(cells) else {column for column, cell in enumerate(cells) if cell}


def _figure_columns(rows: Sequence[Cells]) -> set[int]:
    """By the later half of the rows, which holds no header."""
    columns = (list(filter(None, column)) for column in zip(*rows[len(rows) // 2 :], strict=True))
    return {n for n, cells in enumerate(columns) if cells and 2 * sum(map(is_figure, cells)) >= len(cells)}


def _naming(cells: Cells) -> int:
    """How much it reads like the names of columns."""
    score = 0
    for cell in filter(None, cells):
        words = _WORD.findall(cell.lower())
        if not _LISTS["titles"].isdisjoint(words):
            score -= 1
        elif len(words) <= _NAME_WORDS and not _is_filler(cell):
            named = any(word in _LISTS["columns"] or word.removesuffix("s") in _LISTS["columns"] for word in words)
            score += named or bool(_FIELD_NAME.fullmatch(cell))
    return score


def _is_filler(cell: str) -> bool:
    words = _WORD.findall(cell.lower())
    return not cell.strip("-–—?. ") or not _LISTS["fillers"].isdisjoint(words)


def _names_figures(cells: Cells, figures: set[int]) -> bool:
    return not any(is_figure(cells[n]) for n in figures) and not all(_is_filler(cells[n]) for n in figures)


def _first_full(rows: Sequence[Cells]) -> int:
    """A title fills fewer cells than the rows do. A header may leave its first one empty, and others to its groups."""
    counts = Counter(len(_filled(cells)) for cells in rows)
    width = max(counts, key=lambda count: (count > 1, counts[count], count))
    above: set[int] = set()
    for position, cells in enumerate(rows):
        filled = _filled(cells)
        if len(filled | above | {0}) >= width and (width == 1 or len(filled | {0}) > 1):
            # A header that leaves a column unnamed is not full, and the row under it is.
            unnamed = len(above) > 1 and any(map(is_figure, cells)) and not any(map(is_figure, rows[position - 1]))
            return position - (unnamed and _naming(rows[position - 1]) > _naming(cells))
        above = filled
    return 0


def _under_titles(rows: Sequence[Cells], row: int, figures: set[int], apart: Collection[int]) -> tuple[int, bool]:
    """A title may be as wide as its table. Only its words, or a gap under it, then tell it from the header."""
    in_doubt = False
    for later in range(row + 1, min(row + _MOST_TITLES, len(rows) - 1)):
        cells = rows[later]
        if _goes_on(rows[later - 1], cells, figures):
            break
        is_name = _names_figures(cells, figures) if figures else _naming(cells) > 1
        if is_name and len(_filled(cells) | {0}) >= len(_filled(rows[row])) and not any(map(is_figure, cells)):
            lead = _naming(cells) - _naming(rows[row]) + (later in apart and later + 1 not in apart)
            lead += any(map(is_figure, rows[row]))
            row, in_doubt = (later, False) if lead > 0 else (row, in_doubt or (not lead and later == row + 1))
        elif later == row + 1 and _naming(rows[row]) > 0 and not any(map(is_figure, rows[row])):
            break
    return row, in_doubt


def _is_data(cells: Cells, later: Sequence[Cells], figures: set[int]) -> bool:
    """Whether the first row is like the others. Figures may head columns, as sizes and dates do."""
    if len(cells) == 2 and cells[0] and (is_figure(cells[1]) or cells[0].endswith((":", "："))):
        return True
    if not figures or not cells[0] or _naming(cells[:1]) > 0 or not all(is_figure(cells[n]) for n in figures):
        return False
    return all(_NUMBER.sub("", cells[n]) in {_NUMBER.sub("", row[n]) for row in later} for n in figures)


def _has_span(upper: Cells, lower: Cells) -> bool:
    return any(upper[n] == upper[n + 1] != "" and lower[n] != lower[n + 1] for n in range(len(upper) - 1))


def _repeats(cells: Cells) -> bool:
    return len(set(filter(None, cells))) < len(_filled(cells))


def _groups(upper: Cells, lower: Cells) -> bool:
    """Whether the row above a header names groups of its columns, and is no title."""
    filled = _filled(upper)
    if not filled - {0}:
        return False
    completes = any(upper[n] and not lower[n] and (n or _naming(upper[:1]) > 0 or len(filled) > 2) for n in filled)
    return _has_span(upper, lower) or _repeats(lower) or completes or not (upper[0] or (upper[1] and len(filled) == 1))


def _goes_on(upper: Cells, lower: Cells, figures: set[int]) -> bool:
    """Whether the row under a header divides its columns, or gives their units."""
    if is_banner(lower) or is_banner(upper) or lower == upper:
        return False
    unlabelled = lower[0] in ("", upper[0])
    names = bool(figures) and _names_figures(lower, figures)
    if _has_span(upper, lower):
        return unlabelled or names
    divides = any(lower[n] and not upper[n] for n in range(2, len(upper))) and len(_filled(upper)) > 1
    return names and (unlabelled or (divides and _repeats(lower)))


def _end(rows: Sequence[Cells], start: int, end: int, figures: set[int]) -> int:
    while end < min(start + _DEEPEST, len(rows) - 1) and _goes_on(rows[end - 1], rows[end], figures):
        end += 1
    return end


def _spread(upper: Cells, lower: Cells) -> Cells:
    """Saved as CSV, a merged cell keeps its text only in its first column."""
    if _has_span(upper, lower):
        return upper
    spread = list(upper)
    for n in range(2, len(spread)):
        if not spread[n] and lower[n] and lower[n - 1]:
            spread[n] = spread[n - 1]
    return spread
