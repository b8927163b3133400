"""Tables whose cells are drawn as boxes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import tablers

from dlos.features.knowledge.reading.headers import is_figure
from dlos.features.knowledge.reading.pdf.grids import Grid, run_on
from dlos.features.knowledge.reading.pdf.words import Box, Phrase, phrases_of

_INK = (0, 0, 0, 255)
# A chart or a map has more, and comparing each with each would take minutes.
_MOST_SHAPES = 10_000


def ruled_grids(page: Any, words: Sequence[Phrase]) -> Iterator[tuple[Grid, list[Phrase]]]:
    """Each with the words that it holds. `page` is that of tablers."""
    page.extract_objects()
    shapes = page.objects
    boxes = [rect.bbox for rect in shapes.rects if rect.is_stroked]
    if not 0 < len(shapes.rects) + len(shapes.lines) <= _MOST_SHAPES:
        return
    # A box with an outline parts cells. One that is only filled may shade a single line of a cell.
    across = [
        tablers.Edge("h", left, y, right, y, 1, _INK) for left, top, right, bottom in boxes for y in (top, bottom)
    ]
    down = [tablers.Edge("v", x, top, x, bottom, 1, _INK) for left, top, right, bottom in boxes for x in (left, right)]
    for table in tablers.find_tables(page, extract_text=False, explicit_h_edges=across, explicit_v_edges=down):
        if found := _grid([cell.bbox for cell in table.cells], words):
            yield found


def _grid(boxes: Sequence[Box], words: Sequence[Phrase]) -> tuple[Grid, list[Phrase]] | None:
    xs = sorted({round(x) for box in boxes for x in box[::2]})
    ys = sorted({round(y) for box in boxes for y in box[1::2]})
    owners = {
        (row, column): number
        for number, (left, top, right, bottom) in enumerate(boxes)
        for row in range(bisect_left(ys, round(top)), bisect_left(ys, round(bottom)))
        for column in range(bisect_left(xs, round(left)), bisect_left(xs, round(right)))
    }
    held: dict[int, list[Phrase]] = defaultdict(list)
    for word in words:
        row, column = bisect_right(ys, word.middle) - 1, bisect_right(xs, (word.left + word.right) / 2) - 1
        if (row, column) in owners:
            held[owners[row, column]].append(word)
        elif 0 <= row < len(ys) - 1 and 0 <= column < len(xs) - 1:
            # Some borders are not drawn.
            return None
    lines = {number: phrases_of(own) for number, own in held.items()}
    if len(xs) < 3 or len(lines) < 2 or any(map(_holds_several, lines.values())):
        return None
    texts = {number: run_on([line.text for line in own]) for number, own in lines.items()}
    rows = [[texts.get(owners.get((r, c), -1), "") for c in range(len(xs) - 1)] for r in range(len(ys) - 1)]
    grid = Grid(rows, list(pairwise(xs)), ys[0], ys[-1])
    return grid, [word for own in held.values() for word in own]


def _holds_several(lines: Sequence[Phrase]) -> bool:
    """Whether a box holds whole rows or columns, with no line between them."""
    figures = [line for line in lines if is_figure(line.text) and not line.text.startswith("(")]
    return len(figures) > 1 and 2 * len(figures) > len(lines)
