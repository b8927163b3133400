"""Asks the reader, at one of its jobs, for a score for each of some stretches of text."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from dlos_sdk.plugin import Host, Window


class Stretches(NamedTuple):
    window: Window
    spans: Sequence[range]
    """Each stretch's words in the window."""


def stretches(job: str, passages: Sequence[str], question: str, texts: Sequence[str]) -> Stretches:
    words = [text.split() or [""] for text in texts]
    spans = [range(*ends) for ends in pairwise(accumulate(map(len, words), initial=0))]
    return Stretches(Window([passages], question, [word for own in words for word in own], job), spans)


def scores(host: Host, asked: Sequence[Stretches]) -> list[list[float]]:
    """For each stretch, the logit that it is what the job looks for."""
    readings = host.read([each.window for each in asked])
    return [
        [fmean(reading.words[number].score for number in span) for span in each.spans]
        for each, reading in zip(asked, readings, strict=True)
    ]
