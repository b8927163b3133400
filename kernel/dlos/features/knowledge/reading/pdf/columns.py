"""Puts cells that stand in rows into columns, by where they start and end."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from dlos.features.knowledge.reading.headers import is_figure
from dlos.features.knowledge.reading.pdf.grids import Span, overlapped, run_on
from dlos.features.knowledge.reading.pdf.words import Phrase

Rows = Sequence[Sequence[Phrase]]
_WIDEST_GROUP = 6


def columns_of(rows: Rows) -> list[Span]:
    """From the rows with the most cells. Other rows widen them or add one, unless their cells span several."""
    columns: list[Span] = []
    for row in sorted(rows[1:], key=len, reverse=True) or rows:
        for cell in row:
            own = _own(columns, cell)
            if len(own) == 1:
                start, end = columns[own[0]]
                columns[own[0]] = min(start, cell.left), max(end, cell.right)
            elif not own and (len(row) > 1 or cell.right < columns[0][0]):
                columns.append((cell.left, cell.right))
        columns.sort()
    # A header may miss its column: it stands in the middle, say, and the cells at the left.
    headless = set(range(len(columns))).difference(*(_own(columns, cell) for cell in rows[0]))
    for cell in (cell for cell in rows[0] if not _own(columns, cell)):
        after = sum(end <= cell.left + 1 for _, end in columns)
        near = [n for n in (after - 1, after) if n in headless]
        if not near:
            columns.insert(after, (cell.left, cell.right))
            headless = {n + (n >= after) for n in headless}
        elif len(near) == 1 or not _has_groups(rows):
            n = min(near, key=lambda n: max(columns[n][0] - cell.right, cell.left - columns[n][1]))
            # As many headers as columns go in their order.
            n = rows[0].index(cell) if len(rows[0]) == len(columns) and rows[0].index(cell) in near else n
            columns[n] = min(columns[n][0], cell.left), max(columns[n][1], cell.right)
            headless.remove(n)
    return columns


def placed(rows: Rows, columns: Sequence[Span]) -> list[list[str]]:
    grid: list[list[str]] = []
    for row in rows:
        cells = [""] * len(columns)
        for cell in row:
            for n in _group(columns, cell, row) if not grid and _has_groups(rows) else _covered(columns, cell):
                cells[n] = f"{cells[n]} {cell.text}".strip()
        grid.append(cells)
    found: list[list[str]] = []
    between = _between_rows(rows, grid)
    for position in between:
        for n in (position - 1, position + 1):
            grid[n] = [own or merged for own, merged in zip(grid[n], grid[position], strict=True)]
    for cells in (cells for position, cells in enumerate(grid) if position not in between):
        if found and _is_rest(found[-1], cells):
            found[-1] = [run_on(list(filter(None, pair))) for pair in zip(found[-1], cells, strict=True)]
        else:
            found.append(cells)
    return found


def _own(columns: Sequence[Span], cell: Phrase) -> list[int]:
    return overlapped(columns, cell.left, cell.right)


def _covered(columns: Sequence[Span], cell: Phrase) -> Sequence[int]:
    """What stands in the gap between two columns spans both."""
    after = sum(end <= cell.left + 1 for _, end in columns)
    return _own(columns, cell) or range(max(0, after - 1), min(after + 1, len(columns)))


def _has_groups(rows: Rows) -> bool:
    """Whether the first row names groups of the columns that the next one names."""
    lower = next((row for row in rows[1:] if len(row) > 1), ())
    return len(rows) > 2 and len(rows[0]) < max(map(len, rows)) and not any(is_figure(cell.text) for cell in lower)


def _group(columns: Sequence[Span], cell: Phrase, row: Sequence[Phrase]) -> Sequence[int]:
    """The columns over which it is centred."""
    own = _covered(columns, cell)
    if abs(cell.left - columns[own[0]][0]) < 1:
        return own
    taken = {0}.union(*(_covered(columns, other) for other in row if other is not cell)).difference(own)
    spans = [
        range(first, last + 1)
        for first in range(max(0, own[0] - _WIDEST_GROUP), own[0] + 1)
        for last in range(own[-1], min(own[-1] + _WIDEST_GROUP, len(columns)))
    ]

    def misfit(span: range) -> float:
        return abs(columns[span[0]][0] + columns[span[-1]][1] - cell.left - cell.right) / 2 - 2 * len(span)

    return min(filter(taken.isdisjoint, spans), key=misfit)


def _between_rows(rows: Rows, grid: Sequence[Sequence[str]]) -> set[int]:
    """A cell that is merged over two rows stands halfway between them, and looks like a row of its own."""
    middles = [row[0].middle for row in rows]
    steps = [
        lower - upper
        for (upper, one), (lower, other) in pairwise(zip(middles, rows, strict=True))
        if len(one) == len(other)
    ]
    pitch = median(steps or [0])
    return {
        n
        for n in range(1, len(rows) - 1)
        if middles[n + 1] - middles[n - 1] < 1.3 * pitch
        and not any(cell and (above or below) for above, cell, below in zip(*grid[n - 1 : n + 2], strict=True))
    }


def _is_rest(above: Sequence[str], cells: Sequence[str]) -> bool:
    """Some programs draw a row line by line. What wraps starts in lower case, under text."""
    filled = [(upper, cell) for upper, cell in zip(above, cells, strict=True) if cell]
    return not all(cells) and all(upper and cell[0].islower() and not is_figure(upper) for upper, cell in filled)
