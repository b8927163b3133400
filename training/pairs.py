"""Write the NLI pairs that tune the adapter: each claim with the premise that the facts checker would pick."""

import argparse
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dlos.text.grammar import Grammar
from dlos_facts.alignment import align, premise_of
from dlos_facts.index import PassageIndex
from dlos_sdk.v1.analysis_pb2 import Claim
from training.cases import Case, Part, read_cases

ENTAILED, WRONG = ["entailment"], ["neutral", "contradiction"]
CONTRADICTED, COMPATIBLE = ["contradiction"], ["entailment", "neutral"]
# Sound pairs outnumber wrong ones ten to one in some files, and teach less.
SOUND_PER_WRONG = 2.5
CORRUPTED_SHARE = 0.25
# Each round has every wrong pair again, with other sound pairs and other edits.
ROUNDS = 3
_AUXILIARY = re.compile(r"\b(is|are|was|were|will|can|should|has been|have been|does|did)( not)?\b(?!n['’]t)")
_NUMBER = re.compile(r"\b\d[\d,.]*\b")


class Example(NamedTuple):
    premise: str
    hypothesis: str
    labels: list[str]
    """Any of these is right."""


def claim_examples(case: Case) -> Iterator[Example]:
    index = PassageIndex(case.analysis.passages)
    for number, claim in enumerate(case.analysis.claims):
        premise = premise_of(index, align(claim, index).read)
        if number in case.suspects:
            absent = sum(word.term not in index for word in claim.words if word.content)
            if case.exact or 2 * absent > sum(word.content for word in claim.words):
                yield Example(premise, claim.text, WRONG)
        else:
            yield Example(premise, claim.text, ENTAILED)


def corrupted(claim: Claim, premise: str, rng: random.Random) -> Example | None:
    """A sound claim made wrong by one small edit that its premise exposes."""
    text, edits = claim.text, []
    if (verb := _AUXILIARY.search(text)) and " not " not in text[verb.end() :]:
        first, _, rest = verb[1].partition(" ")
        edits.append((verb.span(), verb[1] if verb[2] else f"{first} not {rest}".strip(), CONTRADICTED))
    stated = _NUMBER.findall(premise)
    for number in _NUMBER.finditer(text):
        if number[0] in stated and (others := [other for other in stated if other not in text]):
            edits += [(number.span(), rng.choice(others), CONTRADICTED)] * 2
    names = [word for word in claim.words if word.name and text[word.start : word.end] in premise]
    others = [name for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*", premise) if name not in text]
    for name in re.finditer(r"[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*", text):
        if any(word.start == name.start() for word in names) and others:
            edits.append((name.span(), rng.choice(others), WRONG))
    if not edits:
        return None
    (start, end), replacement, labels = rng.choice(edits)
    return Example(premise, text[:start] + replacement + text[end:], labels)


def corrupted_examples(case: Case, rng: random.Random) -> Iterator[Example]:
    index = PassageIndex(case.analysis.passages)
    for claim in case.analysis.claims:
        content = [word.term for word in claim.words if word.content]
        # Only where the evidence plainly says the claim, so that the edit plainly breaks it.
        if sum(term in index for term in content) >= 0.8 * len(content) and rng.random() < CORRUPTED_SHARE:
            premise = premise_of(index, align(claim, index).read)
            if wrong := corrupted(claim, premise, rng):
                yield wrong
                yield Example(premise, claim.text, ENTAILED)


def sentence_pair(case: Case, rng: random.Random) -> Iterator[Example]:
    sentences = [sentence.text for sentence in case.analysis.sentences]
    if len(sentences) == 2:
        rng.shuffle(sentences)
        yield Example(sentences[0], sentences[1], CONTRADICTED if case.bad else COMPATIBLE)


def file_examples(cases: list[Case], rng: random.Random) -> list[Example]:
    labelled: list[Example] = []
    edited: list[Example] = []
    for case in cases:
        labelled += claim_examples(case) if case.request.evidence else sentence_pair(case, rng)
        if case.request.evidence and not case.bad:
            edited += corrupted_examples(case, rng)
    labelled, edited = (list({e[:2]: e for e in examples if e.premise}.values()) for examples in (labelled, edited))
    wrong = [example for example in labelled if example.labels in (WRONG, CONTRADICTED)]
    sound = [example for example in labelled if example.labels in (ENTAILED, COMPATIBLE)]
    return wrong + rng.sample(sound, min(len(sound), round(SOUND_PER_WRONG * len(wrong)))) + edited


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled cases")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    grammar = Grammar()
    with options.out.open("w", encoding="utf-8") as out:
        for path in options.files:
            cases = read_cases(path, grammar, {Part.TUNE})
            for number in range(ROUNDS):
                examples = file_examples(cases, random.Random(number))
                out.writelines(json.dumps(e._asdict() | {"file": path.stem, "round": number}) + "\n" for e in examples)
            print(f"{path.stem}: {len(examples)} pairs a round")


if __name__ == "__main__":
    main()
