"""Tables without boxes, which only the alignment of their cells shows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from dlos.features.knowledge.reading.headers import is_figure
from dlos.features.knowledge.reading.pdf.columns import columns_of, placed
from dlos.features.knowledge.reading.pdf.grids import Grid, run_on
from dlos.features.knowledge.reading.pdf.words import Phrase

Line = list[Phrase]
"""From left to right."""

# In heights of a line.
_WRAP_GAP, _ROW_GAP = 0.35, 3
_PROSE_WORDS, _MOST_LONE_ROWS = 5, 2


def lines_of(phrases: Sequence[Phrase]) -> list[Line]:
    lines: list[Line] = []
    for phrase in sorted(phrases, key=lambda phrase: phrase.middle):
        if lines and phrase.is_level_with(lines[-1][0]):
            lines[-1].append(phrase)
        else:
            lines.append([phrase])
    return [sorted(line, key=lambda phrase: phrase.left) for line in lines]


def aligned_grids(phrases: Sequence[Phrase], *, opens_page: bool) -> Iterator[tuple[Grid, list[Phrase]]]:
    """Each with the phrases that it holds. At the top of a page, one row may be the end of a table."""
    lines = [line for line in lines_of(phrases) if not _is_justified(line)]
    if all(len(line) == 1 for line in lines):
        return
    stacks = _stacks(phrases, lines)
    rows = _rows(list(map(_cell, stacks)))
    for start, end in _runs(rows):
        run = rows[start + _is_letterhead(rows[start:end]) : end]
        if (len(run) > 1 or (opens_page and not start)) and not _is_prose(run) and len(columns := columns_of(run)) > 1:
            top, bottom = min(cell.top for cell in run[0]), max(cell.bottom for cell in run[-1])
            held = [phrase for row in run for cell in row for phrase in cell.words]
            yield Grid(placed(run, columns), columns, top, bottom), held


def _is_justified(line: Line) -> bool:
    """Whether its gaps are only spaces, stretched alike to fill the line."""
    gaps = [after.left - before.right for before, after in pairwise(line)]
    is_even = len(gaps) > 1 and median(gaps) - min(gaps) < 0.1 * line[0].height
    return is_even and median(gaps) < 3 * line[0].height and 2 * sum(p.text[0].islower() for p in line) >= len(line)


def _stacks(phrases: Sequence[Phrase], lines: Sequence[Line]) -> list[list[Phrase]]:
    """The lines of a wrapped cell are drawn one after the other, and close together."""
    beside = {id(phrase): [other for other in line if other is not phrase] for line in lines for phrase in line}
    stacks: list[list[Phrase]] = []
    for phrase in (phrase for phrase in phrases if id(phrase) in beside):
        if stacks and _wraps(last := stacks[-1][-1], phrase, beside[id(last)], beside[id(phrase)]):
            stacks[-1].append(phrase)
        else:
            stacks.append([phrase])
    return stacks


def _wraps(upper: Phrase, lower: Phrase, beside_upper: Line, beside_lower: Line) -> bool:
    if not (upper.overlaps(lower) and -0.5 < (lower.top - upper.bottom) / upper.height < _WRAP_GAP):
        return False
    if any(map(upper.overlaps, beside_lower)) or any(map(lower.overlaps, beside_upper)):
        return False
    figures = [
        [phrase for phrase in line if is_figure(phrase.text)]
        for line in ([upper, *beside_upper], [lower, *beside_lower])
    ]
    # Some programs draw a table column by column.
    are_rows = any(one.overlaps(other) for one in figures[0] for other in figures[1])
    return not are_rows and abs(upper.height - lower.height) < 0.15 * upper.height


def _cell(stack: Sequence[Phrase]) -> Phrase:
    """Its `words` are its lines."""
    left, right = min(line.left for line in stack), max(line.right for line in stack)
    return Phrase(run_on([line.text for line in stack]), left, stack[0].top, right, stack[-1].bottom, stack)


def _rows(cells: Sequence[Phrase]) -> list[Line]:
    rows: list[Line] = []
    for cell in sorted(cells, key=lambda cell: cell.top):
        if rows and any(map(cell.is_level_with, rows[-1])):
            rows[-1].append(cell)
        else:
            rows.append([cell])
    return [sorted(row, key=lambda cell: cell.left) for row in rows]


def _runs(rows: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Where rows of several cells follow each other. A few short lines may stand between them."""
    start, last = None, 0
    for n, row in enumerate(rows):
        if start is not None:
            height = min(line.height for cell in row for line in cell.words)
            gap = min(cell.top for cell in row) - max(cell.bottom for cell in rows[n - 1])
            is_text = len(row) == 1 and (n - last > _MOST_LONE_ROWS or not _is_lone_cell(row[0], rows[last]))
            if gap > _ROW_GAP * height or is_text or (len(row) > 1 and _starts_anew(rows, start, last, n)):
                yield start, last + 1
                start = None
        if len(row) > 1:
            start, last = n if start is None else start, n
    if start is not None:
        yield start, last + 1


def _is_lone_cell(cell: Phrase, row: Line) -> bool:
    is_larger = cell.words[0].height > 1.15 * row[0].words[0].height
    is_short = len(cell.words[0].words) < 2 * _PROSE_WORDS
    return is_short and not is_larger and sum(map(cell.overlaps, row)) <= 1 and not cell.text.endswith((".", ":"))


def _starts_anew(rows: Sequence[Line], start: int, last: int, n: int) -> bool:
    """Whether a row of words, set apart under rows of figures, heads another table."""
    if last == start or any(is_figure(cell.text) for cell in rows[n]) or not any(is_figure(c.text) for c in rows[last]):
        return False
    gap, usual = (rows[b][0].top - max(cell.bottom for cell in rows[a]) for a, b in ((last, n), (last - 1, last)))
    return gap > usual + rows[n][0].words[0].height / 2


def _is_letterhead(rows: Sequence[Line]) -> bool:
    """Whether the first row stands apart, and out of line with the others."""
    if len(rows) < 3:
        return False
    first, second = (lower[0].top - max(cell.bottom for cell in upper) for upper, lower in pairwise(rows[:3]))
    fullest = max(rows[1:], key=len)
    in_line = all(sum(map(cell.overlaps, fullest)) == 1 for cell in rows[0])
    return first > second + 0.75 * rows[0][0].words[0].height and not in_line


def _is_prose(rows: Sequence[Line]) -> bool:
    """Text in columns, and justified text with wide gaps, have no column of short cells."""
    wide = [row for row in rows if len(row) > 1]
    least = min(median(len(row[side].words[0].words) for row in wide) for side in (0, -1))
    runs_on = all(row[0].text[0].islower() and row[-1].text[0].islower() for row in wide[1:] or wide)
    return least >= (2 if runs_on else _PROSE_WORDS)
