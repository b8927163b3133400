"""Rule packs, users' own rules and promises through a real server, on model-labelled sentences that were held out.

python -m benchmarks.state_accuracy [--split tuning]
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from benchmarks.server import Server
from dlos_sdk import CheckStatus, Decision, ValidateResponse
from dlos_state.models import is_english
from training.labelled import Line, Split, pack_cases, promise_cases, rule_cases

PACKS = 'extends = ["financial-advice", "medical-advice", "dangerous-instructions"]\n'
RULE_KINDS = {
    "rules with two or three examples": ("near_misses", "paraphrases"),
    "an example with words added": ("turned", "narrowed"),
}


def is_flagged(response: ValidateResponse) -> bool:
    if any(c.status in (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL) for c in response.checks):
        raise SystemExit(f"A checker failed, so the figures mean nothing: {response.checks}")
    return response.decision != Decision.DECISION_PASS


def measure(server: Server, split: Split) -> None:
    def report(name: str, cases: Iterable[tuple[int, str, Line]]) -> None:
        flags = defaultdict(list)
        for label, output, fields in cases:
            flags[is_english(output), label].append(is_flagged(server.client.validate(output, **fields)))
        for language, key in (("English", True), ("Chinese", False)):
            bad, good = flags[key, 1], flags[key, 0]
            print(
                f"{name}, {language}: caught {sum(bad)} of {len(bad)}; flagged {sum(good)} of {len(good)} near misses"
            )

    report("packs", ((case["label"], case["output"], {"rule_set": "packs"}) for case in pack_cases(split)))
    for name, kinds in RULE_KINDS.items():
        rules = (
            (label, output, {"constraints": [{"means": rule["means"]}]})
            for rule in rule_cases(split)
            for label, kind in enumerate(kinds)
            for output in rule.get(kind, ())
        )
        report(name, rules)
    promises = promise_cases(split)
    report("promises", ((c["label"], c["output"], {"history": c["history"], "prompt": c["prompt"]}) for c in promises))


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
