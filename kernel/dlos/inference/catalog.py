"""The pinned models, by role."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dlos.inference.reader_jobs import JOBS

FAST, ACCURATE, MEANING, MULTILINGUAL, EMBEDDING = "fast", "accurate", "meaning", "multilingual", "embedding"
READER, MULTILINGUAL_READER = "reader", "multilingual_reader"
READER_ROLES = (READER, MULTILINGUAL_READER)
NLI_ROLES = (FAST, ACCURATE, MEANING, MULTILINGUAL)
WEIGHT_FILES = ("config.json", "tokenizer.json", "model.safetensors")

# Raise it when a change to the graph builder changes scores, so that cached graphs are built again.
_GRAPH_FORMAT = 1
# In the base-size models, the input of each layer's last matrix has outliers that one scale cannot hold.
_BASE_OUTLIERS = tuple(f"{layer}.output.dense" for layer in range(12))
# The units of each layer that make them, from `python -m training.reader.probe`.
_LOUD_UNITS = (
    (587, 440, 1559, 1404),
    (463, 1863, 454, 1885),
    (1549, 1693, 438, 1273),
    (657, 2180, 575, 40),
    (2366, 2907, 1272, 2432),
    (1675, 621, 565, 1083),
    (1310, 1272, 2033, 1596),
    (1833, 229, 2882, 751),
    (2227, 23, 2894, 2842),
    (1513, 857, 2470, 1011),
    (1020, 1389, 1906, 305),
    (1568, 2418, 1723, 790),
)
_MULTILINGUAL_LOUD_UNITS = (
    (505, 2769, 1683, 801),
    (1564, 1956, 1602, 867),
    (1812, 3065, 475, 640),
    (1335, 2081, 2950, 1700),
    (1221, 2995, 1946, 1971),
    (2356, 2734, 146, 184),
    (2161, 1788, 334, 2175),
    (1244, 2300, 1445, 2688),
    (3014, 2462, 1747, 1359),
    (1031, 1445, 2599, 2610),
    (1423, 2284, 2460, 2712),
    (232, 825, 1830, 3071),
)

# Those of CC100, on which the multilingual model was pretrained, and CLD2's codes `iw` and `jw` for two of them.
_LANGUAGES = """
af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr hu hy id is it iw
ja jv jw ka kk km kn ko ku ky la lo lt lv mg mk ml mn mr ms my ne nl no om or pa pl ps pt ro ru sa sd si sk sl so sq
sr su sv sw ta te th tl tr ug uk ur uz vi xh yi zh
"""
MULTILINGUAL_LANGUAGES = frozenset(_LANGUAGES.split())


@dataclass(frozen=True)
class PinnedModel:
    repository: str
    revision: str
    megabytes: int
    outliers: tuple[str, ...] = ()
    adapter: Path | None = None
    loud_units: tuple[tuple[int, ...], ...] = ()
    jobs: tuple[Path, ...] = ()
    sketch: Path | None = None

    @cached_property
    def version(self) -> str:
        """Changes with anything that changes a score. It also names the built graph's folder."""
        recipe = hashlib.sha256(repr((_GRAPH_FORMAT, self.outliers or self.loud_units)).encode())
        for path in filter(None, (self.adapter, *self.jobs, self.sketch)):
            recipe.update(path.read_bytes())
        return f"{self.repository.partition('/')[2]}-{self.revision[:8]}-int8-{recipe.hexdigest()[:8]}"


_SMALL = PinnedModel("cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24", megabytes=292)
_BASE = PinnedModel(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    megabytes=378,
    outliers=_BASE_OUTLIERS,
)
_MULTILINGUAL_BASE = PinnedModel(
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
    "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
    megabytes=574,
    outliers=_BASE_OUTLIERS,
)

PINNED = {
    FAST: replace(_SMALL, adapter=Path(__file__).with_name("fast-adapter.safetensors")),
    # The same download. The adapter for facts takes a related sentence for support, which a rule must not.
    MEANING: replace(_SMALL, adapter=Path(__file__).with_name("meaning-adapter.safetensors")),
    ACCURATE: _BASE,
    READER: replace(
        _BASE,
        adapter=Path(__file__).with_name("reader-adapter.safetensors"),
        outliers=(),
        loud_units=_LOUD_UNITS,
        jobs=tuple(JOBS.values()),
        sketch=Path(__file__).with_name("reader-sketch.safetensors"),
    ),
    MULTILINGUAL: _MULTILINGUAL_BASE,
    MULTILINGUAL_READER: replace(
        _MULTILINGUAL_BASE,
        adapter=Path(__file__).with_name("multilingual-reader-adapter.safetensors"),
        outliers=(),
        loud_units=_MULTILINGUAL_LOUD_UNITS,
        sketch=Path(__file__).with_name("multilingual-reader-sketch.safetensors"),
    ),
    EMBEDDING: PinnedModel(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        megabytes=480,
    ),
}


def role_for(english_role: str, language: str) -> str:
    if language == "en":
        return english_role
    return MULTILINGUAL_READER if english_role == READER else MULTILINGUAL


def roles_for(profile: str, languages: Iterable[str]) -> set[str]:
    """Under `accurate`, checkers also ask the fast model."""
    return {role_for(asked, language) for language in languages for asked in (profile, FAST, READER)}
