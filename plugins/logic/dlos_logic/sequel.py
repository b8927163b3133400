"""Asks the reader whether a sentence goes against one before it. It is trained on windows of this form."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from dlos_sdk import Host, Window

_MOST_WORDS, _MOST_ASKED_WORDS = 80, 20


def window_of(earlier: str, later: str, asked: str = "", *, is_one_turn: bool = True) -> Window:
    """`asked` is the user's last message, which came before both sentences or between them."""
    turns = [f"Before: {' '.join(earlier.split()[-_MOST_WORDS:])}"]
    if asked.strip():
        turns.insert(0 if is_one_turn else 1, f"User: {' '.join(asked.split()[:_MOST_ASKED_WORDS])}")
    return Window([], " ".join(turns), later.split()[:_MOST_WORDS] or [""], "clash")


def clash_logits(windows: Sequence[Window], host: Host) -> Iterator[float]:
    return (fmean(word.score for word in reading.words) for reading in host.read(windows))
