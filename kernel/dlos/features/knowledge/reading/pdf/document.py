"""Reads a PDF page by page, and joins the sentences and tables that run over a page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
import tablers

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.errors import UnreadableError, pictured
from dlos.features.knowledge.reading.pdf.aligned import lines_of
from dlos.features.knowledge.reading.pdf.grids import Grid, continued, run_on
from dlos.features.knowledge.reading.pdf.layout import Block, Paragraph, blocks_of
from dlos.features.knowledge.reading.pdf.margins import NEIGHBOURS, PAGE_NUMBER, marginal_lines
from dlos.features.knowledge.reading.pdf.ruled import ruled_grids
from dlos.features.knowledge.reading.pdf.words import HYPHEN, Phrase, phrases_of, read_words
from dlos.features.knowledge.reading.prose import MAX_HEADING, Cutter
from dlos.features.knowledge.reading.raised import settled
from dlos.features.knowledge.reading.tables import table_lines
from dlos.text.sentences import split_sentences

MAX_PAGES = 20_000
# Only so many pages' words are held at a time.
_PAGES_AT_ONCE = 50
_LARGER, _SMALLER = 1.15, 0.93
_NUMBER = re.compile(r"\d+")


@dataclass
class _Page:
    blocks: list[Block] = field(default_factory=list)
    margins: list[str] = field(default_factory=list)
    is_picture: bool = False
    is_garbled: bool = False


@dataclass(frozen=True)
class _Drawn:
    phrases: list[Phrase]
    height: float
    ruled: dict[int, Grid]
    has_picture: bool
    is_garbled: bool


def read_pdf(content: bytes) -> Content:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UnreadableError("it needs a password" if locked else "it is damaged, or no PDF") from None
    with document, tablers.Document(bytes=content) as shapes:
        if len(document) > MAX_PAGES:
            raise UnreadableError(f"it has more than {MAX_PAGES:,} pages; split it")
        pages = list(_pages(document, shapes))
    garbled = [n for n, page in enumerate(pages, 1) if page.is_garbled]
    pictures = [n for n, page in enumerate(pages, 1) if page.is_picture]
    if not any(page.blocks for page in pages) and (garbled or pictures or not any(page.margins for page in pages)):
        cause = "its fonts do not say which letters they show; it" if garbled else "it holds no text; a scan"
        raise UnreadableError(f"{cause} needs OCR first")
    read, cutter = Content(), Cutter()
    for number, text in enumerate(_texts(pages), 1):
        read.chunks += cutter.plain(settled(text), number)
    # A running head may be all that names the document or its year, so each is kept once.
    heads: dict[str, tuple[str, int]] = {}
    for number, page in enumerate(pages, 1):
        for text in page.margins:
            heads.setdefault(_NUMBER.sub(lambda n: "" if int(n[0][:9]) <= len(pages) else n[0], text), (text, number))
    read.chunks += (chunk for text, number in heads.values() for chunk in Cutter().markdown(settled(text), number))
    faults = (pictured(pictures), pictured(garbled, "have fonts that do not say which letters they show"))
    read.omission = "; ".join(filter(None, faults))
    return read


def _pages(document: Any, shapes: Any) -> Iterator[_Page]:
    drawn: dict[int, _Drawn] = {}
    for start in range(0, len(document), _PAGES_AT_ONCE):
        near = range(max(0, start - NEIGHBOURS), min(start + _PAGES_AT_ONCE + NEIGHBOURS, len(document)))
        drawn = {n: drawn.get(n) or _drawn(document, shapes, n) for n in near}
        for n, lines in zip(
            near, marginal_lines([(each.phrases, each.height) for each in drawn.values()]), strict=True
        ):
            if start <= n < start + _PAGES_AT_ONCE:
                own = drawn[n]
                aside = {id(p): p.text for line in lines for p in line if id(p.words[0]) not in own.ruled}
                blocks = list(blocks_of([phrase for phrase in own.phrases if id(phrase) not in aside], own.ruled))
                margins = [text for text in aside.values() if not PAGE_NUMBER.fullmatch(text)]
                yield _Page(blocks, margins, own.has_picture and not blocks and not own.is_garbled, own.is_garbled)


def _drawn(document: Any, shapes: Any, number: int) -> _Drawn:
    page = document[number]
    sheet = read_words(page)
    phrases = phrases_of(sheet.words)
    ruled: dict[int, Grid] = {}
    # Lines are looked for only where there may be a table, and where the two libraries measure alike.
    is_plain = not sheet.is_turned and not page.get_rotation() and page.get_bbox()[:2] == (0, 0)
    if is_plain and any(len(line) > 1 for line in lines_of(phrases)):
        outlines = shapes.get_page(number)
        for grid, held in ruled_grids(outlines, sheet.words):
            if not _goes_beyond(grid, phrases):
                ruled |= dict.fromkeys(map(id, held), grid)
        outlines.clear_cache()
    has_picture = len(phrases) < 8 and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    page.close()
    return _Drawn(phrases, sheet.height, ruled, has_picture, sheet.is_garbled)


def _goes_beyond(grid: Grid, phrases: Sequence[Phrase]) -> bool:
    """Whether the boxes cover only a part of their table, such as its header or its figures."""
    left, right = grid.columns[0][0], grid.columns[-1][1]
    for line in lines_of([p for p in phrases if grid.top - 1.5 * p.height < p.middle < grid.bottom + 1.5 * p.height]):
        inside = [phrase for phrase in line if left < (phrase.left + phrase.right) / 2 < right]
        if not grid.top < line[0].middle < grid.bottom:
            if len(inside) > max(1, len(grid.columns) - 2):
                return True
        elif inside and any(len(phrase.words) < 5 and left - 150 < phrase.right < left for phrase in line):
            return True
    return False


def _texts(pages: Sequence[_Page]) -> list[str]:
    """A text for each page, in which large lines are headings."""
    heights: Counter[float] = Counter()
    for paragraph in (block for page in pages for block in page.blocks if isinstance(block, Paragraph)):
        heights[round(paragraph.height, 1)] += len(paragraph.text)
    usual = max(heights, key=heights.__getitem__, default=0)
    larger = sorted({round(height) for height in heights if height > _LARGER * usual}, reverse=True)
    lines: dict[int, list[str]] = defaultdict(list)
    for block, numbers in _joined(pages, usual):
        if isinstance(block, Grid):
            for row, line in table_lines(block.rows):
                lines[numbers[row]].append(line)
            continue
        text = block.text.replace(HYPHEN, "-")
        if round(block.height) in larger and len(text) <= MAX_HEADING and not text.endswith((".", "。")):
            text = f"{'#' * min(larger.index(round(block.height)) + 1, 6)} {text}"
        lines[numbers[0]].append(text)
    return ["\n\n".join(lines[number]) for number in range(len(pages))]


def _joined(pages: Sequence[_Page], usual: float) -> list[tuple[Block, list[int]]]:
    """Each block with its page, or with the page of each of its rows."""
    found: list[tuple[Block, list[int]]] = []
    open_ended: tuple[Block, list[int]] | None = None
    for number, page in enumerate(pages):
        is_first = True
        for block in page.blocks:
            # Footnotes come between the two halves too, and so does a title such as "Fees (continued)".
            is_aside = isinstance(block, Paragraph) and (block.height < _SMALLER * usual or _is_repeat(block.text))
            if is_first and open_ended and not is_aside and _is_taken_over(open_ended, block, number):
                is_first = False
                continue
            found.append((block, [number] * (len(block.rows) if isinstance(block, Grid) else 1)))
            if not is_aside:
                open_ended, is_first = found[-1], False
    return found


def _is_repeat(text: str) -> bool:
    return len(text) <= MAX_HEADING and bool(
        re.search(r"\b(?:continued|cont(?:'|’)?d?\.?)\W*\Z|续表", text, re.IGNORECASE)
    )


def _is_taken_over(open_ended: tuple[Block, list[int]], block: Block, number: int) -> bool:
    """Moves what goes on from the page before to where it began. True if nothing of the block is left."""
    before, numbers = open_ended
    if isinstance(before, Grid) and isinstance(block, Grid) and (rows := continued(before, block)):
        before.rows += rows
        numbers += [number] * len(rows)
        return True
    if isinstance(before, Paragraph) and isinstance(block, Paragraph) and before.runs_into(block):
        _, end = next(split_sentences(block.text, 0, len(block.text)), (0, 0))
        before.text, before.is_full = run_on([before.text, block.text[:end]]), False
        block.text = block.text[end:].strip()
        return not block.text
    return False
