"""Reads HTML as a browser shows it."""

import re
from collections.abc import Iterator
from itertools import takewhile

import turbohtml
from turbohtml import Element, Markdown, Text

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.prose import Cutter
from dlos.features.knowledge.reading.raised import raised, settled
from dlos.features.knowledge.reading.tables import table_text

_NOT_CONTENT = "head, title, script, style, nav, noscript, template, svg, img, del, s, strike, .mw-editsection"
_NOTE_LINKS = 'sup a[href*="#"], a[href*="#"]:has(sup), [role="doc-noteref"], a[href^="#fn"], a[href^="#footnote"]'
_RAISED = 'sup, :is(span, small):is([style*="super" i], [class*="cents" i], [class*="fraction" i], .sup, .superscript)'
_BLOCKS = "p, div, br, li, dt, dd, h1, h2, h3, h4, h5, h6"
_LAYOUT = ":is(td, th) :is(table, h1, h2)"
_LONGEST_MARK, _LONGEST_CELL = 12, 2000
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_AS_MARKDOWN = Markdown(
    links=Markdown.Links(ignore=True),
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
)


def read_html(content: bytes | str, title: str = "", left_out: str = "") -> Content:
    """`left_out` selects more that is not content."""
    page = turbohtml.parse(content, detect_encoding=True, positions=False)
    title = _words(own) if (own := page.select_one("head > title")) else title
    page.remove(", ".join(filter(None, (_NOT_CONTENT, left_out))))
    for link in page.select(_NOTE_LINKS):
        if len(link.text) <= _LONGEST_MARK:
            link.clear()
    for element in reversed(page.select(_RAISED)):
        if len(element.text) <= _LONGEST_MARK:
            element.replace_with(Text(raised(element.text)))
    layouts = {inner.parent.closest("table") for inner in page.select(_LAYOUT) if inner.parent}
    # The innermost first, so that a table in a cell is text by the time its cell is read.
    for table in reversed(page.select("table")):
        _rewrite(table, holds_more=table in layouts)
    text = page.to_markdown(_AS_MARKDOWN)
    if 100 * len(_CONTROLS.findall(text)) > len(text):
        raise UnreadableError("it is not text; save it as HTML again")
    return Content(list(Cutter(title).markdown(settled(text))))


def _rewrite(table: Element, *, holds_more: bool) -> None:
    """As a paragraph for each row. A table that only lays out the page becomes the blocks that it holds."""
    rows = [row for part in _children(table, "thead", "tbody", "tfoot") for row in _children(part, "tr")]
    cells = [list(_children(row, "td", "th")) for row in rows]
    marked = sum(1 for _ in takewhile(_is_header, cells))
    has_heads = any(cell.tag == "th" for row in cells for cell in row)
    is_long = any(len(cell.text) > _LONGEST_CELL for row in cells for cell in row)
    if table.attr("role") == "presentation" or (not has_heads and (holds_more or is_long)):
        for element in (table, *_children(table, "thead", "tbody", "tfoot", "caption"), *rows):
            element.tag = "div"
        for cell in (cell for row in cells for cell in row):
            cell.tag = "div"
        return
    for block in table.select(_BLOCKS):
        block.insert_before(Text(" "))
        block.insert_after(Text(" "))
    try:
        grid = [[" ".join(cell.split()) for cell in row] for row in table.rows()]
    except ValueError:
        raise UnreadableError("the merged cells of a table in it cover more than 4,000,000 places") from None
    caption = " ".join(map(_words, _children(table, "caption")))
    wide = [row for row in cells if len(row) > 1]
    pairs = bool(wide) and _is_emphasised(wide[0][0]) and not _is_emphasised(wide[0][1])
    # A header that is only a title says nothing of the columns.
    marked = marked if any(len(row) > 1 for row in cells[:marked]) and marked < len(cells) else 0
    text = table_text(grid, marked, caption, pairs=pairs)
    table.replace_with(*(Element("p", children=[Text(line)]) for line in text.split("\n\n")))


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    return (child for child in parent.children if isinstance(child, Element) and child.tag in tags)


def _is_header(cells: list[Element]) -> bool:
    filled = [cell for cell in cells if cell.text.strip()]
    return bool(filled) and (all(cell.tag == "th" for cell in filled) or filled[0].matches("thead > tr > *"))


def _is_emphasised(cell: Element) -> bool:
    return cell.tag == "th" or _words(cell) == " ".join(map(_words, cell.select("b, strong"))) != ""


def _words(element: Element) -> str:
    return " ".join(element.text.split())
