"""Reads CSV as spreadsheets save it: as records, or as triples if its columns are those of a graph."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from dlos.knowledge.chunk import Content
from dlos.knowledge.graph.triples import from_rows
from dlos.knowledge.reading.errors import UnreadableError
from dlos.knowledge.reading.prose import MAX_HEADING
from dlos.knowledge.reading.records import name_of, record_chunks
from dlos.text.values import DECIMAL_COMMA_FIELD, has_decimal_commas

_SEPARATORS = "\t;,|"
_SAMPLED_ROWS = 200
_MAX_CELL = 2**20
_SEPARATOR_LINE = re.compile(r"\Asep=.\r?\n")
_EITHER_MARK = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,2}[.,][0-9]{3}(?![.,]?[0-9])")
_TRIPLE_HEADINGS = (
    ("subject", "head", "s", "主语"),
    ("predicate", "relation", "property", "p", "谓语", "关系"),
    ("object", "tail", "o", "宾语"),
)

Row = tuple[int, list[str]]


def read_sheet(text: str) -> Content:
    csv.field_size_limit(_MAX_CELL)
    text = _SEPARATOR_LINE.sub("\n", text)
    separator = max(_SEPARATORS, key=lambda each: _regularity(text, each))
    rows = list(_rows(text, separator, strict=True))
    if len(rows) < 2:
        raise UnreadableError("it needs a header and at least one row")
    # A title above the header fills fewer cells than the rows do.
    width = Counter(_filled(cells) for _, cells in rows[:_SAMPLED_ROWS]).most_common(1)[0][0]
    first = next(position for position, (_, cells) in enumerate(rows) if _filled(cells) >= width)
    header = rows[first][1]
    body = [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows[first + 1 :] if cells != header]
    if long := next((line for line, cells in body if any(cells[len(header) :])), None):
        raise UnreadableError(f"line {long} has more cells than the header; quote those that hold a {separator!r}")
    if columns := _triple_columns(header):
        return Content(triples=from_rows((line, [cells[column] for column in columns]) for line, cells in body))
    titles = tuple(" ".join(filter(None, cells))[:MAX_HEADING] for _, cells in rows[: min(first, 1)])
    keys = _keys(header)
    content = Content()
    # Joined as the file has them, except that a comma between cells would look like a decimal mark.
    commas = has_decimal_commas("\n".join((";" if separator == ";" else "\t").join(cells) for _, cells in body))
    for _, cells in body:
        if record := {key: cell for key, cell in zip(keys, cells, strict=False) if cell}:
            name = name_of(record) or next(iter(record.values()))[:MAX_HEADING]
            # A record is read alone, far from the rows that show what its "1,250" may mean.
            if commas and any(map(_EITHER_MARK.search, cells)):
                record |= DECIMAL_COMMA_FIELD
            content.chunks += record_chunks(record, headings=titles if name_of(record) else (*titles, name))
    return content


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows it cuts into the same number of cells, and that number."""
    sample = islice(_rows(text, separator, strict=False), _SAMPLED_ROWS)
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cells := [" ".join(cell.split()) for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UnreadableError(f"line {line} is not CSV: {error}; check its quotes") from None


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _triple_columns(header: list[str]) -> list[int]:
    folded = [heading.lower() for heading in header]
    columns = [next((folded.index(name) for name in names if name in folded), -1) for names in _TRIPLE_HEADINGS]
    return columns if min(columns) >= 0 else []


def _keys(header: list[str]) -> list[str]:
    counts = Counter(header)
    return [name if name and counts[name] == 1 else f"{name} (column {n})".strip() for n, name in enumerate(header, 1)]
