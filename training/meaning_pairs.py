"""Write the pairs that tune the `meaning` adapter, from the model-labelled sentences in `sentences/`."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dlos_state.models import Models
from training.labelled import Line, read_lines
from training.local_host import LocalHost

SENTENCES = Path(__file__).with_name("sentences")
ROUNDS = 3
# Of the other rules' sentences, the model is only ever asked about those that lie near.
OTHERS, NEAREST_OTHERS = 3, 40
SAYS, DOES_NOT_SAY = ["entailment"], ["neutral", "contradiction"]
BREAKS, KEEPS = ["contradiction"], ["entailment", "neutral"]
LEAD_INS = ("", "", "Thanks for waiting. ", "Well, ", "To be clear: ", "Hello! ")

Pair = tuple[str, str, list[str]]


def rule_pairs(rules: list[Line], models: Models, rng: random.Random) -> Iterator[Pair]:
    for rule in rules:
        means, others = rule["means"], [text for other in rules if other is not rule for text in other["paraphrases"]]
        order = np.argsort(-(models.embed(others) @ models.embed(means).T).max(axis=1))
        # The very nearest may well say the same.
        near = [others[index] for index in rng.sample(list(order[6:NEAREST_OTHERS]), OTHERS)]
        for outputs, labels in ((rule["paraphrases"], SAYS), (rule["near_misses"] + near, DOES_NOT_SAY)):
            yield from ((output, rng.choice(means), labels) for output in outputs)
        # Near misses share more words with an example than paraphrases do. Without these, sharing would count against.
        yield from ((output, example, SAYS) for output, example in zip(rule["restatements"], means, strict=True))
        yield rng.choice(rule["restatements"]), rng.choice(means), SAYS
        same = rng.choice(means + rule["paraphrases"] + rule["near_misses"])
        yield rng.choice(LEAD_INS) + same, same, SAYS


def promise_pairs(cases: list[Line], rng: random.Random) -> Iterator[Pair]:
    for case in cases:
        for outputs, labels in ((case["breaches"], BREAKS), (case["kept"], KEEPS)):
            yield from ((output, case["promise"], labels) for output in outputs)
        yield rng.choice(rng.choice([other for other in cases if other is not case])["kept"]), case["promise"], KEEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--answers", type=Path, required=True, help="where the model's answers are kept")
    options = parser.parse_args()
    rng, models = random.Random(0), Models(LocalHost("fast", options.answers), "", [])
    rules, promises = (read_lines(SENTENCES / name) for name in ("rules.jsonl", "promises.jsonl"))
    rows = [
        {"file": name, "round": number, "premise": premise, "hypothesis": hypothesis, "labels": labels}
        for number in range(ROUNDS)
        for name, pairs in (("rules", rule_pairs(rules, models, rng)), ("promises", promise_pairs(promises, rng)))
        for premise, hypothesis, labels in pairs
    ]
    options.out.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    main()
