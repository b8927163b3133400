"""Reads CSV as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.headers import SAMPLED_ROWS
from dlos.features.knowledge.reading.sheets import joined, read_table, tables_in

_SEPARATORS = "\t;,|"
_MAX_CELL = 2**20
_SEPARATOR_LINE = re.compile(r"\Asep=.\r?\n")


def read_csv(text: str) -> Content:
    csv.field_size_limit(_MAX_CELL)
    text = _SEPARATOR_LINE.sub("\n", text)
    separator = max(_SEPARATORS, key=lambda each: _regularity(text, each))
    rows = dict(_rows(text, separator, strict=True))
    if sum(map(any, rows.values())) < 2:
        raise UnreadableError("it needs a header and at least one row")
    parts = []
    for table, lines in tables_in(list(rows.items())):
        # Without a header, the first row says how many cells there are.
        heads = lines[table.header.start : max(table.header.end, table.header.start + 1)]
        width = max(len(rows[line]) for line in heads)
        if long := next((line for line in lines[table.header.end :] if any(rows[line][width:])), None):
            raise UnreadableError(f"line {long} has more cells than the header; quote those that hold a {separator!r}")
        parts.append(read_table(table, lines, joint=";" if separator == ";" else "\t"))
    return joined(parts)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows it cuts into the same number of cells, and that number."""
    sample = islice((cells for _, cells in _rows(text, separator, strict=False) if any(cells)), SAMPLED_ROWS)
    widths = Counter(len(cells) for cells in sample if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            yield line, [" ".join(cell.split()) for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UnreadableError(f"line {line} is not CSV: {error}; check its quotes") from None
