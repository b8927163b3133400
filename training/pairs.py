"""Write the NLI pairs that tune the adapter: each claim with the premise that the facts checker would pick."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dlos.text.grammar import Grammar
from dlos_facts.reading import EvidenceReader
from training.cases import Case, Part, read_cases
from training.edits import seeded_edits

ENTAILED, WRONG = ["entailment"], ["neutral", "contradiction"]
CONTRADICTED, COMPATIBLE = ["contradiction"], ["entailment", "neutral"]
# Sound pairs outnumber wrong ones ten to one in some files, and teach less.
SOUND_PER_WRONG = 2.5
# Each round has every wrong pair again, with other sound pairs and other edits.
ROUNDS = 3


class Example(NamedTuple):
    premise: str
    hypothesis: str
    labels: list[str]
    """Any of these is right."""


def claim_examples(case: Case) -> Iterator[Example]:
    reader = EvidenceReader(case.analysis.passages)
    for number, claim in enumerate(case.analysis.claims):
        if claim.implied:
            continue
        premise = reader.premise(reader.read(claim))
        if number in case.suspects:
            absent = sum(word.term not in reader.index for word in claim.words if word.content)
            if case.exact or 2 * absent > sum(word.content for word in claim.words):
                yield Example(premise, claim.text, WRONG)
        else:
            yield Example(premise, claim.text, ENTAILED)


def edited_examples(case: Case, rng: random.Random) -> Iterator[Example]:
    for edit in seeded_edits(case, rng):
        yield Example(edit.premise, edit.wrong, CONTRADICTED if edit.contradicts else WRONG)
        yield Example(edit.premise, edit.sound, ENTAILED)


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
            edited += edited_examples(case, rng)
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
