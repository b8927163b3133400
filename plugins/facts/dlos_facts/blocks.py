"""Gathers passages into blocks for the reader: a rule stays with its exception, and a chunk with its title."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.words import size_of

_BLOCK_WORDS = 130
_TITLE_WORDS = 12
_LONG_WORD = 8
_SPEAKERS = {pb.ORIGIN_SYSTEM: "Instructions:", pb.ORIGIN_USER: "User:", pb.ORIGIN_PROMPT: "User:"}


@dataclass(frozen=True, eq=False)
class Block:
    passages: Sequence[pb.Passage]
    title: str = ""

    @cached_property
    def words(self) -> int:
        return sum(max(round(size_of(text)), len(text) // _LONG_WORD) for text in self.texts)

    @cached_property
    def texts(self) -> list[str]:
        """Each passage as the reader sees it. What it shares with the one before is said once."""
        texts = list(map(_text, self.passages, [pb.Passage(), *self.passages]))
        speaker = _SPEAKERS.get(self.passages[0].origin, "")
        return [" ".join(filter(None, (speaker, self.title, texts[0]))), *texts[1:]]

    @property
    def source(self) -> str:
        return self.passages[0].source


def is_document(passage: pb.Passage) -> bool:
    """Whether it is evidence or a tool's result, and nobody's turn."""
    return passage.origin in (pb.ORIGIN_EVIDENCE, pb.ORIGIN_TOOL)


def blocks_of(passages: Sequence[pb.Passage]) -> Iterator[Block]:
    for _, same in groupby(passages, key=lambda passage: passage.source):
        own = list(same)
        sizes = [_size(passage) for passage in own]
        fair_share = sum(sizes) / math.ceil(sum(sizes) / _BLOCK_WORDS)
        is_titled = sizes[0] <= _TITLE_WORDS
        start, words = 0, 0.0
        for end, size in enumerate([*sizes, math.inf]):
            # A record's fields stay together, if that takes no more than half as much again.
            within = (
                end < len(own) and own[end].HasField("field") and own[end].field.record == own[end - 1].field.record
            )
            if words and words + size / 2 > fair_share * (1.5 if within else 1):
                yield Block(
                    own[start:end], own[0].text if start and is_titled and own[start].heading != own[0].text else ""
                )
                start, words = end, 0
            words += size


def _size(passage: pb.Passage) -> float:
    return max(1, len(passage.terms) - len(passage.field.parent_terms), len(passage.text) // (2 * _LONG_WORD))


def _text(passage: pb.Passage, before: pb.Passage) -> str:
    text = passage.text
    if passage.field.value_start and before.field.value_start:
        keys, earlier = (p.text[: p.field.value_start - len(": ")].split(", ") for p in (passage, before))
        while len(keys) > 1 and keys[:1] == earlier[:1]:
            keys, earlier = keys[1:], earlier[1:]
        opening = "" if passage.field.record == before.field.record else "| "
        text = f"{opening}{', '.join(keys)}: {text[passage.field.value_start :]}"
    is_new = passage.heading not in ("", before.heading, before.text.rstrip(":："))
    return f"{passage.heading}: {text}" if is_new else text
