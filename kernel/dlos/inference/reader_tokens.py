"""Turns a window into the reader's tokens. Training uses the same code."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

_OPEN, _CLOSE, _UNKNOWN = 1, 2, 3
# A text is at most as long as the base model's table of distances.
_MOST_TOKENS = 512
_MOST_BLOCK_TOKENS, _MOST_QUESTION_TOKENS = 320, 224
_CACHED_WORDS = 20_000


class Tokens(NamedTuple):
    ids: list[int]
    owners: list[int]
    """For each token, the number of its passage or word. -1 for any other."""


class ReaderTokenizer:
    def __init__(self, encode: Callable[[str], Sequence[int]]) -> None:
        """`encode` gives a text's ids between the opening and the closing one."""
        self._encode = encode
        self._word = lru_cache(_CACHED_WORDS)(self._ids)

    def evidence(self, blocks: Sequence[Sequence[str]]) -> list[Tokens]:
        """Passages are numbered through all blocks. With none there is one empty block, to attend to."""
        pieces, number = [], 0
        for block in blocks:
            owned = [(i, owner) for owner, passage in enumerate(block, number) for i in self._ids(passage)]
            number += len(block)
            pieces += [owned[start : start + _MOST_BLOCK_TOKENS] for start in range(0, len(owned), _MOST_BLOCK_TOKENS)]
        return [_enclosed([], piece) for piece in pieces or [[]]]

    def exchanges(self, question: str, words: Sequence[str]) -> Iterator[Tokens]:
        """Nearly always one. Words that do not fit go into further ones, each with the question."""
        asked = [*self._ids(question)[-_MOST_QUESTION_TOKENS:], _CLOSE]
        room = _MOST_TOKENS - len(asked) - 2
        owned = [(i, owner) for owner, word in enumerate(words) for i in self._word(word) or [_UNKNOWN]]
        size = -(-len(owned) // -(-len(owned) // room)) if owned else 1
        return (_enclosed(asked, owned[start : start + size]) for start in range(0, len(owned), size))

    def _ids(self, text: str) -> Sequence[int]:
        return self._encode(text)[1:-1]


def _enclosed(opening: list[int], owned: list[tuple[int, int]]) -> Tokens:
    ids, owners = [i for i, _ in owned], [owner for _, owner in owned]
    return Tokens([_OPEN, *opening, *ids, _CLOSE], [-1] * (1 + len(opening)) + owners + [-1])
