"""Which headings, lead-ins and list items each line of a text stands under."""

import re
from bisect import bisect_right

from dlos_logic.lexicon import CUES, HAN

_HEADING = re.compile(r"(#{1,6})\s")
_ITEM = re.compile(r"(\s*)(?:[-*+•]\s|(\d{1,4})(?:[.)]\s|、))")
_LABEL = re.compile(r"([^:：.。!?]{1,60})[:：](?!\d)")
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_MAX_TITLE_CHARACTERS = 50
_MAX_LABEL_CHARACTERS = 200
_MAX_DEPTH = 12
# Markdown headings take the levels below these.
_TITLE, _LEAD_IN, _LINE, _ITEMS = 7, 8, 9, 10


class Sections:
    def __init__(self, text: str) -> None:
        self._starts: list[int] = []
        self._labels: list[frozenset[str]] = []
        open_labels: list[tuple[int, frozenset[str]]] = []
        start, after_gap, after_item = 0, False, False
        for line in text.splitlines(keepends=True):
            if line.strip():
                level, label, own = _read_line(line.rstrip())
                # A lead-in reaches to the end of its list.
                reach = _LEAD_IN if level == _LINE and after_gap and after_item else level
                while open_labels and open_labels[-1][0] >= reach:
                    open_labels.pop()
                above = [words for _, words in open_labels[-_MAX_DEPTH:]]
                self._starts.append(start)
                self._labels.append(frozenset().union(*above, _words(own)))
                open_labels.append((level, _words(label)))
                after_item = level >= _ITEMS
            after_gap = not line.strip()
            start += len(line)

    def labels_at(self, offset: int) -> frozenset[str]:
        """The words of the labels that govern the text at `offset`."""
        line = bisect_right(self._starts, offset) - 1
        return self._labels[line] if line >= 0 else frozenset()


def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def _read_line(line: str) -> tuple[int, str, str]:
    """Its level, the label that it gives to deeper lines, and the label that it gives to itself."""
    if heading := _HEADING.match(line):
        return len(heading[1]), line, ""
    item = _ITEM.match(line)
    body = line[item.end() if item else 0 :].strip("*_ \t")
    label = _LABEL.match(body)
    own = label[1] if label else ""
    if item:
        # Numbered items are steps or options, each with a state of its own.
        return _ITEMS + len(item[1]), body, f"{item[2] or ''} {own}"
    if body.endswith((":", "：")):
        return _LEAD_IN, re.split(r"[.!?]\s|[。！？]", body)[-1], ""
    if len(body) <= _MAX_TITLE_CHARACTERS and body[-1:].isalnum() and not label:
        return _TITLE, body, ""
    return _LINE, own, own


def _words(label: str) -> frozenset[str]:
    label = CUES["plain_heading"].sub(" ", label[:_MAX_LABEL_CHARACTERS])
    return words_of(label)
