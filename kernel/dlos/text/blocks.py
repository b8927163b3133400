"""Reads a text's Markdown structure: paragraphs, list items, headings, table rows and code."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt

from dlos.text.excerpt import Excerpt


class BlockKind(enum.Enum):
    PARAGRAPH = enum.auto()
    ITEM = enum.auto()
    HEADING = enum.auto()
    TABLE_HEADER = enum.auto()
    TABLE_ROW = enum.auto()
    CODE = enum.auto()


@dataclass(frozen=True, slots=True)
class Block:
    kind: BlockKind
    start: int
    end: int
    indent: int = 0


# Indented text and HTML stay prose: calling them code would let them pass unchecked.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["code", "html_block", "inline", "reference"])
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_MARKER = re.compile(r"[ \t>]*+(?:(?P<heading>#{1,6} +)|(?P<item>[-*+–] +|[•·▪] *|\(?\d{1,3}[.)] +|\d{1,3}、))?")
_BOLD_LINE = re.compile(r"\*\*[^*.!?。]{1,80}\*\*")
_LABEL_WORDS = 4
_CELL = re.compile(r"(?:\\\||[^|])+")
_INLINE_MARKUP = re.compile(
    r"\*{2,3}|(?<!\w)__|__(?!\w)|~~|`+|(?<![\w*])\*(?=[^\W\d])|(?<=[^\s\d*])\*(?![\w*])"
    r"|!?\[(?=[^\[\]\n]{1,200}\]\([^()\s]{1,500}\))|\]\([^()\s]{1,500}\)|</?(?:b|i|u|p|br|em|strong|li|ul|ol) ?/?>"
    "|[\u200b-\u200d\u2060\ufeff\u00ad]"
)


def read_blocks(text: str) -> list[Block]:
    lines = [line.span(1) for line in _LINE.finditer(text)]
    special = _code_and_table_lines(text)
    blocks: list[Block] = []
    wrapped = False
    for number, (start, end) in enumerate(lines):
        if not text[start:end].strip():
            wrapped = False
            continue
        if number in special:
            if kind := special[number]:
                continues = kind is BlockKind.CODE and blocks and blocks[-1].kind is kind
                blocks.append(Block(kind, blocks.pop().start if continues else start, end))
            wrapped = False
            continue
        block = _line_block(text, start, end)
        if wrapped and block.kind is BlockKind.PARAGRAPH and _continues(text, blocks[-1], block):
            blocks[-1] = replace(blocks[-1], end=end)
        else:
            blocks.append(block)
        wrapped = block.kind is not BlockKind.HEADING
    return blocks


def line_marker(text: str, start: int, end: int) -> re.Match[str]:
    """The indentation and marks that open a line. The groups `heading` and `item` say which."""
    marker = _MARKER.match(text, start, end)
    assert marker, "every part of the pattern is optional"
    return marker


def table_cells(text: str, row: Block) -> Iterator[Excerpt]:
    start = row.end - len(text[row.start : row.end].lstrip())
    for cell in _CELL.finditer(text, start, row.end):
        yield without_markup(Excerpt.of(text, *cell.span()))


def is_label(text: str, item: Block) -> bool:
    """Whether a list item is a few bold words, which title what is nested under it."""
    line = text[item.start : item.end].rstrip()
    return bool(_BOLD_LINE.fullmatch(line)) and line.count(" ") < _LABEL_WORDS and not any(map(str.isdigit, line))


def without_markup(excerpt: Excerpt) -> Excerpt:
    return excerpt.without(_INLINE_MARKUP).strip()


def plain_text(text: str) -> str:
    return " ".join(_INLINE_MARKUP.sub("", text).split())


def _code_and_table_lines(text: str) -> dict[int, BlockKind | None]:
    """By line number. None marks the rule under a table's header."""
    kinds: dict[int, BlockKind | None] = {}
    if not any(mark in text for mark in ("```", "~~~", "|")):
        return kinds
    for token in _PARSER.parse(text):
        if token.map and token.type == "fence":
            kinds |= dict.fromkeys(range(*token.map), BlockKind.CODE)
        elif token.map and token.type == "table_open":
            first, last = token.map
            kinds |= {first: BlockKind.TABLE_HEADER, first + 1: None}
            kinds |= dict.fromkeys(range(first + 2, last), BlockKind.TABLE_ROW)
    return kinds


def _line_block(text: str, start: int, end: int) -> Block:
    marker = line_marker(text, start, end)
    if marker["item"]:
        return Block(BlockKind.ITEM, marker.end(), end, indent=marker.start("item") - start)
    heading = marker["heading"] or _BOLD_LINE.fullmatch(text[marker.end() : end].rstrip())
    indent = len(marker[0]) - len(marker[0].lstrip(" \t"))
    return Block(BlockKind.HEADING if heading else BlockKind.PARAGRAPH, marker.end(), end, indent)


def _continues(text: str, previous: Block, line: Block) -> bool:
    """Whether a line break only wraps a sentence. Chat and transcripts also break lines between thoughts."""
    last = text[max(previous.start, previous.end - 8) : previous.end].rstrip()[-1:]
    starts_small = text[line.start : line.start + 1].islower() and ":" not in text[line.start : line.start + 20]
    return last == "," or (last.isalnum() and starts_small)
