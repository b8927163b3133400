"""Counts what a repair keeps and loses, and says when the rest is no longer a safe answer."""

import re
from dataclasses import dataclass

from dlos.core.errors import UnrepairableError
from dlos.repair import cues
from dlos.repair.parts import Mended
from dlos.text.blocks import BlockKind, plain_text
from dlos.text.values import find_values
from dlos.text.words import find_words
from dlos_sdk.v1 import analysis_pb2 as pb

_PARTICULARS = (
    pb.VALUE_KIND_MONEY,
    pb.VALUE_KIND_DATE,
    pb.VALUE_KIND_TIME,
    pb.VALUE_KIND_WEEKDAY,
    pb.VALUE_KIND_IDENTIFIER,
)
_CODE = re.compile(r"\b(?:[A-Z]{5,10}|\d{4,}|\d+\.\d\d)\b")


@dataclass
class Losses:
    parts: int = 0
    kept_parts: int = 0
    words: int = 0
    kept_words: int = 0
    warning: bool = False
    """Whether one was lost."""
    instruction: bool = False
    """Whether one was kept."""
    particular: bool = False
    """Whether a price, date or id was lost or replaced."""
    transaction: bool = False

    def count(self, mended: Mended) -> None:
        part, kept = mended.part, mended.text
        lost = part.text if kept is None else mended.cut
        self.warning |= bool(lost) and cues.warns(lost)
        self.transaction = self.transaction or bool(cues.TRANSACTION.search(plain_text(part.text)))
        if not self.particular and (lost or mended.corrected):
            gone = _particulars(part.text) - _particulars(kept or "") if mended.corrected else _particulars(lost)
            self.particular = bool(gone)
        if kept is not None and not self.instruction:
            self.instruction = part.kind is BlockKind.CODE or cues.instructs(kept)
        if not part.introduces and not part.trails and cues.answers(part.text):
            words = _count_words(part.text)
            self.parts, self.words = self.parts + 1, self.words + words
            if kept is not None:
                self.kept_parts, self.kept_words = self.kept_parts + 1, self.kept_words + words - _count_words(lost)

    def check_safety(self) -> None:
        if self.warning and self.instruction:
            raise UnrepairableError("that would drop a warning and keep an instruction")
        if self.particular and self.transaction:
            raise UnrepairableError("that would change a price, date or id in a confirmation or a transaction's report")

    def check_substance(self, least_kept: float) -> None:
        """By sentences or by words, whichever is more: a long false sentence beside a short true one guts nothing."""
        share = max(self.kept_parts / max(1, self.parts), self.kept_words / max(1, self.words))
        if self.parts and (not self.kept_parts or share < least_kept):
            raise UnrepairableError("too little of the answer would be left")


def _particulars(text: str) -> set[str]:
    typed = {text[value.start : value.end] for value in find_values(text) if value.kind in _PARTICULARS}
    return typed | set(_CODE.findall(text))


def _count_words(text: str) -> int:
    return sum(1 for _ in find_words(text))
