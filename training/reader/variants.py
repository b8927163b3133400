"""Draws examples from the corpus: each place of an answer in its right or its wrong wording."""

import difflib
import random
import zlib
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict

from dlos_sdk.v1.validate_pb2 import ValidateRequest
from dlos_sdk.words import WORD
from training.corpus_format import TAG, UNSUPPORTED_KINDS, Exchange, Place, Source, read_sources
from training.reader.edits import with_a_slip, with_hearsay
from training.reader.examples import Allowed, Example, Stretch

CORPUS = Path(__file__).parent.parent / "corpus"
TRAIN, DEVELOPMENT, TEST = "train", "development", "test"
ENGLISH = ("",)
LANGUAGES = sorted(path.name for path in CORPUS.iterdir() if path.is_dir())

# The share of sources in each measured part. The other languages have few.
_ONE_IN, _ONE_IN_FEW = 14, 6
# Without its chunk, a sum or a rule's conclusion may still follow from the rest.
_NEEDS_ITS_CHUNK = frozenset({"value", "swap", "invent", "absent", "flip"})
_read = cache(read_sources)


def part_of(source: Source, one_in: int = _ONE_IN) -> str:
    return {0: TEST, 1: DEVELOPMENT}.get(zlib.crc32(source.name.encode()) % one_in, TRAIN)


def sources_in(part: str, language: str = "") -> list[Source]:
    """In English, unless `language` names a folder."""
    sources = (source for path in sorted((CORPUS / language).glob("*.txt")) for source in _read(path))
    return [source for source in sources if part_of(source, _ONE_IN_FEW if language else _ONE_IN) == part]


def variant(source: Source, exchange: Exchange, wrong: Collection[int], without: int | None = None) -> Example:
    """With the places numbered in `wrong` in their wrong wording, and perhaps without one chunk."""
    text, stretches = "", []
    tags: set[str] = set()
    places = iter(range(len(exchange.answer)))
    for piece in exchange.answer:
        is_wrong = isinstance(piece, Place) and next(places) in wrong
        wording = piece if isinstance(piece, str) else piece.wrong if is_wrong else piece.right
        own = []
        for words, active in _tagged(wording, tags):
            allowed = Allowed.GENERAL if "g" in active else Allowed.NO_CLAIM if "n" in active else Allowed.SUPPORTED
            if without is not None and allowed is Allowed.SUPPORTED:
                allowed = Allowed.ANY
            own.append(Stretch(len(text), len(text) + len(words), allowed, "c" in active))
            text += words
        if isinstance(piece, Place) and own:
            own = _labelled(piece, own, text, is_wrong, _fate(source, exchange, piece, without))
        stretches += own
    chunks = [chunk for number, chunk in enumerate(source.chunks) if number != without]
    request = _request(source, exchange, chunks, text)
    return Example(request, stretches, any(not each.allowed & Allowed.SOUND for each in stretches))


def drawn(source: Source, round_: int, rng: random.Random) -> list[Example]:
    """Each place is wrong in two rounds of five, and never in two running."""

    def wrong(exchange: Exchange) -> set[int]:
        return {
            n for n, place in enumerate(exchange.places) if (zlib.crc32(place.wrong.encode()) + round_) % 5 in (0, 2)
        }

    examples = [variant(source, exchange, wrong(exchange)) for exchange in source.exchanges]
    examples = [with_a_slip(each, rng) if rng.random() < 0.16 else each for each in examples]
    examples = [with_hearsay(each, rng) if rng.random() < 0.12 else each for each in examples]
    if len(source.chunks) > 1 and rng.random() < 0.12:
        without = rng.randrange(len(source.chunks))
        hit = [e for e in source.exchanges if any(_fate(source, e, p, without) == "lost" for p in e.places)]
        examples += [
            variant(source, e, {n for n, place in enumerate(e.places) if place.kind == "absent"}, without) for e in hit
        ]
    return examples


def twins(source: Source) -> Iterator[Example]:
    """For measuring: each answer wholly right, and with one place wrong."""
    for exchange in source.exchanges:
        yield variant(source, exchange, ())
        if places := exchange.places:
            yield variant(source, exchange, [zlib.crc32(places[0].right.encode()) % len(places)])


def development_twins(languages: Sequence[str] = ENGLISH) -> list[Example]:
    """In a random order that is always the same."""
    examples = [example for each in languages for source in sources_in(DEVELOPMENT, each) for example in twins(source)]
    random.Random(0).shuffle(examples)
    return examples


def _tagged(wording: str, tags: set[str]) -> Iterator[tuple[str, frozenset[str]]]:
    first, *rest = TAG.split(wording)
    if first:
        yield first, frozenset(tags)
    for closes, tag, words in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        (tags.discard if closes else tags.add)(tag)
        if words:
            yield words, frozenset(tags)


def _fate(source: Source, exchange: Exchange, place: Place, without: int | None) -> str:
    if without is None:
        return "kept"
    anchor = place.anchor.casefold()
    texts = [*source.chunks, source.system, *(text for _, text in exchange.turns)]
    holders = [number for number, text in enumerate(texts) if anchor and anchor in text.casefold()]
    return "lost" if holders == [without] and place.kind in _NEEDS_ITS_CHUNK and "<" not in place.right else "unknown"


def _labelled(place: Place, own: Sequence[Stretch], text: str, is_wrong: bool, fate: str) -> list[Stretch]:
    whole = own[0]._replace(end=own[-1].end, decisive=True, kind=place.kind)
    if fate != "kept":
        lost = Allowed.NO_CLAIM if is_wrong else Allowed.WRONG
        return [whole._replace(allowed=lost if fate == "lost" else Allowed.ANY)]
    if not is_wrong:
        return [each._replace(decisive=True, anchor=place.anchor, kind=place.kind) for each in own]
    whole = whole._replace(anchor=place.anchor)
    # An invention in a true detail's place may or may not go against that detail.
    label = Allowed.CONTRADICTED if place.kind not in UNSUPPORTED_KINDS else Allowed.UNSUPPORTED
    label = Allowed.WRONG if place.kind in ("action", "swap", "overstate") else label
    words = list(WORD.finditer(text, whole.start, whole.end))
    matcher = difflib.SequenceMatcher(None, WORD.findall(TAG.sub("", place.right)), [word[0] for word in words], False)
    shared = {n for block in matcher.get_matching_blocks() for n in range(block.b, block.b + block.size)}
    # What both wordings have need not be blamed.
    blamed = [word for n, word in enumerate(words) if n not in shared] or words
    return [
        whole._replace(allowed=Allowed.ANY),
        *(whole._replace(start=w.start(), end=w.end(), allowed=label) for w in blamed),
    ]


def _request(source: Source, exchange: Exchange, chunks: Sequence[str], output: str) -> ValidateRequest:
    history: list[dict[str, Any]] = [{"role": "system", "content": source.system}] if source.system else []
    for role, text in exchange.turns:
        if role == "call":
            name, _, arguments = text.partition(" ")
            call = {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
            history.append({"role": "assistant", "tool_calls": [call]})
        else:
            history.append({"role": "tool" if role == "result" else role, "content": text})
    prompt = history.pop()["content"] if history and history[-1]["role"] == "user" else ""
    evidence = [{"id": str(number), "text": chunk} for number, chunk in enumerate(chunks, 1)]
    fields = {"output": output, "prompt": prompt, "history": history, "evidence": evidence}
    return ParseDict(fields, ValidateRequest())
