"""How far a claim's own words are found in the evidence, and in what order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from dlos_facts.alignment import Alignment
from dlos_facts.index import PassageIndex
from dlos_facts.polarity import NEGATION, negated
from dlos_sdk.v1.analysis_pb2 import Claim, Word

_NEGATION_REACH = 4
_MAX_COMPARED_WORDS = 200


@dataclass(frozen=True, slots=True)
class Overlap:
    features: dict[str, float]
    absent: list[str]
    """The terms that no passage has, words of grammar too."""
    longest_gap: list[Word]
    """The longest stretch of content words that no passage has."""


def compare_words(claim: Claim, alignment: Alignment, index: PassageIndex, settled: Collection[int]) -> Overlap:
    """`settled` are the words of values that the evidence has in another spelling."""
    words = list(claim.words)
    terms = [word.term for word in words]
    own = [i for i, word in enumerate(words) if word.HasField("source_start")] or list(range(len(words)))
    content = [i for i in own if words[i].content]
    count = max(1, len(content))

    joined = {i + step for i in range(len(terms) - 1) if terms[i] + terms[i + 1] in index for step in (0, 1)}
    echoed = {i for number in alignment.chosen for i in content if terms[i] in index.keys[number]}
    absent = {
        i for i in own if i not in settled and i not in joined and i not in echoed and not index.mentions(terms[i])
    }
    gaps = [list(run) for missing, run in groupby(content, absent.__contains__) if missing]
    longest = max(gaps, key=len, default=[])
    missing = sum(map(len, gaps))

    read = [index.keys[number] for number in alignment.read]
    best = index.keys[alignment.chosen[0]] if alignment.chosen else set()
    found = [i for i in content if i not in absent and i not in settled and i not in joined]
    phrases = [(terms[i], terms[j]) for i, j in pairwise(own) if words[i].content or words[j].content]
    strays = [i for i in found if not any(terms[i] in keys for keys in read)]
    features = {
        "absent_share": missing / count,
        "absent_words": min(missing, 8) ** 0.5,
        "absent_run": min(len(longest), 6) ** 0.5,
        "absent_names": min(sum(words[i].name for i in absent), 2),
        "stray_share": len(strays) / count,
        "stray_names": min(sum(words[i].name for i in strays), 2),
        "spread_share": sum(terms[i] not in best for i in found) / count,
        "new_phrase_share": sum(phrase not in index for phrase in phrases) / max(1, len(phrases)),
        "negation_differs": _negation_differs(words, alignment.chosen[:2], index),
    }
    if alignment.chosen:
        features |= _edits(words, index.terms[alignment.chosen[0]], settled)
    return Overlap(features, list(dict.fromkeys(terms[i] for i in sorted(absent))), [words[i] for i in longest])


def _negation_differs(words: Sequence[Word], chosen: Sequence[int], index: PassageIndex) -> float:
    """Whether a word is denied on one side and asserted on the other, with no negation there at all."""
    terms = [word.term for word in words]
    claimed = {
        word.term: denied for word, denied in zip(words, negated(terms, _NEGATION_REACH), strict=True) if word.content
    }
    if NEGATION in terms:
        return float(bool(chosen) and not any(NEGATION in index.keys[number] for number in chosen))
    return float(
        any(
            denied and term in claimed
            for number in chosen[:1]
            for term, denied in zip(index.terms[number], negated(index.terms[number], 2), strict=True)
        )
    )


def _edits(words: Sequence[Word], passage: Sequence[str], settled: Collection[int]) -> dict[str, float]:
    """A copied sentence with one word changed is the error that overlap alone cannot see."""
    terms = [word.term for word in words]
    passage = passage[:_MAX_COMPARED_WORDS]
    steps = SequenceMatcher(None, terms, passage, autojunk=False).get_opcodes()
    copied = sum(end - start for kind, start, end, _, _ in steps if kind == "equal")
    changed = names = moved = 0
    for kind, start, end, first, last in steps:
        differing = [words[i] for i in range(start, end) if words[i].content and i not in settled]
        if kind == "replace" and differing and end - start <= 3 and (last - first <= 3 or end == len(terms)):
            changed += 1
            names += any(word.name for word in differing)
        if kind != "equal":
            moved += any(word.name and word.term in passage for word in differing)
    share = copied / max(1, len(terms))
    whole = [kind for kind, *_ in steps if kind != "insert"] == ["equal"]
    return {
        "not_verbatim": float(not whole),
        "copied_share": share,
        "changed_words": min(changed, 2) * share,
        "changed_names": min(names, 1) * share,
        "moved_names": min(moved, 1) * share,
    }
