"""The windows in which the reader is asked about rules and promises. It is trained on windows of these forms."""

from collections.abc import Sequence

from dlos_sdk.jobs import Stretches, stretches

_MOST_WORDS, _MOST_ASKED_WORDS = 60, 40


def saying(text: str, examples: Sequence[str]) -> Stretches:
    """Which of a rule's examples does the text say?"""
    return stretches("rule", [text], "", [" ".join(example.split()[:_MOST_WORDS]) for example in examples])


def breaking(promises: Sequence[str], asked: str, sentences: Sequence[str]) -> Stretches:
    """Which of the sentences that answer the user's message goes against a promise?"""
    question = " ".join(["User:", *asked.split()[-_MOST_ASKED_WORDS:]]) if asked.strip() else ""
    return stretches("promise", [" ".join(each.split()[:_MOST_WORDS]) for each in promises], question, sentences)
