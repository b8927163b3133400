"""Mixes the corpus with the public sets, each for its share of the tokens."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dlos.inference.catalog import MULTILINGUAL_READER, READER
from training.corpus_format import Source
from training.reader import clashes, public, variants
from training.reader.examples import Example
from training.reader.lessons import Sitting, Teacher

CORPUS, SEQUELS = "corpus", "sequels"


class Menu(NamedTuple):
    languages: Sequence[str]
    public: Mapping[str, tuple[float, int]]
    """By file: its share of the tokens, and the most examples that one document gives at a time."""
    sequels: float = 0

    @property
    def sources(self) -> list[Source]:
        return [each for language in self.languages for each in variants.sources_in(variants.TRAIN, language)]


_ENGLISH_SETS = {
    "ragtruth": (0.12, 6),
    "summedits": (0.04, 3),
    "assistant": (0.035, 6),
    "tatqa": (0.025, 4),
    "factcg": (0.01, 2),
    "infotabs": (0.01, 6),
    "d2t_eval": (0.01, 4),
    "fever_symmetric": (0.005, 1),
}
MENUS = {
    READER: Menu(variants.ENGLISH, _ENGLISH_SETS, sequels=0.1),
    MULTILINGUAL_READER: Menu(variants.LANGUAGES, {"citecheck_zh": (0.07, 2)}),
}
# The tokens of the exchanges that share a pass. Many teach more for their cost, but in use there is only one.
_CROWDED, _SPARSE = (450, 700, 900, 1200), (120, 200, 300)
_SPARSE_FROM = 0.94
_SHUFFLED = 40
# How much less likely a source is for each time that it was seen. Sources added later then catch up among the others.
_AGAIN = 0.12


@dataclass
class Progress:
    """What a checkpoint keeps of the diet."""

    tokens: Counter[str] = field(default_factory=Counter)
    rounds: Counter[str] = field(default_factory=Counter)
    """By source or document."""


class Diet:
    def __init__(self, teacher: Teacher, menu: Menu, data: Path | None, progress: Progress, planned: int) -> None:
        self._teacher, self._progress, self._planned = teacher, progress, planned
        self._menu, self._sources = menu, menu.sources
        self._rng = random.Random(progress.tokens.total())
        files = {name: data / f"{name}.jsonl" for name in menu.public if data}
        self._groups = {name: public.groups_in(path, public.TRAIN_BUCKETS) for name, path in files.items()}
        self._shares = {name: menu.public[name][0] for name in files} | (
            {SEQUELS: menu.sequels} if menu.sequels else {}
        )
        self._shares[CORPUS] = 1 - sum(self._shares.values())
        self._written = list(clashes.written())
        self._labelled = list(clashes.labelled(data / "chatprotect.jsonl")) if data else []

    def __iter__(self) -> Iterator[Sitting]:
        waiting: list[Sitting] = []
        served = Counter[str]()
        while True:
            name = min(self._shares, key=lambda each: served[each] / self._shares[each])
            size = self._rng.choice(
                _CROWDED if self._progress.tokens.total() < _SPARSE_FROM * self._planned else _SPARSE
            )
            if name == SEQUELS:
                sittings = list(self._teacher.sequel_sittings(self._sequels(), size // 3))
            else:
                sittings = list(self._teacher.sittings(self._next(name), size))
            for counter in (served, self._progress.tokens):
                counter[name] += sum(map(len, sittings))
            waiting += sittings
            while len(waiting) > _SHUFFLED:
                yield waiting.pop(self._rng.randrange(len(waiting)))

    def _sequels(self) -> list[clashes.Sequel]:
        rng = self._rng
        sequels = clashes.drawn(rng.choice(self._sources), rng)
        sequels += [rng.choice(pool) for pool in (self._written, self._labelled) if pool for _ in range(6)]
        return rng.sample(sequels, len(sequels))

    def _next(self, name: str) -> list[Example]:
        """From a document that has seldom been seen."""
        rounds, rng = self._progress.rounds, self._rng
        if name == CORPUS:
            (source,) = rng.choices(self._sources, [_AGAIN ** rounds[each.name] for each in self._sources])
            rounds[source.name] += 1
            examples = variants.drawn(source, rounds[source.name], rng)
            return rng.sample(examples, len(examples))
        number = min(range(len(self._groups[name])), key=lambda each: (rounds[f"{name} {each}"], rng.random()))
        rounds[f"{name} {number}"] += 1
        return public.drawn(self._groups[name][number], self._menu.public[name][1], rng)
