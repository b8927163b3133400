"""Makes sound claims wrong by one small edit. Such errors are rare in the labelled files, and costly in use."""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from dlos_facts.reading import EvidenceReader
from dlos_sdk.v1.analysis_pb2 import Claim
from training.cases import Case

EDITED_SHARE = 0.25
_AUXILIARY = re.compile(r"\b(is|are|was|were|will|can|should|has been|have been|does|did)( not)?\b(?!n['’]t)")
_NUMBER = re.compile(r"\b\d[\d,.]*\b")
_NAME = r"[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*"


class Edit(NamedTuple):
    premise: str
    sound: str
    wrong: str
    contradicts: bool
    """False where the edit may leave the claim merely unsupported."""


def seeded_edits(case: Case, rng: random.Random) -> Iterator[Edit]:
    reader = EvidenceReader(case.analysis.passages)
    for claim in case.analysis.claims:
        content = [word.term for word in claim.words if word.content]
        # Only where the evidence plainly says the claim, so that the edit plainly breaks it.
        if sum(term in reader.index for term in content) >= 0.8 * len(content) and rng.random() < EDITED_SHARE:
            premise = reader.premise(reader.read(claim))
            if choices := list(_replacements(claim, premise, rng)):
                (start, end), words, contradicts = rng.choice(choices)
                yield Edit(premise, claim.text, claim.text[:start] + words + claim.text[end:], contradicts)


def _replacements(claim: Claim, premise: str, rng: random.Random) -> Iterator[tuple[tuple[int, int], str, bool]]:
    """A negation added or dropped, or a number or name swapped for another in the premise."""
    text = claim.text
    if (verb := _AUXILIARY.search(text)) and " not " not in text[verb.end() :]:
        first, _, rest = verb[1].partition(" ")
        yield verb.span(), verb[1] if verb[2] else f"{first} not {rest}".strip(), True
    stated = _NUMBER.findall(premise)
    for number in _NUMBER.finditer(text):
        if number[0] in stated and (others := [other for other in stated if other not in text]):
            yield from [(number.span(), rng.choice(others), True)] * 2
    names = {word.start for word in claim.words if word.name and text[word.start : word.end] in premise}
    others = [name for name in re.findall(f"(?<=[a-z,] ){_NAME}", premise) if name not in text]
    for name in re.finditer(_NAME, text):
        if name.start() in names and others:
            yield name.span(), rng.choice(others), False
