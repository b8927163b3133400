"""Cuts Markdown and plain text into chunks, each under its headings."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from dlos.features.knowledge.chunk import Chunk
from dlos.features.knowledge.names import topic_of
from dlos.text.blocks import Block, BlockKind, plain_text, read_blocks, table_cells
from dlos.text.language import HAN
from dlos.text.sentences import split_sentences

# With its headings, a chunk then fits the embedding model's window.
CHUNK_SIZE = 400
MAX_HEADING = 120

_PARSER = MarkdownIt("commonmark").disable(["inline"])
_HAN = re.compile(f"[{HAN}]")
_FRONT_MATTER = re.compile(r"\A---\n((?:[\w-]+:.*\n|[ -].*\n){1,100}?)---\n")
_TITLE = re.compile(r"""^title: *["']?(.+?)["']? *$""", re.MULTILINE)
_LABEL = re.compile(r"(?:\d+(?:\.\d+)*\.? )?[^\W\d_][^:：|.。!！?？,，;；$€£¥]{0,59}")
_SENTENCE_END = (".", "!", "?", "。", "！", "？")
_LABEL_WORDS = 6
_MARKED = re.compile(r"(#{1,6}) +(.+)")
# Under every marked heading.
_TITLE_LEVEL = 7


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text) + 2 * len(_HAN.findall(text))


class Cutter:
    """Keeps the headings and the last name from one page to the next."""

    def __init__(self, title: str = "") -> None:
        self._headings = [(0, title[:MAX_HEADING])] if title else []
        self._lead = ""

    def markdown(self, text: str, page: int = 0) -> Iterator[Chunk]:
        if front := _FRONT_MATTER.match(text):
            self._headings += [(0, title[:MAX_HEADING]) for title in _TITLE.findall(front[1])[:1]]
            text = _TITLE.sub("", front[1]) + "\n" + text[front.end() :]
        headings = [
            (opening.map[0], opening.map[1], int(opening.tag[1]), inline.content)
            for opening, inline in pairwise(_PARSER.parse(text))
            if opening.type == "heading_open" and opening.map
        ]
        return self._sections(text.split("\n"), headings, page)

    def plain(self, text: str, page: int = 0) -> Iterator[Chunk]:
        """A few words on a line of their own, above running text, are a heading, and so is a line marked with #."""
        lines = text.split("\n")
        filled = [(number, line.strip()) for number, line in enumerate(lines) if line.strip()]
        headings: list[tuple[int, int, int, str]] = []
        for position, ((number, line), (_, following)) in enumerate(pairwise([*filled, (0, "end")])):
            opens = not position and page < 2
            apart = not position or not lines[number - 1].strip() or filled[position - 1][1].endswith(_SENTENCE_END)
            under_title = headings[-1:] == [(number - 1, number, _TITLE_LEVEL, filled[position - 1][1])]
            if marked := _MARKED.fullmatch(line):
                headings.append((number, number + 1, len(marked[1]), marked[2]))
            elif _is_label(line) and (apart or under_title) and not following[0].islower():
                if not _is_label(following):
                    headings.append((number, number + 1, _TITLE_LEVEL + 1, line))
                elif opens:
                    headings.append((number, number + 1, _TITLE_LEVEL, line))
        return self._sections(lines, headings, page)

    def _sections(self, lines: list[str], headings: list[tuple[int, int, int, str]], page: int) -> Iterator[Chunk]:
        """A heading is its first line, the line after it, its level and its text."""
        ends = [(len(lines), len(lines), 0, "")]
        yield from self._cut("\n".join(lines[: (headings or ends)[0][0]]), page)
        for (_, start, level, words), (end, _, next_level, _) in pairwise(headings + ends):
            words, body = plain_text(words), "\n".join(lines[start:end])
            self._headings = [each for each in self._headings if each[0] < level] + [(level, words[:MAX_HEADING])]
            self._lead = ""
            if body.strip() or (words and next_level <= level):
                yield from self._cut(f"# {words}\n{body}", page)

    def _cut(self, text: str, page: int) -> Iterator[Chunk]:
        headings = tuple(dict.fromkeys(words for _, words in self._headings if words))
        pieces: list[str] = []
        size, lead = 0, self._lead
        for joint, piece in _pieces(text):
            if size > CHUNK_SIZE // 3 and size + size_of(piece) > CHUNK_SIZE:
                yield Chunk("".join(pieces).strip(), headings, page, lead)
                pieces, size, lead = [], 0, self._lead
            pieces += (joint, piece)
            size += size_of(piece) + 1
            if not piece.startswith("#") and (topic := topic_of(piece)) and topic.opens:
                self._lead = topic.text
        if any(map(str.isalnum, whole := "".join(pieces).strip())):
            yield Chunk(whole, headings, page, lead)


def _is_label(line: str) -> bool:
    short = len(line.split()) <= _LABEL_WORDS and size_of(line) <= MAX_HEADING // 2
    return short and not line[0].islower() and bool(_LABEL.fullmatch(line))


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Sentences and table rows, each with what joins it to the one before."""
    headers: list[str] = []
    for block in read_blocks(text):
        if block.kind is BlockKind.TABLE_HEADER:
            headers = [cell.text[:MAX_HEADING] for cell in table_cells(text, block)]
            yield "\n", ", ".join(filter(None, headers)) + "."
        elif block.kind is BlockKind.TABLE_ROW:
            row = _row(text, block, headers)
            yield from (("\n", row[start:end]) for start, end in split_sentences(row, 0, len(row)))
        else:
            mark = {BlockKind.HEADING: "# ", BlockKind.ITEM: "- "}.get(block.kind, "")
            for number, (start, end) in enumerate(split_sentences(text, block.start, block.end)):
                if sentence := plain_text(text[start:end]):
                    yield (" ", sentence) if number else ("\n", mark + sentence)


def _row(text: str, block: Block, headers: list[str]) -> str:
    cells = [cell.text for cell in table_cells(text, block)]
    labels = headers + [""] * (len(cells) - len(headers))
    return ", ".join(f"{h}: {cell}" if h else cell for h, cell in zip(labels, cells, strict=False) if cell) + "."
