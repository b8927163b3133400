"""Reads a sheet's rows as records, or as triples if its columns are those of a graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from dlos.features.knowledge.chunk import Chunk, Content
from dlos.features.knowledge.graph.triples import from_rows
from dlos.features.knowledge.reading.decimals import EITHER_MARK
from dlos.features.knowledge.reading.headers import SAMPLED_ROWS, Cells, starts_table
from dlos.features.knowledge.reading.prose import MAX_HEADING, Cutter
from dlos.features.knowledge.reading.records import name_of, record_chunks
from dlos.features.knowledge.reading.tables import Table, squared, table_of
from dlos.text.values import DECIMAL_COMMA_FIELD, has_decimal_commas

_TRIPLE_HEADINGS = (
    ("subject", "head", "s", "主语"),
    ("predicate", "relation", "property", "p", "谓语", "关系"),
    ("object", "tail", "o", "宾语"),
)


def tables_in(rows: Sequence[tuple[int, Cells]]) -> Iterator[tuple[Table, list[int]]]:
    """From numbered rows, empty ones too. Each table comes with the numbers of its rows."""
    filled = [n for n, (_, cells) in enumerate(rows) if any(cells)]
    grid = squared([rows[n][1] for n in filled])
    apart = [n for n in range(1, len(filled)) if filled[n] - filled[n - 1] > 1]
    starts, has_rows, titled = [0], False, None
    for start, end in pairwise([0, *apart, len(grid)]):
        block = grid[start : min(end, start + SAMPLED_ROWS)]
        if not any(any(cell != cells[0] for cell in cells[1:] if cell) for cells in block):
            titled = start if titled is None else titled
            continue
        if has_rows and len(block) > 1 and starts_table(squared(block)):
            starts.append(start if titled is None else titled)
        has_rows, titled = has_rows or len(block) > 1, None
    for start, end in pairwise([*starts, len(grid)] if grid else []):
        gaps = {n for n in range(1, min(end - start, SAMPLED_ROWS)) if filled[start + n] - filled[start + n - 1] > 1}
        own = squared(grid[start:end]) if len(starts) > 1 else grid
        yield (
            table_of(own, marked=int(bool(own and _triple_columns(own[0]))), apart=gaps),
            [rows[n][0] for n in filled[start:end]],
        )


def read_table(table: Table, numbers: Sequence[int], sheet: str = "", joint: str = "\t") -> Content:
    """`joint` is what parts the cells in the file. A semicolon hints at decimal commas."""
    if columns := _triple_columns(table.names):
        return Content(triples=from_rows((numbers[r.position], [r.cells[n] for n in columns]) for r in table.rows))
    titles = tuple(title[:MAX_HEADING] for title in filter(None, (sheet, *table.titles[:1])))
    # Notes above a header, and a sheet of nothing but notes, are text.
    notes = [*table.titles[1:], *(title for title in table.titles[:1] if len(title) > MAX_HEADING)]
    notes += [] if table.rows else [*table.titles[:1], ", ".join(filter(None, table.names))]
    content = Content([*Cutter(", ".join(titles)).markdown("\n\n".join(notes)), *_records(table, titles, joint)])
    if table.header.in_doubt:
        taken, other = numbers[table.header.start], numbers[table.header.end]
        content.omission = f"row {taken} was read as the header; if row {other} is the header, delete those above it"
    return content


def joined(parts: Sequence[Content]) -> Content:
    return Content(
        [chunk for part in parts for chunk in part.chunks],
        b"".join(part.triples for part in parts),
        "; ".join([part.omission for part in parts if part.omission][:5]),
    )


def _records(table: Table, titles: tuple[str, ...], joint: str) -> Iterator[Chunk]:
    keys, is_pairs = _keys(table.names), table.names == ["", ""]
    commas = has_decimal_commas("\n".join(joint.join(row.cells) for row in table.rows))
    for row in table.rows:
        above = (*titles, row.section) if row.section else titles
        if is_pairs and all(row.cells):
            record = {row.cells[0].rstrip(":： "): row.cells[1]}
        else:
            record = {key: cell for key, cell in zip(keys, row.cells, strict=True) if cell}
            # A row's number, in a first column with no name, is not what the row is about.
            cells = (cell for n, cell in enumerate(row.cells) if cell and (n or table.names[0] or not cell.isdecimal()))
            above += () if name_of(record) else (next(cells, "")[:MAX_HEADING],)
        # Nothing proved what "1,250" means here, so it supports either reading.
        if commas and any(EITHER_MARK.search(row.cells[n]) for n in table.unsettled):
            record |= DECIMAL_COMMA_FIELD
        yield from record_chunks(record, headings=tuple(filter(None, above)))


def _triple_columns(header: list[str]) -> list[int]:
    folded = [heading.lower() for heading in header]
    columns = [next((folded.index(name) for name in names if name in folded), -1) for names in _TRIPLE_HEADINGS]
    return columns if min(columns) >= 0 else []


def _keys(header: list[str]) -> list[str]:
    counts = Counter(header)
    return [name if name and counts[name] == 1 else f"{name} (column {n})".strip() for n, name in enumerate(header, 1)]
