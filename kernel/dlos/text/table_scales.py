"""The scale that a table states once for its figures, such as "in thousands" or "£m"."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from dlos.text.blocks import Block, BlockKind, table_cells
from dlos.text.values import find_values
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_DATE, VALUE_KIND_MONEY, VALUE_KIND_NUMBER, Value

_SCALES = {"t": 1e3, "k": 1e3, "0": 1e3, "千": 1e3, "万": 1e4, "m": 1e6, "百": 1e6, "亿": 1e8, "b": 1e9}
_WORD = "(?:thousand|million|billion)"
_CURRENCY = r"(?:[$€£¥₹]|\b(?:usd|eur|gbp|rmb|chf))"
# "Sold in thousands of shops" states no scale.
_NOTE = re.compile(
    rf"\bin ?({_WORD})s?(?= ?(?:[),:;.]|\Z)| (?:of )?(?:[a-z.]{{2,10}} )?(?:dollars|euros|pounds|shares|{_CURRENCY}))"
    rf"|(?:\(|, |\A)({_WORD})s(?:\)|\Z)|{_CURRENCY} ?['’]?({_WORD}s?|000s?|mn?|bn|k)\b(?![,.]?[0-9])"
    r"|(?:\(|\A)['’](000)s?\b|(?:单位[:：] ?(?:人民币)?|[(（])(千|万|百万|亿)[美港]?元",
    re.IGNORECASE,
)
_PER_UNIT = re.compile(r"\bper[ -]|%", re.IGNORECASE)
_TABLE = (BlockKind.TABLE_HEADER, BlockKind.TABLE_ROW)
_LONGEST_CAPTION = 300


def cell_scales(text: str, blocks: Sequence[Block]) -> dict[int, list[float]]:
    """The scale of each cell, or 0, by where its row starts."""
    if not any(block.kind in _TABLE for block in blocks) or not _NOTE.search(text.replace("|", ")")):
        return {}
    runs = [(is_table, list(run)) for is_table, run in groupby(blocks, lambda block: block.kind in _TABLE)]
    prose = [block for block in blocks if block.kind not in _TABLE]
    # The note for a document's only table may stand anywhere in it.
    lone = sum(block.kind is BlockKind.TABLE_HEADER for block in blocks) == 1
    scales: dict[int, list[float]] = {}
    for index, (is_table, run) in enumerate(runs):
        if is_table:
            before = runs[index - 1][1][:-3:-1] if index else []
            captions = [text[block.start : block.end][-_LONGEST_CAPTION:] for block in before + (prose if lone else [])]
            scales.update(_row_scales(text, run, next(filter(None, map(_noted, captions)), 0)))
    return scales


def scale_values(text: str, values: Iterable[Value], start: int, end: int, scale: float) -> None:
    """Scale the values of the cell at this span of `text`, unless they have a scale or a unit of their own."""
    for value in values if scale else ():
        figure = start <= value.start < end and text[value.end - 1].isdigit()
        if figure and value.kind in (VALUE_KIND_NUMBER, VALUE_KIND_MONEY) and not value.HasField("range_end"):
            value.scale, value.written = scale, value.amount
            value.amount, value.precision = round(value.amount * scale, 6), value.precision * scale
            if value.HasField("other_amount"):
                value.other_amount *= scale


def _noted(text: str) -> float:
    found = _NOTE.search(text)
    return _SCALES[found[found.lastindex or 0][0].lower()] if found else 0


def _row_scales(text: str, rows: Sequence[Block], caption: float) -> Iterator[tuple[int, list[float]]]:
    table, columns = caption, dict[int, float]()
    for row in rows:
        cells = [cell.text for cell in table_cells(text, row)]
        if row.kind is BlockKind.TABLE_HEADER:
            table, columns = caption, {}
        if not cells:
            continue
        if row.kind is BlockKind.TABLE_ROW and any(map(_is_figure, cells[1:])):
            own = _noted(cells[0])
            scaled = not _PER_UNIT.search(cells[0])
            yield row.start, [0, *(own or scaled * columns.get(n, table) for n in range(1, len(cells)))]
            continue
        for column, cell in enumerate(cells):
            scale = _noted(cell)
            # A note that fills its cell spans the table. Beside a column's name, it is that column's.
            if scale and (not column or cell.startswith("(") or cell.lower().startswith("in ")):
                table = scale
            elif column and (scale or _PER_UNIT.search(cell)):
                columns[column] = scale
            elif not cell and row.kind is BlockKind.TABLE_HEADER and column - 1 in columns:
                columns[column] = columns[column - 1]


def _is_figure(cell: str) -> bool:
    return not _noted(cell) and any(
        value.kind != VALUE_KIND_DATE and not any(map(str.isalpha, cell[: value.start] + cell[value.end :]))
        for value in find_values(cell)
    )
