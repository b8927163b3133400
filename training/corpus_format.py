"""Reads the corpus's files, as `corpus/README.md` describes them. Run it on files to check them."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UNSUPPORTED_KINDS = frozenset({"invent", "action"})
KINDS = UNSUPPORTED_KINDS | {"value", "swap", "stale", "sum", "rule", "flip", "overstate", "absent"}

_PART = re.compile(r"^@(source|system|chunk|user|assistant|call|result|answer)\b[ \t]*", re.MULTILINE)
_PLACE = re.compile(r"<<(.*?)>>(?!>)", re.DOTALL)
TAG = re.compile(r"<(/?)([ngc])>")


class CorpusError(ValueError):
    pass


@dataclass(frozen=True)
class Place:
    right: str
    wrong: str
    kind: str
    anchor: str


@dataclass(frozen=True)
class Exchange:
    turns: tuple[tuple[str, str], ...]
    answer: tuple[str | Place, ...]

    @property
    def places(self) -> list[Place]:
        return [piece for piece in self.answer if isinstance(piece, Place)]


@dataclass
class Source:
    name: str
    system: str = ""
    chunks: list[str] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)


def read_sources(path: Path) -> list[Source]:
    sources, faults = _parse(path)
    if faults:
        raise CorpusError("\n".join(faults))
    return sources


def _parse(path: Path) -> tuple[list[Source], list[str]]:
    _, *parts = _PART.split(path.read_text(encoding="utf-8"))
    sources: list[Source] = []
    faults: list[str] = []
    turns: list[tuple[str, str]] = []
    for part, text in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if part == "source":
            sources.append(Source(text))
        elif part == "system":
            sources[-1].system = text
        elif part == "chunk":
            sources[-1].chunks.append(text)
        elif part != "answer":
            turns.append((part, text))
        else:
            source = sources[-1]
            try:
                exchange = Exchange(tuple(turns), tuple(_pieces(text)))
                _check(exchange, source)
                source.exchanges.append(exchange)
            except CorpusError as fault:
                faults.append(f"{path}: {source.name}: answer {text[:40]!r}: {fault}")
            turns = []
    return sources, faults


def _pieces(answer: str) -> Iterator[str | Place]:
    for index, text in enumerate(_PLACE.split(answer)):
        if "<<" in text or (index % 2 == 0 and "||" in text):
            raise CorpusError("a place is not closed, or lies within another")
        if index % 2 == 0:
            yield text
        elif len(fields := text.split("||", 3)) == 4:
            yield Place(fields[0], fields[1], fields[2].strip(), "" if fields[3].strip() == "-" else fields[3].strip())
        else:
            raise CorpusError(f"the place {text[:40]!r} needs four fields")


def _check(exchange: Exchange, source: Source) -> None:
    texts = [source.system, *source.chunks, *(text for _, text in exchange.turns)]
    for place in exchange.places:
        if place.kind not in KINDS:
            raise CorpusError(f"{place.kind!r} is no kind")
        if place.right == place.wrong or not place.wrong.strip():
            raise CorpusError(f"the place {place.right[:40]!r} has no wrong wording")
        if not any(place.anchor.casefold() in text.casefold() for text in texts):
            raise CorpusError(f"the anchor {place.anchor!r} is not in the source")
    for side in ("right", "wrong"):
        text = "".join(piece if isinstance(piece, str) else getattr(piece, side) for piece in exchange.answer)
        for tag in "ngc":
            if text.count(f"<{tag}>") != text.count(f"</{tag}>"):
                raise CorpusError(f"<{tag}> is not closed")


def main() -> int:
    failed = False
    for path in map(Path, sys.argv[1:]):
        sources, faults = _parse(path)
        exchanges = [exchange for source in sources for exchange in source.exchanges]
        places = sum(len(exchange.places) for exchange in exchanges)
        print(*faults, f"{path}: {len(sources)} sources, {len(exchanges)} exchanges, {places} places", sep="\n")
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
