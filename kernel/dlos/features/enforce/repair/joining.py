"""Joins the parts that are kept. One that follows a dropped part takes over its place, number and open marks."""

import copy
import re
from dataclasses import replace
from typing import Self

from dlos.features.enforce.repair.cues import CONNECTIVE
from dlos.features.enforce.repair.marks import opener_of, unmatched
from dlos.features.enforce.repair.parts import Mended, Part
from dlos.text.blocks import BlockKind

_NUMBERED = re.compile(r"(?P<indent>[ \t>]*\(?)(?P<number>\d+)(?P<rest>\D*)")
_LABEL = re.compile(r"(?:\*\*[^*\d]{1,40}(?::\*\*|\*\*:)|Step \d{1,2}:) +")
_PRONOUN = re.compile(r"(?:It|They|He|She) (?!(?:is|was) (?:\w+ ){1,2}(?:to|that)\b)")


class Joiner:
    """With nothing dropped or changed, it gives back the original text."""

    def __init__(self) -> None:
        self.text = ""
        self.placed: list[tuple[Part, Part]] = []
        """Each kept part as it stands in `text`, and as it came."""
        self._block_start = 0
        self._gap = ""
        self._marker: str | None = None
        """The current block's, until one of its parts is written."""
        self._openers: list[str] = []
        self._subject = ""
        self._after_drop = False
        self._lists: dict[str, tuple[int, int]] = {}
        """By indentation: a list's last number, and how many of its items are gone."""

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.placed, twin._openers, twin._lists = list(self.placed), list(self._openers), dict(self._lists)
        return twin

    def write(self, mended: Mended) -> None:
        part = mended.part
        if part.opens:
            self._open_block(part)
        if mended.text is None:
            self._skip(mended)
            return
        lead, text = part.lead, mended.text
        if self._after_drop and part.kind in (BlockKind.PARAGRAPH, BlockKind.ITEM):
            text = self._standing_alone(text)
        if self._marker is not None:
            lead = ("" if self._after_drop and not self.text else self._gap) + self._marker
            self._block_start = len(self.text)
        lead += "".join(self._openers)
        start = len(self.text) + len(lead)
        self.text += lead + text
        self.placed.append((replace(part, start=start, end=len(self.text), text=text), part))
        self._gap, self._marker, self._openers, self._subject, self._after_drop = "", None, [], "", False

    def _open_block(self, part: Part) -> None:
        if self._marker and (lost := _NUMBERED.fullmatch(self._marker.split("Step")[0])):
            number, gone = self._lists[lost["indent"]]
            self._lists[lost["indent"]] = number, gone + 1
        gap, newline, self._marker = part.lead.rpartition("\n")
        # Of the gaps around a dropped block, the wider one stays.
        self._gap = max(gap + newline, self._gap, key=lambda gap: gap.count("\n"))
        self._openers = []
        if item := _NUMBERED.fullmatch(self._marker):
            number, (last, gone) = int(item["number"]), self._lists.get(item["indent"], (0, 0))
            gone = gone if number > last else 0
            self._lists[item["indent"]] = number, gone
            if gone:
                self._marker = f"{item['indent']}{number - gone}{item['rest']}"

    def _skip(self, mended: Mended) -> None:
        part = mended.part
        self._after_drop, self._subject = True, mended.subject or self._subject
        if part.kind not in (BlockKind.PARAGRAPH, BlockKind.ITEM):
            return
        if part.opens and self._marker is not None and (label := _LABEL.match(part.text)):
            self._marker += label[0]
        closers, openers = unmatched(part.text)
        for closer in closers:
            if self._openers[-1:] == [opener_of(closer)]:
                self._openers.pop()
            elif self._marker is None and unmatched(self.text[self._block_start :])[1][-1:] == [opener_of(closer)]:
                self.text += closer
        self._openers += openers

    def _standing_alone(self, text: str) -> str:
        if connective := CONNECTIVE.match(text):
            text = _capitalised(text[connective.end() :]) or text
        # With nothing before it in its paragraph, the pronoun would refer to nothing.
        if self._subject and self._marker is not None and (pronoun := _PRONOUN.match(text)):
            text = f"{self._subject} {text[pronoun.end() :]}"
        return text


def _capitalised(text: str) -> str:
    """Leaves a name such as "iPhone" as it is."""
    return text[:1].upper() + text[1:] if text.split(" ", 1)[0].islower() else text
