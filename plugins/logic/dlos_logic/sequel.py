"""Asks the reader whether a sentence goes against one before it. It is trained on windows of this form."""

import math
from collections.abc import Iterator, Sequence

from dlos_sdk import Host, Window

_MOST_WORDS, _MOST_ASKED_WORDS = 80, 20
_LEAST = 1e-5


def window_of(earlier: str, later: str, asked: str = "", *, is_one_turn: bool = True) -> Window:
    """`asked` is the user's last message, which came before both sentences or between them."""
    turns = [f"Before: {' '.join(earlier.split()[-_MOST_WORDS:])}"]
    if asked.strip():
        turns.insert(0 if is_one_turn else 1, f"User: {' '.join(asked.split()[:_MOST_ASKED_WORDS])}")
    return Window([], " ".join(turns), later.split()[:_MOST_WORDS])


def clash_logits(windows: Sequence[Window], host: Host) -> Iterator[float]:
    for reading in host.read(windows):
        worst = max((word.contradicted for word in reading.words), default=0)
        yield math.log((worst + _LEAST) / (1 - worst + _LEAST))
