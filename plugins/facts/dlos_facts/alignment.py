"""Picks the few passages that a claim needs. The model's cost follows the premise's length."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dlos_facts.index import Key, PassageIndex
from dlos_sdk.v1.analysis_pb2 import FIELD_KIND_PROSE, FIELD_KIND_VALUE, ORIGIN_PROMPT, ORIGIN_USER, Claim

PREMISE_WORDS = 85
_MAX_PASSAGES = 7
_PHRASE_WEIGHT = 0.5
_BORROWED_WEIGHT = 0.6
_CITED_BONUS = 1.5
_CITED_COVERAGE = 0.8
_HEARSAY_WEIGHT = 0.4
_LABELLING_FIELDS = 1
# A passage that opens with one of these needs the one before it.
_REFERRING = frozenset(
    ("it", "its", "he", "his", "she", "her", "they", "their", "this", "these", "that", "它", "该", "其")
)
# The user's "my order" is the output's "your order".
_ADDRESSED = {
    "i am": "you are",
    "i'm": "you are",
    "i was": "you were",
    "i": "you",
    "my": "your",
    "me": "you",
    "我": "您",
}
_SPEAKER = re.compile(r"\b(?:i am|i'm|i was|i|my|me)\b|我", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True, slots=True)
class Alignment:
    chosen: list[int]
    """The passages that cover the claim, the weightiest first."""
    candidates: list[int]
    """All that resemble it."""
    read: list[int]
    """The chosen ones and their context, in order: what the model gets."""


def claim_keys(claim: Claim, index: PassageIndex) -> dict[Key, float]:
    """The claim's words and phrases, each with what it is worth to find it."""
    words = list(claim.words)
    keys: dict[Key, float] = {}
    for word in words:
        if word.content:
            keys[word.term] = index.rarity(word.term) * (1 if word.HasField("source_start") else _BORROWED_WEIGHT)
    for first, second in pairwise(words):
        if first.content or second.content:
            both = first.content and second.content
            phrase = (first.term, second.term)
            keys[phrase] = index.rarity(phrase) * _PHRASE_WEIGHT * (1 if both else 0.4)
    return keys


def align(claim: Claim, index: PassageIndex) -> Alignment:
    wanted = claim_keys(claim, index)
    candidates = _cited_first(claim, index, index.search(wanted))
    shared = {number: [key for key in wanted if key in index.keys[number]] for number in candidates}
    chosen: list[int] = []
    words = 0
    while shared and len(chosen) < _MAX_PASSAGES:
        gains = {
            number: sum(wanted[key] for key in keys) * (_HEARSAY_WEIGHT if index.is_hearsay(number) else 1)
            for number, keys in shared.items()
        }
        best = max(gains, key=lambda number: _worth(claim, index, number, gains[number], chosen))
        length = len(index.terms[best])
        if chosen and gains[best] < 0.45 + length / 60:
            break
        for key in shared.pop(best):
            wanted[key] *= 0.1
        chosen.append(best)
        words += length
        shared = {number: keys for number, keys in shared.items() if words + len(index.terms[number]) <= PREMISE_WORDS}
    return Alignment(chosen, candidates, _with_context(claim, index, chosen, words))


def _cited_first(claim: Claim, index: PassageIndex, candidates: list[int]) -> list[int]:
    """A cited source that speaks of the claim decides it alone. If it is silent, the other sources are heard."""
    cited = [number for number in candidates if index.passages[number].source in claim.cited]
    terms = {word.term for word in claim.words if word.content and not word.term[0].isdigit()}
    covered = sum(any(term in index.keys[number] for number in cited) for term in terms)
    return cited if cited and covered >= _CITED_COVERAGE * len(terms) else candidates


def _worth(claim: Claim, index: PassageIndex, number: int, gain: float, chosen: list[int]) -> float:
    if index.passages[number].source in claim.cited:
        gain *= _CITED_BONUS
    if number - 1 in chosen or number + 1 in chosen:
        gain *= 1.2
    return float(gain / (20 + len(index.terms[number])) ** (0.6 if chosen else 0.25))


def _with_context(claim: Claim, index: PassageIndex, chosen: list[int], words: int) -> list[int]:
    """Add what says whom the chosen passages are about. Evidence this short is read whole."""
    if (index.words <= PREMISE_WORDS // 2 and not claim.cited) or (not chosen and index.words <= 2 * PREMISE_WORDS):
        return sorted({*index.authorities, *chosen})
    if not chosen:
        return index.authorities[:2]
    numbers = set(chosen)
    for number in chosen[:2]:
        passage = index.passages[number]
        if passage.HasField("field") and passage.field.kind != FIELD_KIND_PROSE:
            siblings = index.siblings(number)[:4]
            context = [n for n in siblings if index.passages[n].field.kind == FIELD_KIND_VALUE][:_LABELLING_FIELDS]
        elif number and index.passages[number - 1].source == passage.source and number == chosen[0]:
            context = [number - 1] if _REFERRING.intersection(index.terms[number][:1]) else []
        else:
            context = []
        for other in context:
            if other not in numbers and words + len(index.terms[other]) <= PREMISE_WORDS:
                numbers.add(other)
                words += len(index.terms[other])
    return sorted(numbers)


def premise_of(index: PassageIndex, numbers: Sequence[int], respellings: Mapping[tuple[int, int, int], str]) -> str:
    parts = []
    heading = ""
    for number in numbers:
        passage = index.passages[number]
        if passage.heading and passage.heading != heading:
            parts.append(f"{passage.heading}:")
        heading = passage.heading
        text = passage.text
        for (other, start, end), spelling in sorted(respellings.items(), reverse=True):
            if other == number:
                text = text[:start] + spelling + text[end:]
        by_user = passage.origin in (ORIGIN_USER, ORIGIN_PROMPT)
        parts.append(_SPEAKER.sub(lambda word: _ADDRESSED[word[0].lower()], text) if by_user else text)
    return " ".join(parts)
