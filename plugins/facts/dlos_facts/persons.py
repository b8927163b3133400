"""Who a claim speaks of. What the user says of "I", an assistant repeats of "you"."""

import re
from collections.abc import Iterator

from dlos_facts.index import PassageIndex
from dlos_sdk.v1.analysis_pb2 import Claim

_FIRST, _SECOND = re.compile(r"\b(?:I|(?i:me|my))\b"), re.compile(r"\byour?\b", re.IGNORECASE)
_TURNED = {"i am": "you are", "i'm": "you're", "i was": "you were", "myself": "yourself", "my": "your"}
_OWN = re.compile(r"\b(?:I am|I'm|I was|I|myself|my|me)\b", re.IGNORECASE)
_LATEST = 3


def person_features(claim: Claim) -> dict[str, float]:
    """They have no shipped weight. Whether such claims need evidence depends on the assistant, so labels decide."""
    persons = {"first_person": _FIRST.search(claim.text), "second_person": _SECOND.search(claim.text)}
    return {name: 1 for name, found in persons.items() if found and not claim.values}


def self_reports(claim: Claim, index: PassageIndex) -> Iterator[tuple[int, str]]:
    """For a claim about the user: the last things that they said of themselves, as an assistant would put them."""
    own = [n for n in index.hearsay[-10 * _LATEST :] if _FIRST.search(index.passages[n].text)]
    for number in own[: -_LATEST - 1 : -1] if _SECOND.search(claim.text) else ():
        text = index.passages[number].text.replace("’", "'")
        yield number, _OWN.sub(lambda word: _TURNED.get(word[0].lower(), "you"), text)
