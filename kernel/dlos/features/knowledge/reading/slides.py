"""Reads a PowerPoint file. Each slide is a page, under its title."""

import io
from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.archives import check_archive
from dlos.features.knowledge.reading.charts import chart_tables
from dlos.features.knowledge.reading.deck import Shape, is_set, kind_of, slides_in
from dlos.features.knowledge.reading.errors import pictured
from dlos.features.knowledge.reading.prose import Cutter
from dlos.features.knowledge.reading.raised import raised, settled
from dlos.features.knowledge.reading.tables import table_text

_MARGINS = ("sldNum", "ftr", "hdr", "dt")
# Three millimetres, in the file's units.
_IN_LINE = 108_000
_LONGEST_CELL = 40


def read_slides(content: bytes) -> Content:
    check_archive(content, "pptx")
    read, cutter, pictures = Content(), Cutter(), []
    for number, slide in enumerate(slides_in(ZipFile(io.BytesIO(content))), 1):
        if slide.root.get("show") in ("0", "false"):
            continue
        title = next((shape for shape in slide.shapes if shape.slot == "0"), None)
        heading = " ".join(_lines(title.text_body)) if title else ""
        blocks = list(filter(None, _blocks(shape for shape in slide.shapes if shape is not title)))
        if notes := slide.linked("notesSlide"):
            blocks += next((_lines(shape.text_body) for shape in notes.shapes if shape.role == "body"), [])
        if not heading and not blocks and any(shape.kind == "pic" for shape in slide.shapes):
            pictures.append(number)
        # The first slide's title is that of them all.
        read.chunks += cutter.markdown(settled("\n\n".join([f"{'#' * min(number, 2)} {heading}", *blocks])), number)
    read.omission = pictured(pictures)
    return read


def _blocks(shapes: Iterable[Shape]) -> Iterator[str]:
    """Text boxes that line up in rows and columns are a table, or cards if they hold paragraphs."""
    rows: list[list[Shape]] = []
    for shape in sorted(shapes, key=lambda shape: shape.top):
        if shape.kind == "sp" and not any((run.text or "").strip() for run in shape.element.iterfind(".//{*}t")):
            continue
        if not rows or shape.top - rows[-1][0].top > _IN_LINE:
            rows.append([])
        insort(rows[-1], shape, key=lambda each: each.left)
    while rows:
        count = 1 + len(list(takewhile(partial(_lines_up, rows[0]), rows[1:])))
        grid, rows = rows[:count], rows[count:]
        cells = [[_lines(shape.text_body) for shape in row] for row in grid] if count > 1 else []
        if cells and all(len(lines) == 1 and len(lines[0]) <= _LONGEST_CELL for row in cells for lines in row):
            yield table_text([[lines[0] for lines in row] for row in cells])
        else:
            yield from _texts(shape for column in zip(*grid, strict=True) for shape in column)


def _lines_up(first: Sequence[Shape], row: Sequence[Shape]) -> bool:
    return (
        1 < len(first) == len(row)
        and all(shape.kind == "sp" and shape.role not in _MARGINS for shape in (*first, *row))
        and all(abs(one.left - other.left) <= _IN_LINE for one, other in zip(first, row, strict=True))
    )


def _texts(shapes: Iterable[Shape]) -> Iterator[str]:
    for shape in shapes:
        if shape.kind == "grpSp":
            yield from _blocks(shape.members)
        elif shape.role in _MARGINS:
            continue
        elif shape.kind == "sp":
            yield from _lines(shape.text_body)
        elif (table := shape.element.find("{*}graphic/{*}graphicData/{*}tbl")) is not None:
            yield _table(table)
        elif (link := shape.element.find("{*}graphic/{*}graphicData/{*}chart")) is not None:
            chart = shape.part.named_by(link).root
            yield from chart_tables(chart, " ".join(_lines(chart.find("{*}chart/{*}title/{*}tx/{*}rich"))))


def _lines(body: Element | None) -> list[str]:
    lines = ("".join(map(_run, paragraph)) for paragraph in (() if body is None else body.iterfind("{*}p")))
    return [" ".join(line.split()) for line in lines if line.strip()]


def _run(run: Element) -> str:
    text, style = " " if kind_of(run) == "br" else run.findtext("{*}t", ""), run.find("{*}rPr")
    if style is None or not text.strip():
        return text
    if style.get("strike", "noStrike") != "noStrike":
        return ""
    return raised(text) if float(style.get("baseline", "0").rstrip("%")) > 0 else text


def _table(table: Element) -> str:
    cells = [row.findall("{*}tc") for row in table.iterfind("{*}tr")]
    grid = [[" ".join(_lines(cell.find("{*}txBody"))) for cell in row] for row in cells]
    for top, row in enumerate(cells):
        for left, cell in enumerate(row):
            height, width = int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1))
            for covered in () if is_set(cell, "hMerge") or is_set(cell, "vMerge") else grid[top : top + height]:
                covered[left : left + width] = [grid[top][left]] * len(covered[left : left + width])
    look = table.find("{*}tblPr")
    return table_text(grid, pairs=is_set(look, "firstCol") and not is_set(look, "firstRow"))
