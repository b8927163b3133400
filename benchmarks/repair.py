"""Measures what Run makes of wrong answers and of their right twins, under `default` and with no LLM.

python -m benchmarks.repair CASES [--held-out] [--limit N]

CASES are labelled as for `dlos eval`, each with a `group` and a `task`. Twins differ only in their output.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict

from benchmarks.server import Server
from dlos.text.values import find_values
from dlos_sdk import Decision, RunRequest, RunResponse
from dlos_sdk.v1.analysis_pb2 import Value
from dlos_sdk.values import Match, compare
from training.cases import Part, part_of

Row = dict[str, Any]


def read_twins(path: Path, *, held_out: bool) -> list[list[Row]]:
    twins: dict[str, list[Row]] = defaultdict(list)
    for row in map(json.loads, path.read_text("utf-8").splitlines()):
        if not held_out or part_of(row["group"]) is Part.HELD_OUT:
            twins[json.dumps(row["request"] | {"output": ""}, sort_keys=True)].append(row)
    return list(twins.values())


def only_in(text: str, other: str) -> list[Value]:
    """The values of `text` that `other` does not have as often."""
    rest, new = find_values(other), []
    for value in find_values(text):
        if same := [each for each in rest if is_same(value, each)]:
            rest.remove(same[0])
        else:
            new.append(value)
    return new


def is_same(one: Value, other: Value) -> bool:
    return compare(one, other) is compare(other, one) is Match.AGREES


def outcomes(row: Row, run: RunResponse, right_twins: list[str]) -> Iterator[str]:
    draft, withheld = row["request"]["output"], run.decision == Decision.DECISION_BLOCK
    put_in = [] if withheld else only_in(run.final_output, draft)
    if row["label"] != "bad":
        yield "right"
        yield from ["right withheld"] * withheld + ["right given a value"] * bool(put_in)
        yield from ["right changed"] * (not withheld and run.final_output != draft)
        return
    # Only what the twin says in the wrong value's place counts, and no other value of it.
    wanted = [value for twin in right_twins for value in only_in(twin, draft)]
    fitting = [any(is_same(value, each) for each in wanted) for value in put_in]
    yield from ["put in"] * len(fitting) + ["put in right"] * sum(fitting)
    if not all(fitting):
        print(f"{row['id']}: {run.final_output!r}\n    its twin: {right_twins}")
    if row.get("task") == "wrong-value":
        yield "wrong-value"
        yield from ["wrong-value withheld"] * withheld + ["wrong-value mended"] * (bool(fitting) and all(fitting))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--held-out", action="store_true", help="only the groups that nothing was fitted on")
    parser.add_argument("--limit", type=int, help="only so many sets of twins")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for rows in read_twins(options.cases, held_out=options.held_out)[: options.limit]:
            right = [row["request"]["output"] for row in rows if row["label"] != "bad"]
            for row in rows:
                run = server.client.run(ParseDict(row["request"], RunRequest()), timeout=300)
                counts.update(outcomes(row, run, right))
    for title, part, whole in (
        ("wrong-value answers delivered with the twin's value", "wrong-value mended", "wrong-value"),
        ("wrong-value answers withheld", "wrong-value withheld", "wrong-value"),
        ("values put into wrong answers that are the twin's", "put in right", "put in"),
        ("right answers withheld", "right withheld", "right"),
        ("right answers delivered changed", "right changed", "right"),
        ("right answers given a new value", "right given a value", "right"),
    ):
        share = f"{counts[part] / counts[whole]:.1%}" if counts[whole] else "-"
        print(f"{title:52} {counts[part]:5} of {counts[whole]:<5} {share:>6}")


if __name__ == "__main__":
    main()
