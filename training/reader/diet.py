"""Mixes the corpus with the public sets, each for its share of the tokens."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from training.reader import clashes, public, variants
from training.reader.examples import Example
from training.reader.lessons import Sitting, Teacher

CORPUS, SEQUELS = "corpus", "sequels"
_SEQUELS_SHARE = 0.1
# By file: its share of the tokens, and the most examples that one document gives at a time.
PUBLIC = {
    "ragtruth": (0.12, 6),
    "summedits": (0.04, 3),
    "assistant": (0.035, 6),
    "tatqa": (0.025, 4),
    "factcg": (0.01, 2),
    "infotabs": (0.01, 6),
    "d2t_eval": (0.01, 4),
    "fever_symmetric": (0.005, 1),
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
    def __init__(self, teacher: Teacher, data: Path | None, progress: Progress, planned: int) -> None:
        self._teacher, self._progress, self._planned = teacher, progress, planned
        self._rng = random.Random(progress.tokens.total())
        files = {name: data / f"{name}.jsonl" for name in PUBLIC if data}
        self._groups = {name: public.groups_in(path, public.TRAIN_BUCKETS) for name, path in files.items()}
        self._shares = {name: PUBLIC[name][0] for name in files} | {SEQUELS: _SEQUELS_SHARE}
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
        sequels = clashes.drawn(rng.choice(variants.sources_in(variants.TRAIN)), rng)
        sequels += [rng.choice(pool) for pool in (self._written, self._labelled) if pool for _ in range(6)]
        return rng.sample(sequels, len(sequels))

    def _next(self, name: str) -> list[Example]:
        """From a document that has seldom been seen."""
        rounds, rng = self._progress.rounds, self._rng
        if name == CORPUS:
            sources = variants.sources_in(variants.TRAIN)
            (source,) = rng.choices(sources, [_AGAIN ** rounds[each.name] for each in sources])
            rounds[source.name] += 1
            examples = variants.drawn(source, rounds[source.name], rng)
            return rng.sample(examples, len(examples))
        number = min(range(len(self._groups[name])), key=lambda each: (rounds[f"{name} {each}"], rng.random()))
        rounds[f"{name} {number}"] += 1
        return public.drawn(self._groups[name][number], PUBLIC[name][1], rng)
