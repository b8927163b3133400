"""Finds a name that stands where the evidence has another: "designed by Keller" against "designed by Ruiz"."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from dlos_facts.alignment import Alignment
from dlos_facts.conflicts import PLAIN, Comparison, Conflict
from dlos_facts.index import PassageIndex
from dlos_sdk.v1.analysis_pb2 import Claim

_MIN_CONTEXT_WORDS = 2
_CANDIDATES = 6


def compare_names(claim: Claim, alignment: Alignment, index: PassageIndex) -> Comparison:
    result = Comparison()
    words = list(claim.words)
    terms = [word.term for word in words]
    for place in _runs([n for n, word in enumerate(words) if word.name]):
        name = {terms[n] for n in place}
        context = {word.term for n, word in enumerate(words) if word.content and n not in place}
        # A name that the evidence lacks altogether may be another spelling, and is left to the model.
        if len(context) < _MIN_CONTEXT_WORDS or not all(term in index for term in name):
            continue
        # Only a passage that says all the rest can show who is meant.
        saying = [number for number in alignment.candidates[:_CANDIDATES] if context <= index.keys[number]]
        if any(not name.isdisjoint(index.keys[number] | index.labels(number)) for number in saying):
            continue
        for number in saying:
            if _has_name_in_slot(index, number, terms, place):
                result.raise_to("name_replaced", 1)
                result.conflicts.append(Conflict((place[0], place[-1] + 1), number, index.passages[number].text, PLAIN))
                break
    return result


def _has_name_in_slot(index: PassageIndex, number: int, terms: Sequence[str], place: list[int]) -> bool:
    """Whether another name has the same word before it, or the same word after it."""
    stated = index.terms[number]
    before, after = terms[max(0, place[0] - 1) : place[0]], terms[place[-1] + 1 : place[-1] + 2]
    for run in _runs(index.passages[number].capitalised):
        # A sentence's first word has a capital anyway.
        if run != [0] and not any(stated[n] in terms for n in run):
            if before and [*stated[max(0, run[0] - 1) : run[0]]] == before:
                return True
            if after and [*stated[run[-1] + 1 : run[-1] + 2]] == after:
                return True
    return False


def _runs(positions: Sequence[int]) -> Iterator[list[int]]:
    return (
        [position for _, position in run] for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0])
    )
