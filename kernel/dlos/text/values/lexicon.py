"""Word lists, and finding their phrases next to a position in folded text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Generic, TypeVar

import tomli

Meaning = TypeVar("Meaning")

_HEAD = re.compile(r" {0,2}([a-z]{1,20}|[^ ])")
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_ALPHANUMERIC = frozenset(_LETTERS + "0123456789")
_LONGEST_WORD = 20


def load(name: str) -> dict[str, Any]:
    return tomli.loads(Path(__file__).with_name(name).read_text("utf-8"))


WORDS = load("words.toml")


class Lexicon(Generic[Meaning]):
    """Phrases by their first and last word, so that a look-up costs the same however many there are."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self.meanings = {
            spelling: meaning
            for names, meaning in entries
            for name in names.split("|")
            for spelling in (name, name.replace(" ", "-"))
        }
        self.by_head: dict[str, list[str]] = {}
        self._by_tail: dict[str, list[str]] = {}
        for phrase in sorted(self.meanings, key=len, reverse=True):
            self.by_head.setdefault(phrase[: len(phrase) - len(phrase.lstrip(_LETTERS))] or phrase[0], []).append(
                phrase
            )
            self._by_tail.setdefault(_tail(phrase), []).append(phrase)

    def after(self, folded: str, position: int) -> tuple[Meaning, int] | None:
        """The meaning and end of the longest phrase that follows `position`, perhaps after spaces."""
        if head := _HEAD.match(folded, position):
            for phrase in self.by_head.get(head[1], ()):
                start = head.start(1)
                end = start + len(phrase)
                if folded.startswith(phrase, start) and not splits_word(folded, end):
                    return self.meanings[phrase], end
        return None

    def before(self, folded: str, position: int) -> tuple[Meaning, int] | None:
        """The meaning and start of the longest phrase that precedes `position`, perhaps before a space."""
        end = position - 1 if folded[position - 1 : position] == " " and position else position
        for phrase in self._by_tail.get(_tail(folded[max(0, end - _LONGEST_WORD) : end]), ()):
            start = end - len(phrase)
            if folded.endswith(phrase, 0, end) and not splits_word(folded, start):
                return self.meanings[phrase], start
        return None


def phrases(name: str) -> Lexicon[bool]:
    return Lexicon([(WORDS[name], True)])


def splits_word(folded: str, position: int) -> bool:
    return 0 < position < len(folded) and folded[position - 1] in _LETTERS and folded[position] in _LETTERS


def is_alphanumeric(folded: str, position: int) -> bool:
    return 0 <= position < len(folded) and folded[position] in _ALPHANUMERIC


def _tail(text: str) -> str:
    return text[len(text.rstrip(_LETTERS)) :] or text[-1:]
