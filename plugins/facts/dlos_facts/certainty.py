"""Asks the reader whether a passage gives a value plainly, so that it may be put into an answer."""

from collections.abc import Sequence

from dlos_sdk.jobs import Stretches, stretches


def vouching(passages: Sequence[str], question: str, sentence: str) -> Stretches:
    """`sentence` has the value in it. The reader is trained on windows of this form."""
    return stretches("value", passages, question, [sentence])
