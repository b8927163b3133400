"""The word lists and coefficients in `data/`, and the version that they give the checker."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import Stemmer
import tomli

DATA = Path(__file__).parent / "data"
NEGATION = "not"
HAN = "\u3400-\u9fff"

Meaning = TypeVar("Meaning")

_WORD = re.compile(rf"[{HAN}]|[a-z]+")
_CHINESE_NEGATIONS = "不没无未非"


class Sense(NamedTuple):
    """A key that synonyms and opposites share, and the side that tells opposites apart. Fillers have no key."""

    key: str
    side: int = 0


class Phrases(Generic[Meaning]):
    """Finds the longest known phrase at a place in a list of stems."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self._meanings: dict[tuple[str, ...], Meaning] = {}
        self._longest: dict[str, int] = {}
        for phrase, meaning in entries:
            stems = stems_of(phrase)
            self._meanings.setdefault(stems, meaning)
            self._longest[stems[0]] = max(len(stems), self._longest.get(stems[0], 0))

    def at(self, stems: Sequence[str], start: int) -> tuple[int, Meaning] | None:
        """The phrase's length and meaning."""
        for length in range(min(self._longest.get(stems[start], 0), len(stems) - start), 0, -1):
            if (phrase := tuple(stems[start : start + length])) in self._meanings:
                return length, self._meanings[phrase]
        return None


def read_table(name: str) -> dict[str, Any]:
    return tomli.loads((DATA / f"{name}.toml").read_text("utf-8"))


def data_hash() -> str:
    digest = hashlib.sha256()
    for path in sorted(DATA.iterdir()):
        digest.update(path.name.encode() + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def listed(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(",")]


def stems_of(phrase: str) -> tuple[str, ...]:
    """The terms that the kernel gives these words."""
    stem = Stemmer.Stemmer("english", 0).stemWord
    negations = {"no", *_CHINESE_NEGATIONS}
    return tuple(NEGATION if word in negations else stem(word) for word in _WORD.findall(phrase))


def _senses(words: Mapping[str, Any]) -> Iterable[tuple[str, Sense]]:
    for phrase in listed(words["not_negations"]):
        yield phrase, Sense(phrase)
    for phrase in listed(words["negations"]):
        yield phrase, Sense(NEGATION)
    for phrase in listed(words["fillers"]):
        yield phrase, Sense("")
    for sides in [*words["opposites"], *([row] for row in words["synonyms"])]:
        key = "".join(stems_of(listed(sides[0])[0]))
        for side, phrases in enumerate(sides):
            yield from ((phrase, Sense(key, side)) for phrase in listed(phrases))
    for phrase in listed(words["single_valued"]) + listed(words["attributes"]):
        yield phrase, Sense("".join(stems_of(phrase)))


def _keys(phrases: str) -> frozenset[str]:
    return frozenset(found[1].key for phrase in listed(phrases) if (found := SENSES.at(stems_of(phrase), 0)))


def _cue(patterns: Sequence[str]) -> re.Pattern[str]:
    chinese = [pattern for pattern in patterns if re.search(f"[{HAN}]", pattern)]
    latin = "|".join(pattern for pattern in patterns if pattern not in chinese)
    whole_words = [f"(?<![a-z])(?:{latin})(?![a-z])"] if latin else []
    return re.compile("|".join(whole_words + chinese), re.IGNORECASE)


_WORDS = read_table("opposites")
SENSES = Phrases(_senses(_WORDS))
SINGLE_VALUED = _keys(_WORDS["single_valued"])
ATTRIBUTES = _keys(_WORDS["attributes"])
CUES = {name: _cue(patterns) for name, patterns in read_table("cues").items()}
