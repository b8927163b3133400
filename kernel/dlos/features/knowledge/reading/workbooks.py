"""Reads an Excel workbook, each cell as its sheet shows it."""

import datetime
import io
import re
import warnings
from functools import cache, lru_cache
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils.cell import range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser
from xlfmt import format_value

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.archives import check_archive
from dlos.features.knowledge.reading.raised import raised, settled
from dlos.features.knowledge.reading.sheets import joined, read_table, tables_in
from dlos.features.knowledge.reading.tables import check_size

_UNCALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?(?: t="n")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_UNNAMED = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja|Foglio|Blad|Arkusz|工作表) ?\d*", re.IGNORECASE)
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*\]')
_DAY_AND_MONTH = re.compile(r"(?<![dm])(?:d{1,2}\W{0,2}m{1,2}|m{1,2}\W{0,2}d{1,2})(?![dm])")
_DAY = datetime.timedelta(days=1)


def read_workbook(content: bytes) -> Content:
    check_archive(content, "xlsx")
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, rich_text=True)
        return joined([_read_sheet(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"])


def _read_sheet(sheet: Any) -> Content:
    with sheet._get_source() as file:
        source = file.read()
    rows, lacking = _rows(sheet, source), _UNCALCULATED.search(source)
    name = "" if _UNNAMED.fullmatch(sheet.title) else sheet.title
    parts = [read_table(table, numbers, name) for table, numbers in tables_in(list(enumerate(rows, 1)))]
    if lacking:
        remedy = "open the file in a spreadsheet program, and save it"
        parts.append(Content(omission=f"formulas such as {lacking[1].decode()} have no value yet; {remedy}"))
    read = joined(parts)
    read.omission = read.omission and f"in the sheet {sheet.title}, {read.omission}"
    return read


def _rows(sheet: Any, source: bytes) -> list[list[str]]:
    """By openpyxl's own parser. Its sheets either hold every cell in memory, or do not tell of merged ones."""
    book = sheet.parent
    dates = {"epoch": book.epoch, "date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    parser = WorkSheetParser(io.BytesIO(source), sheet._shared_strings, data_only=True, rich_text=True, **dates)
    code_of = cache(lambda style: ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format or "General")
    rows: list[list[str]] = []
    size = 0
    for number, cells in parser.parse():
        shown = {c["column"]: _shown(c["value"], code_of(c["style_id"])) for c in cells if c["value"] is not None}
        if width := max(shown, default=0):
            check_size(size := size + width + max(0, number - len(rows)))
            rows += ([] for _ in range(number - len(rows)))
            rows[number - 1] = [shown.get(column, "") for column in range(1, width + 1)]
    _fill_merged(rows, [area.ref for area in parser.merged_cells.mergeCell] if parser.merged_cells else [])
    return rows


def _fill_merged(rows: list[list[str]], areas: list[str]) -> None:
    width, covered = max(map(len, rows), default=0), 0
    for area in areas:
        left, top, right, bottom = (int(edge or 0) for edge in range_boundaries(area))
        if top <= len(rows) and (text := "".join(rows[top - 1][left - 1 : left])):
            right, own = min(right, width), rows[top - 1 : bottom]
            check_size(covered := covered + len(own) * right)
            for row in own:
                row += [""] * (right - len(row))
                row[left - 1 : right] = [text] * (right - left + 1)


def _shown(value: Any, code: str) -> str:
    if isinstance(value, CellRichText):
        value = settled("".join(raised(str(part)) if _is_raised(part) else str(part) for part in value))
    return " ".join(value.split()) if isinstance(value, str) else _formatted(value, code)


def _is_raised(part: str | TextBlock) -> bool:
    return isinstance(part, TextBlock) and part.font.vertAlign == "superscript"


@lru_cache(maxsize=2**16, typed=True)
def _formatted(value: Any, code: str) -> str:
    if code == "General" and not isinstance(value, bool | datetime.date | datetime.time | datetime.timedelta):
        # A narrow column would show a long code as 4.00638E+12.
        return f"{value:.15g}"
    if isinstance(value, datetime.date) and _DAY_AND_MONTH.search(bare := _LITERAL.sub("", code.lower())):
        # 03/04/25 is another day in another country.
        return value.strftime("%Y-%m-%d %H:%M" if "h" in bare else "%Y-%m-%d")
    shown = " ".join(format_value(value / _DAY if isinstance(value, datetime.timedelta) else value, code).split())
    if not isinstance(value, int | float) or isinstance(value, bool):
        return shown
    # Accountants' formats show a loss by brackets or by colour, and a nought as a dash.
    if value < 0 and not any(sign in shown for sign in "-−"):
        return "-" + re.sub(r"[()]", "", shown).strip()
    return re.sub(r"[-–]", "0", shown, count=1) if value == 0 and "0" not in shown else shown
