"""The paragraphs and tables of a page, in the order in which they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from dlos.features.knowledge.reading.pdf.aligned import aligned_grids
from dlos.features.knowledge.reading.pdf.grids import Grid, run_on
from dlos.features.knowledge.reading.pdf.words import HYPHEN, Phrase, is_bullet, phrase_of
from dlos.features.knowledge.reading.prose import size_of
from dlos.features.knowledge.reading.raised import OPEN, without_raised

_ENDS = (*".!?:。！？：", '."', ".”", ".)")
# In heights of a line.
_COLUMN_JUMP, _LINE_GAP = 6, 1.3
_FULL_LINE, _LEAST_FULL_LINE, _PROSE_WORDS = 0.75, 30, 5


@dataclass
class Paragraph:
    text: str
    height: float
    """Of its lines."""
    is_full: bool
    """Whether its last line reaches the margin."""

    def runs_into(self, other: "Paragraph") -> bool:
        """Whether only the end of a line, a column or a page parts them."""
        # Lines in two fonts of one size differ a little.
        slack = 0.25 if other.text[0].islower() else 0.12
        if abs(self.height - other.height) > slack * self.height or other.text.startswith(OPEN):
            return False
        first, _, rest = other.text.partition(" ")
        if without_raised(self.text[-40:]).endswith(_ENDS) or (rest and is_bullet(first) and not first[0].isdigit()):
            return False
        starts_small = other.text[0].islower() and ":" not in other.text[:20] and self.text.count(" ", -80) > 1
        return self.is_full or starts_small or self.text.endswith((",", HYPHEN))


Block = Paragraph | Grid


def blocks_of(phrases: Sequence[Phrase], ruled: dict[int, Grid]) -> Iterator[Block]:
    """`ruled` has the grid for the `id` of each word that lies in one."""
    seen: set[Grid] = set()
    for number, flow in enumerate(_flows(phrases)):
        grids = {id(phrase): ruled[id(phrase.words[0])] for phrase in flow if id(phrase.words[0]) in ruled}
        for grid, held in aligned_grids([p for p in flow if id(p) not in grids], opens_page=not number):
            grids |= dict.fromkeys(map(id, held), grid)
        lines = [phrase for phrase in flow if id(phrase) not in grids]
        left, right = min((p.left for p in lines), default=0), max((p.right for p in lines), default=0)
        for table, group in groupby([(grids.get(id(phrase)), phrase) for phrase in flow], itemgetter(0)):
            if table is None:
                yield from _paragraphs([phrase for _, phrase in group], left + _FULL_LINE * (right - left))
            elif table not in seen:
                seen.add(table)
                yield table


def _flows(phrases: Sequence[Phrase]) -> list[list[Phrase]]:
    """Text that jumps far up the page starts another column. So does a table's next column, but that is no prose."""
    parts: list[list[Phrase]] = []
    for phrase in phrases:
        if not parts or parts[-1][-1].top - phrase.top > _COLUMN_JUMP * phrase.height:
            parts.append([])
        parts[-1].append(phrase)
    flows = parts[:1]
    for part in parts[1:]:
        if _is_prose(part) and _is_prose(flows[-1]):
            flows.append(part)
        else:
            flows[-1] += part
    return flows


def _is_prose(phrases: Sequence[Phrase]) -> bool:
    return 4 * sum(len(phrase.words) >= _PROSE_WORDS or size_of(phrase.text) > 40 for phrase in phrases) >= len(phrases)


def _paragraphs(phrases: Sequence[Phrase], margin: float) -> Iterator[Paragraph]:
    lines: list[Phrase] = []
    for phrase in phrases:
        if lines and phrase.is_level_with(lines[-1]) and phrase.left > lines[-1].left:
            lines[-1] = phrase_of([*lines[-1].words, *phrase.words])
        else:
            lines.append(phrase)
    held: list[Paragraph] = []
    for n, line in enumerate(lines):
        own = Paragraph(line.text, line.height, line.right >= margin and size_of(line.text) >= _LEAST_FULL_LINE)
        if held and not (line.top - lines[n - 1].bottom < _LINE_GAP * line.height and held[-1].runs_into(own)):
            yield _joined(held)
            held = []
        held.append(own)
    if held:
        yield _joined(held)


def _joined(lines: Sequence[Paragraph]) -> Paragraph:
    text = run_on([line.text for line in lines])
    return Paragraph(
        text[:-1] + HYPHEN if lines[-1].text.endswith(HYPHEN) else text, lines[0].height, lines[-1].is_full
    )
