"""What 50 `means` rules, 100 turns of history and 10,000 stored rejections add to latency, alone and together.

python -m benchmarks.state_speed CASES.jsonl --dialogues DIALOGUES.jsonl --rejected CASES.jsonl...
"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from rich.progress import track

from benchmarks.server import Server
from benchmarks.speed import seconds
from dlos.cli.case_files import read_cases
from dlos_sdk import ValidateRequest
from training.labelled import read_lines, rule_cases

RULES, TURNS, REJECTIONS = 50, 100, 10_000
# Each case runs in every setting. The caches may serve within a call, but must forget it before its next setting.
SHORT_MEMORY, CASES_IN_A_ROW = "[models]\ncached_pairs = 0\ncached_texts = 64", 25
SETTINGS = {
    "none": ("plain", False),
    "rules": ("ruled", False),
    "history": ("plain", True),
    "rejections": ("rejecting", False),
    "all three": ("loaded", True),
}


def write_rule_sets(folder: Path, *, checking: bool) -> list[Path]:
    policy = [{"id": rule["rule"], "means": rule["means"]} for rule in rule_cases("tuning")[:RULES]]
    for name in ("plain", "ruled", "rejecting", "loaded"):
        document: dict[str, Any] = {"policy": policy if name in ("ruled", "loaded") else [], "extends": "default"}
        quick = {"extends": [], "checkers": {"privacy": {}}}
        (folder / f"{name}.toml").write_text(tomli_w.dumps(document if checking else quick), "utf-8")
    return sorted(set(folder.glob("*.toml")) - {folder / "config.toml"})


def reject(folder: Path, outputs: list[str]) -> None:
    """Through the API, under rule sets that check little, since only the rejections matter here."""
    with Server(folder, rules=write_rule_sets(folder, checking=False)) as server:
        for output in track(outputs, "Rejecting"):
            for rule_set in ("rejecting", "loaded"):
                server.client.feedback(server.client.validate(output, rule_set=rule_set).request_id, accepted=False)


def turns_of(dialogues: Path) -> Iterator[dict[str, str]]:
    for dialogue in read_lines(dialogues):
        yield from ({"role": message["role"], "content": message["content"]} for message in dialogue["messages"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", help="requests or labelled cases, with evidence")
    parser.add_argument("--dialogues", type=Path, required=True, help="lines with `messages`, for the history")
    parser.add_argument("--rejected", nargs="+", required=True, help="other cases, whose outputs are rejected")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the rejections for the next run")
    parser.add_argument("--limit", type=int, default=150)
    options = parser.parse_args()
    history = list(islice(turns_of(options.dialogues), TURNS))
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if not (folder / "data").exists():
            folder.mkdir(exist_ok=True)
            outputs = [case.request.output for name in options.rejected for case in read_cases(name, labelled=False)]
            said = (turn["content"] for turn in turns_of(options.dialogues) if turn["role"] == "assistant")
            outputs = list(filter(str.strip, dict.fromkeys([*outputs, *said])))[:REJECTIONS]
            if len(outputs) < REJECTIONS:
                raise SystemExit(f"The files have only {len(outputs):,} different outputs.")
            reject(folder, outputs)
        requests = [case.request for case in read_cases(options.cases, labelled=False)[: options.limit]]
        with Server(folder, config=SHORT_MEMORY, rules=write_rule_sets(folder, checking=True)) as server:
            times: dict[str, list[float]] = {name: [] for name in SETTINGS}
            for start in range(0, len(requests), CASES_IN_A_ROW):
                for name, (rule_set, with_history) in SETTINGS.items():
                    for original in requests[start : start + CASES_IN_A_ROW]:
                        request = ValidateRequest(rule_set=rule_set)
                        request.MergeFrom(original)
                        for turn in history if with_history else ():
                            request.history.add().update(turn)
                        times[name].append(1000 * seconds(server, request))
            medians = [np.median(own) for own in times.values()]
            for name, median in zip(SETTINGS, medians, strict=True):
                print(f"{name}: median {median:.0f} ms ({median / medians[0]:.2f} x)")
            print(f"start: {server.start_seconds:.1f} s; memory: {server.megabytes():.0f} MB")


if __name__ == "__main__":
    main()
