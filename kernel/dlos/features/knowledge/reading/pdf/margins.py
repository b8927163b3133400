"""Running heads and page numbers, which stand between the two halves of a sentence."""

import re
from collections.abc import Iterator, Sequence

from dlos.features.knowledge.reading.pdf.aligned import Line, lines_of
from dlos.features.knowledge.reading.pdf.words import Phrase, usual_height

_NUMBER = re.compile(r"\d{1,5}")
PAGE_NUMBER = re.compile(
    r"\W{0,3}(?:(?:page|p\.|seite|página|pagina|第) ?)?"
    r"(?:\d{1,4}|[ivx]{1,5})(?: ?(?:/|of|von|de|sur) ?\d{1,4})? ?页?\W{0,3}",
    re.IGNORECASE,
)
# Shares of the page's height.
_MARGIN, _EDGE = 0.15, 0.08
_DEEPEST, NEIGHBOURS = 3, 2


def marginal_lines(pages: Sequence[tuple[Sequence[Phrase], float]]) -> Iterator[list[Line]]:
    """Those of each page, given its phrases and its height."""
    outer = [[list(_outer(lines_of(phrases), height, side)) for side in (1, -1)] for phrases, height in pages]
    forms = [
        {form for groups in sides for group in groups[-1:] for line in group for form in _forms(line, n)}
        for n, sides in enumerate(outer)
    ]
    for n, (phrases, height) in enumerate(pages):
        near = set().union(*forms[max(0, n - NEIGHBOURS) : n], *forms[n + 1 : n + 1 + NEIGHBOURS])
        usual = usual_height(phrases)
        found: list[Line] = []
        for groups in outer[n]:
            fits = [
                not near.isdisjoint(_forms(line, n)) or _looks_marginal(line, height, usual)
                for line in (groups or [[]])[-1]
            ]
            found += [line for line in next((g for g in groups[::-1] if all(fits[: len(g)])), []) if line not in found]
        yield found


def _looks_marginal(line: Line, height: float, usual: float) -> bool:
    at_edge = min(line[0].bottom, height - line[0].top) < _EDGE * height
    numbered = len(line) == 1 and PAGE_NUMBER.fullmatch(line[0].text)
    return bool(numbered) or (at_edge and all(phrase.height < 0.93 * usual for phrase in line))


def _outer(lines: Sequence[Line], height: float, side: int) -> Iterator[list[Line]]:
    """The first lines from the top or the bottom, as far as a gap that sets them apart from the rest."""
    lines = lines[::side]
    for n, line in enumerate(lines[:_DEEPEST]):
        if (line[0].bottom if side > 0 else height - line[0].top) > _MARGIN * height:
            return
        steps = [abs(a[0].middle - b[0].middle) for a, b in zip(lines[n : n + 4], lines[n + 1 : n + 5], strict=False)]
        # A table's header repeats too, but is as near to its rows as they are to each other.
        is_apart = len(steps) > 1 and steps[0] > 1.4 * min(steps[1:])
        is_row = side > 0 and len(line) > 1 and len(lines) > n + 1 and len(lines[n + 1]) > 1
        is_header = is_row and len(line) == len(lines[n + 1]) > 2 and all(map(Phrase.overlaps, line, lines[n + 1]))
        if (is_apart or not is_row) and not is_header:
            yield list(lines[: n + 1])


def _forms(line: Line, page: int) -> Iterator[tuple[str, int]]:
    """What it has in common with its like on other pages: its place, and its words but for the page's number."""
    text = " ".join(phrase.text for phrase in line)
    for place in (round(line[0].middle / 4), round(line[0].middle / 4 + 0.5)):
        yield text, place
        for number in list(_NUMBER.finditer(text))[:8]:
            yield f"{text[: number.start()]}<{int(number[0]) - page}>{text[number.end() :]}", place
