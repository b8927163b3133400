"""Turns a window into the reader's tokens. Training uses the same code."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from dlos_sdk.words import UNSPACED

_OPEN, _CLOSE, _UNKNOWN = 1, 2, 3
# A text is at most as long as the base model's table of distances.
_MOST_TOKENS = 512
_MOST_BLOCK_TOKENS, _MOST_QUESTION_TOKENS = 320, 224
_CACHED_WORDS = 20_000


class Tokens(NamedTuple):
    ids: list[int]
    owners: list[int]
    """For each token, the number of its passage or word, or -1. A word with no token lies within the one before."""


class ReaderTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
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
        owned = [token for run in _runs(words) for token in self._owned(words, run)]
        size = -(-len(owned) // -(-len(owned) // room)) if owned else 1
        return (_enclosed(asked, owned[start : start + size]) for start in range(0, len(owned), size))

    def _owned(self, words: Sequence[str], run: range) -> list[tuple[int, int]]:
        """Each token belongs to the word in which it starts."""
        if len(run) == 1:
            return [(i, run.start) for i in self._word(words[run.start]) or [_UNKNOWN]]
        ids = self._ids("".join(words[run.start : run.stop])) or [_UNKNOWN]
        lengths = [1 if i == _UNKNOWN else len(self._tokenizer.id_to_token(i).lstrip("▁")) for i in ids]
        ends = list(accumulate(len(words[number]) for number in run))
        # Normalising can change a text's length.
        stretch = ends[-1] / max(1, sum(lengths))
        starts = accumulate(lengths[:-1], initial=0)
        return [(i, run.start + bisect_right(ends[:-1], at * stretch)) for i, at in zip(ids, starts, strict=True)]

    def _ids(self, text: str) -> Sequence[int]:
        # The users' "[SEP]" is text, not a separator.
        return list(self._tokenizer.encode(text, encode_special_tokens=True).ids[1:-1])


def _runs(words: Sequence[str]) -> Iterator[range]:
    """Words with no space between them are tokenized together, as they are in the evidence."""
    start = 0
    for end in range(1, len(words) + 1):
        if end == len(words) or not UNSPACED.search(words[end - 1][-1:] + words[end][:1]):
            yield range(start, end)
            start = end


def _enclosed(opening: list[int], owned: list[tuple[int, int]]) -> Tokens:
    ids, owners = [i for i, _ in owned], [owner for _, owner in owned]
    return Tokens([_OPEN, *opening, *ids, _CLOSE], [-1] * (1 + len(opening)) + owners + [-1])
