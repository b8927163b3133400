"""Puts each cell of a table under its header, whatever format the table came in."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from dlos.features.knowledge.reading.decimals import settle_decimals
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.headers import (
    Cells,
    Header,
    column_names,
    find_header,
    is_banner,
    is_figure,
    names_columns,
)
from dlos.features.knowledge.reading.prose import MAX_HEADING

MAX_CELLS = 20_000_000
_LONGEST_LABEL = 80


@dataclass(frozen=True)
class Row:
    position: int
    """Among the rows that the table was made from."""
    section: str
    """The last text above it that was merged across the table."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    titles: list[str]
    names: list[str]
    """Of its columns. All are empty if it has no header."""
    rows: list[Row]
    header: Header
    unsettled: set[int]
    """The columns whose "1,250" may mean either."""


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise UnreadableError(f"a table in it spans more than {MAX_CELLS:,} cells; split it")


def squared(rows: Sequence[Cells]) -> list[list[str]]:
    """Of one length, and without the columns that are empty."""
    used = sorted({n for cells in rows for n, cell in enumerate(cells) if cell})
    check_size(len(rows) * len(used))
    return [[cells[n] if n < len(cells) else "" for n in used] for cells in rows]


def table_of(grid: Sequence[list[str]], marked: int = 0, apart: Collection[int] = ()) -> Table:
    """From rows that are `squared` and not empty. The other arguments are those of `find_header`."""
    return _table(grid, find_header(grid, marked, apart))


def table_text(cells: Sequence[Cells], marked: int = 0, caption: str = "", *, pairs: bool = False) -> str:
    """A line for each row. `pairs`: the file marks the first column as the header."""
    return "\n\n".join(line for _, line in table_lines(cells, marked, caption, pairs=pairs))


def table_lines(
    cells: Sequence[Cells], marked: int = 0, caption: str = "", *, pairs: bool = False
) -> Iterator[tuple[int, str]]:
    """Each with the position of its row."""
    positions = [n for n, row in enumerate(cells) if any(row)]
    if not (grid := squared([cells[n] for n in positions])):
        yield 0, caption
        return
    marked = sum(n < marked for n in positions)
    if len(grid[0]) == 1 or len(grid) == 1 or (not marked and len(grid[0]) == 2 and (pairs or _is_mixed(grid))):
        table = _table(grid, Header(0, 0))
    else:
        table = table_of(grid, marked)
    titles = list(filter(None, (caption, *table.titles)))
    yield from ((0, title) for title in titles)
    # A row may be retrieved far from its caption.
    label = next((title.rstrip(".:") for title in titles if len(title) <= _LONGEST_LABEL), "")
    if not table.rows:
        yield 0, ", ".join(filter(None, table.names))
    for row in table.rows:
        line = ", ".join(filter(None, (label, row.section, _labelled(table.names, row.cells))))
        yield positions[row.position], line + "." * (not line.endswith((*".!?。！？",)))


def _table(grid: Sequence[list[str]], header: Header) -> Table:
    heads = grid[header.start : header.end]
    rows, section = [], ""
    for position in range(header.end, len(grid)):
        if is_banner(cells := grid[position]):
            rows.append(Row(position, "", [cells[0]] + [""] * (len(cells) - 1)))
            section = cells[0] if len(cells[0]) <= _LONGEST_LABEL and not cells[0].endswith(".") else section
        elif cells not in heads:
            rows.append(Row(position, section, cells))
    unsettled = settle_decimals([row.cells for row in rows])
    titles = [" ".join(dict.fromkeys(filter(None, cells))) for cells in grid[: header.start]]
    return Table(titles, column_names(heads) if heads else [""] * len(grid[0]), rows, header, unsettled)


def _is_mixed(grid: Sequence[Cells]) -> bool:
    """A list of properties, such as "Colour | Red" and "Weight | 4 kg", has values of every kind and no header."""
    kinds = [is_figure(value) for _, value in grid[1:] if value]
    return 0 < 3 * sum(kinds) <= 2 * len(kinds) and not names_columns(grid[0])


def _labelled(names: Cells, cells: Cells) -> str:
    if not any(cells[1:]):
        return cells[0]
    if len(cells) == 2 and not any(names):
        return ": ".join(filter(None, (cells[0].rstrip(":： "), cells[1])))
    pairs = dict.fromkeys(
        (name[:MAX_HEADING], cell, name or n) for n, (name, cell) in enumerate(zip(names, cells, strict=True))
    )
    return ", ".join(f"{name}: {cell}" if name else cell for name, cell, _ in pairs if cell)
