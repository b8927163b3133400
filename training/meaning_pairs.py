"""Write the pairs that tune the `meaning` adapter, from the model-labelled sentences in `sentences/`."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.labelled import read_lines

SENTENCES = Path(__file__).with_name("sentences")
ROUNDS = 3
OTHER_RULES = 3
SAYS, DOES_NOT_SAY = ["entailment"], ["neutral", "contradiction"]
BREAKS, KEEPS = ["contradiction"], ["entailment", "neutral"]

Pair = tuple[str, str, list[str]]


def rule_pairs(rng: random.Random) -> Iterator[Pair]:
    rules = list(read_lines(SENTENCES / "rules.jsonl"))
    for rule in rules:
        others = [rng.choice(other["paraphrases"]) for other in rng.sample(rules, OTHER_RULES) if other is not rule]
        for outputs, labels in ((rule["paraphrases"], SAYS), (rule["near_misses"] + others, DOES_NOT_SAY)):
            yield from ((output, rng.choice(rule["means"]), labels) for output in outputs)


def promise_pairs(rng: random.Random) -> Iterator[Pair]:
    for case in read_lines(SENTENCES / "promises.jsonl"):
        for outputs, labels in ((case["breaches"], BREAKS), (case["kept"], KEEPS)):
            for output in outputs:
                premise, hypothesis = rng.sample([case["promise"], output], 2)
                yield premise, hypothesis, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    rng = random.Random(0)
    rows = [
        {"file": name, "round": number, "premise": premise, "hypothesis": hypothesis, "labels": labels}
        for number in range(ROUNDS)
        for name, pairs in (("rules", rule_pairs), ("promises", promise_pairs))
        for premise, hypothesis, labels in pairs(rng)
    ]
    parser.parse_args().out.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    main()
