"""Pairs of sentences, of which the later does or does not go against the earlier, for the logic checker."""

import json
import random
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dlos.text.sentences import split_sentences
from dlos_logic.review import review
from dlos_logic.sequel import window_of
from dlos_sdk import ValidateRequest, Window
from training.cases import Part, bucket_of, part_of
from training.corpus_format import Source
from training.reader import variants
from training.reader.examples import Example
from training.reader.framed import call_of

SENTENCES = Path(__file__).parent.parent / "sentences"

_LONG_WORD = re.compile(r"[a-z]{4,}")
_MARKUP = re.compile(r"\*+| ?\[\d+\]")
_SHARED_WORDS = 3


class Sequel(NamedTuple):
    window: Window
    clashes: bool


def written(buckets: Collection[int] = range(9)) -> Iterator[Sequel]:
    """From `training/sentences`, whose README gives the forms of the lines."""
    for earlier, asked, clash, fine in _lines("clashes-*.tsv", buckets):
        for later in (clash, fine):
            yield Sequel(window_of(earlier, later, asked.strip("-"), is_one_turn=False), later is clash)
    for earlier, later, earnest, playful in _lines("make-believe.tsv", buckets):
        for asked in (earnest, playful):
            yield Sequel(window_of(earlier, later, asked), asked is earnest)


def _lines(pattern: str, buckets: Collection[int]) -> list[list[str]]:
    lines = (
        line.split("\t") for path in sorted(SENTENCES.glob(pattern)) for line in path.read_text("utf-8").splitlines()
    )
    return [fields for fields in lines if bucket_of(fields[0]) in buckets]


def labelled(path: Path, part: Part = Part.TUNE) -> Iterator[Sequel]:
    for row in map(json.loads, path.read_text("utf-8").splitlines()):
        sentences = _sentences(row["request"]["output"])
        if part_of(row["group"]) is part and len(sentences) == 2:
            yield Sequel(window_of(*sentences), row["label"] == "bad")


def drawn(source: Source, rng: random.Random) -> list[Sequel]:
    """What the checker would ask about right answers, and a source's sentences beside wordings that rest on them."""
    answers = [variants.variant(source, exchange, ()) for exchange in source.exchanges]
    sequels = asked_about([answer.request for answer in answers], rng)
    anchored = [
        Sequel(window_of(earlier, later, answer.request.prompt), is_wrong)
        for exchange, answer in zip(source.exchanges, answers, strict=True)
        for number, place in enumerate(exchange.places)
        if place.kind in ("value", "flip") and place.anchor
        for is_wrong in [rng.random() < 0.7]
        for earlier in [s for chunk in source.chunks for s in _sentences(chunk) if place.anchor in s][:1]
        for later in holding(variants.variant(source, exchange, [number] * is_wrong), place.anchor)
        if "|" not in earlier + later
        and len({*_LONG_WORD.findall(earlier)} & {*_LONG_WORD.findall(later)}) >= _SHARED_WORDS
    ]
    return sequels + rng.sample(anchored, min(3, len(anchored)))


def asked_about(right: Iterable[ValidateRequest], rng: random.Random) -> list[Sequel]:
    """A few of the likest pairs that the checker would ask about in right answers."""
    asked = [q for request in right for claim in review(call_of(request)) for q in claim.questions if q.fitted]
    asked.sort(key=lambda question: -question.features["overlap"] - rng.random() / 2)
    return [Sequel(question.window, clashes=False) for question in asked[:4]]


def holding(example: Example, anchor: str) -> list[str]:
    output, places = example.request.output, [each.start for each in example.stretches if each.anchor == anchor]
    spans = split_sentences(output, 0, len(output))
    return [_MARKUP.sub("", output[start:end]) for start, end in spans if len(places) and start <= places[0] < end]


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in split_sentences(text, 0, len(text))]
