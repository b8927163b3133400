"""The cues and coefficients in `data/`, and the version that they give the checker."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import Stemmer
import tomli

DATA = Path(__file__).parent / "data"
HAN = re.compile("[\u3400-\u9fff]")
_WORD = re.compile("[\u3400-\u9fff]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def data_hash() -> str:
    digest = hashlib.sha256()
    for path in sorted(DATA.iterdir()):
        digest.update(path.name.encode() + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def logit(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return weights["bias"] + sum(weights.get(name, 0) * value for name, value in features.items())


def probability(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return logistic(logit(weights, features))


def logistic(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def content_stems(text: str) -> list[str]:
    """Much as the kernel's terms. It also parts a tool's name, such as `cancelOrder`."""
    words = [word.lower() for word in _WORD.findall(text) if not CUES["grammar"].fullmatch(word)]
    return list(Stemmer.Stemmer("english", 0).stemWords(words))


def _cue(patterns: Sequence[str]) -> re.Pattern[str]:
    chinese = [pattern for pattern in patterns if HAN.search(pattern)]
    latin = "|".join(pattern for pattern in patterns if pattern not in chinese).replace("'", "['’]")
    return re.compile("|".join([rf"(?<![a-z'’])(?:{latin})(?![a-z])"] * bool(latin) + chinese), re.IGNORECASE)


CUES = {name: _cue(patterns) for name, patterns in tomli.loads((DATA / "cues.toml").read_text("utf-8")).items()}
COEFFICIENTS: dict[str, dict[str, float]] = json.loads((DATA / "coefficients.json").read_bytes())
