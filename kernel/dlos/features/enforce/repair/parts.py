"""An output as the parts that repair keeps or drops whole: sentences, table rows and code blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from dlos.text.blocks import BlockKind, read_blocks
from dlos.text.sentences import split_sentences

_WHOLE_BLOCKS = (BlockKind.CODE, BlockKind.TABLE_HEADER, BlockKind.TABLE_ROW, BlockKind.HEADING)
_TABLE_RULE = re.compile(r"(?:\r\n?|\n)[^\r\n]*")
_CITATIONS = re.compile(r"(?: ?\[\^?\d{1,3}\])+")
_LEADS_IN = re.compile(r"[:：][*_]*$|^\*\*[^*.!?。]+\*\*$")
# Headings rank by their level, above paragraphs, which rank above all that is indented.
_PARAGRAPH_DEPTH, _BOLD_HEADING_LEVEL = -1, 7


@dataclass(frozen=True, slots=True)
class Part:
    start: int
    end: int
    text: str
    lead: str
    """What stands between it and the part before: space, and its line's marks."""
    kind: BlockKind
    depth: int
    opens: bool
    """Whether it is the first of its block."""
    trails: bool = False
    """Whether it is only the end of the part before, such as a citation mark that came late in a stream."""

    @property
    def introduces(self) -> bool:
        """Whether it is there only for what follows it."""
        if self.kind in (BlockKind.PARAGRAPH, BlockKind.ITEM):
            return bool(_LEADS_IN.search(self.text))
        return self.kind in (BlockKind.HEADING, BlockKind.TABLE_HEADER)


@dataclass(frozen=True, slots=True)
class Mended:
    part: Part
    text: str | None
    """None if the part is dropped."""
    corrected: bool = False
    """Whether the evidence's value was put into it."""
    subject: str = ""
    """What a dropped sentence was about."""


def parts_of(text: str, since: int = 0) -> Iterator[Part]:
    """Those after the offset `since`. Their leads and texts make up all but the space at the end."""
    done = since
    for block in read_blocks(text):
        if block.end <= since:
            continue
        line = text[text.rfind("\n", 0, block.start) + 1 : block.start + 1]
        if block.kind is BlockKind.HEADING:
            depth = _PARAGRAPH_DEPTH - 1 - _BOLD_HEADING_LEVEL + (line.count("#") or _BOLD_HEADING_LEVEL)
        elif block.kind is BlockKind.ITEM:
            depth = block.indent
        else:
            depth = len(line) - len(line.lstrip(" \t")) or _PARAGRAPH_DEPTH
        if block.kind in _WHOLE_BLOCKS:
            rule = _TABLE_RULE.match(text, block.end) if block.kind is BlockKind.TABLE_HEADER else None
            spans = [(block.start, rule.end() if rule else block.end)]
        else:
            spans = list(split_sentences(text, block.start, block.end, longest=len(text)))
        for number, (start, end) in enumerate(spans):
            if text[max(start, done) : end].strip():
                trails = start < done or bool(number and _CITATIONS.fullmatch(text, start, end))
                start = max(start, done)
                yield Part(
                    start, end, text[start:end], text[done:start], block.kind, depth, not (number or trails), trails
                )
                done = end
