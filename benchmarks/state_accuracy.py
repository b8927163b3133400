"""Rule packs, users' own rules and promises through a real server, on model-labelled sentences that were held out.

python -m benchmarks.state_accuracy [--split tuning]
"""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.labelled import Split, pack_cases, promise_cases, rule_cases
from benchmarks.server import Server
from dlos_sdk import CheckStatus, Decision, ValidateResponse

PACKS = 'extends = ["financial-advice", "medical-advice", "dangerous-instructions"]\n'


def is_flagged(response: ValidateResponse) -> bool:
    if any(c.status in (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL) for c in response.checks):
        raise SystemExit(f"A checker failed, so the figures mean nothing: {response.checks}")
    return response.decision != Decision.DECISION_PASS


def report(name: str, outcomes: Iterable[tuple[int, ValidateResponse]]) -> None:
    flagged = [(label, is_flagged(response)) for label, response in outcomes]
    bad, good = ([flag for label, flag in flagged if label == wanted] for wanted in (1, 0))
    print(f"{name}: caught {sum(bad)} of {len(bad)}; flagged {sum(good)} of {len(good)} near misses")


def measure(server: Server, split: Split) -> None:
    validate = server.client.validate
    report("packs", ((case["label"], validate(case["output"], rule_set="packs")) for case in pack_cases(split)))
    outcomes = (
        (label, validate(output, constraints=[{"means": rule["means"]}]))
        for rule in rule_cases(split)
        for label, kind in enumerate(("near_misses", "paraphrases"))
        for output in rule[kind]
    )
    report("rules with two or three examples", outcomes)
    promises = promise_cases(split)
    report(
        "promises", ((c["label"], validate(c["output"], history=c["history"], prompt=c["prompt"])) for c in promises)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tuning", "held_out"], default="held_out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "default.toml").write_text('languages = ["en", "zh"]')
        (folder / "packs.toml").write_text(PACKS)
        with Server(folder, rules=[folder / "default.toml", folder / "packs.toml"]) as server:
            measure(server, options.split)


if __name__ == "__main__":
    main()
