"""Reads a PowerPoint file. Each slide is a page, under its title."""

import io
from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture
from pptx.util import Mm
from xlfmt import format_value

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.archives import check_archive
from dlos.features.knowledge.reading.errors import pictured
from dlos.features.knowledge.reading.prose import Cutter
from dlos.features.knowledge.reading.raised import raised, settled
from dlos.features.knowledge.reading.tables import table_text

_MARGINS = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.HEADER, PP_PLACEHOLDER.DATE)
_IN_LINE, _LONGEST_CELL = Mm(3), 40


def read_slides(content: bytes) -> Content:
    check_archive(content, "pptx")
    read, cutter, pictures = Content(), Cutter(), []
    for number, slide in enumerate(pptx.Presentation(io.BytesIO(content)).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        title = slide.shapes.title
        heading = " ".join(_lines(title.text_frame)) if title is not None and title.has_text_frame else ""
        blocks = list(filter(None, _blocks(shape for shape in slide.shapes if shape != title)))
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame is not None:
            blocks += _lines(slide.notes_slide.notes_text_frame)
        if not heading and not blocks and any(isinstance(shape, Picture) for shape in slide.shapes):
            pictures.append(number)
        # The first slide's title is that of them all.
        read.chunks += cutter.markdown(settled("\n\n".join([f"{'#' * min(number, 2)} {heading}", *blocks])), number)
    read.omission = pictured(pictures)
    return read


def _blocks(shapes: Iterable[Any]) -> Iterator[str]:
    """Text boxes that line up in rows and columns are a table, or cards if they hold paragraphs."""
    rows: list[list[Any]] = []
    for shape in sorted(shapes, key=lambda shape: shape.top or 0):
        if not rows or (shape.top or 0) - (rows[-1][0].top or 0) > _IN_LINE:
            rows.append([])
        if not shape.has_text_frame or shape.text_frame.text.strip():
            insort(rows[-1], shape, key=lambda each: each.left or 0)
        elif not rows[-1]:
            rows.pop()
    while rows:
        count = 1 + len(list(takewhile(partial(_lines_up, rows[0]), rows[1:])))
        grid, rows = rows[:count], rows[count:]
        cells = [[_lines(shape.text_frame) for shape in row] for row in grid] if count > 1 else []
        if cells and all(len(lines) == 1 and len(lines[0]) <= _LONGEST_CELL for row in cells for lines in row):
            yield table_text([[lines[0] for lines in row] for row in cells])
        else:
            yield from _texts(shape for column in zip(*grid, strict=True) for shape in column)


def _lines_up(first: Sequence[Any], row: Sequence[Any]) -> bool:
    return (
        1 < len(first) == len(row)
        and all(shape.has_text_frame and not _is_margin(shape) for shape in (*first, *row))
        and all(abs((one.left or 0) - (other.left or 0)) <= _IN_LINE for one, other in zip(first, row, strict=True))
    )


def _is_margin(shape: Any) -> bool:
    return bool(shape.is_placeholder and shape.placeholder_format.type in _MARGINS)


def _texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif _is_margin(shape):
            continue
        elif shape.has_text_frame:
            yield from _lines(shape.text_frame)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _lines(frame: Any) -> list[str]:
    lines = ("".join(map(_run, paragraph._p.content_children)) for paragraph in frame.paragraphs)
    return [" ".join(line.split()) for line in lines if line.strip()]


def _run(run: Any) -> str:
    """python-pptx has no property for raised or struck text."""
    style = run.find("{*}rPr")
    if style is None or run.text.isspace():
        return str(run.text)
    if style.get("strike", "noStrike") != "noStrike":
        return ""
    return raised(run.text) if float(style.get("baseline", "0").rstrip("%")) > 0 else str(run.text)


def _table(table: Any) -> str:
    cells = [list(row.cells) for row in table.rows]
    grid = [[" ".join(_lines(cell.text_frame)) for cell in row] for row in cells]
    for top, row in enumerate(cells):
        for left, cell in enumerate(row):
            for covered in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                covered[left : left + cell.span_width] = [grid[top][left]] * len(covered[left : left + cell.span_width])
    return table_text(grid, pairs=table.first_col and not table.first_row)


def _chart(chart: Any) -> Iterator[str]:
    caption = " ".join(_lines(chart.chart_title.text_frame)) if chart.has_title else ""
    for plot in chart.plots:
        if labels := [" ".join(levels) for levels in plot.categories.flattened_labels]:
            columns = [["", *labels], *([series.name, *_shown_values(series)] for series in plot.series)]
            yield table_text(list(zip(*columns, strict=False)), 1, caption)


def _shown_values(series: Any) -> list[str]:
    code = "".join(series._element.xpath("c:val//c:formatCode/text()")) or "General"
    return ["" if value is None else format_value(value, code).strip() for value in series.values]
