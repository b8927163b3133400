"""The windows in which the reader is asked about rules and promises. It is trained on windows of these forms."""

from collections.abc import Sequence

from dlos_sdk.jobs import Stretches, stretches

_MOST_WORDS, _MOST_ASKED_WORDS = 60, 40


def saying(text: str, examples: Sequence[str]) -> Stretches:
    """Which of a rule's examples does the text say?"""
    return stretches("rule", [text], "", [" ".join(example.split()[:_MOST_WORDS]) for example in examples])


def promising(before: str, turn: str) -> str:
    """A turn with a promise, after the user's message that tells what its "it" is."""
    return " ".join([*_said_by_user(before), "Assistant:", *turn.split()[:_MOST_WORDS]])


def breaking(promised: str, asked: str, sentences: Sequence[str]) -> Stretches:
    """Which of the sentences that answer the user's message goes against what was promised?"""
    return stretches("promise", [promised], " ".join(_said_by_user(asked)), sentences)


def _said_by_user(text: str) -> list[str]:
    return ["User:", *text.split()[-_MOST_ASKED_WORDS:]] if text.strip() else []
