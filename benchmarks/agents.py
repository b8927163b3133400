"""Replays an agent's recorded runs through the proxy under `default`, and then again with wrong values seeded in.

python -m benchmarks.agents RUNS [--part held-out] [--against RAGTRUTH]

It prints what is flagged, to be read: the runs have no labels.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.agent_cases import Turn, read_turns, seeded
from benchmarks.server import Server
from benchmarks.stand_in import StandIn, completion
from dlos_sdk import Decision, ValidateResponse

_COMPARED_CASES = 100


def replay(server: Server, upstream: StandIn, turn: Turn) -> tuple[ValidateResponse, float]:
    """The decision on the draft. The upstream has no second answer, so a faulty call ends in the fallback."""
    upstream.will(completion(turn.message))
    began = time.perf_counter()
    answer = server.http.post("/v1/chat/completions", json={"messages": turn.history}).raise_for_status()
    seconds = time.perf_counter() - began
    return server.client.get_decision(answer.json()["dlos"]["request_id"]).response, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out", "all"], default="held-out")
    parser.add_argument("--against", type=Path, help="labelled cases, for the latency to compare with")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    times: dict[str, list[float]] = {"text turns": [], "tool calls": [], "labelled cases": []}
    with (
        tempfile.TemporaryDirectory() as folder,
        StandIn() as upstream,
        Server(Path(folder), config=f'[proxy]\nupstream = "{upstream.url}"') as server,
    ):
        for turn in read_turns(options.runs, options.part):
            response, seconds = replay(server, upstream, turn)
            findings = response.findings if response.decision != Decision.DECISION_PASS else []
            for kind, key, placed in (("text turns", "content", True), ("tool calls", "tool_calls", False)):
                if turn.message.get(key):
                    times[kind].append(seconds)
                    counts[kind] += 1
                    counts[f"{kind} flagged"] += any(bool(finding.quote) == placed for finding in findings)
            for finding in findings:
                print(f"{turn.place} {finding.rule_id}: {finding.quote!r}\n    {finding.message}")
            known = {finding.message for finding in findings}
            for wrong in seeded(turn):
                response, _ = replay(server, upstream, wrong)
                flagged = response.decision != Decision.DECISION_PASS
                caught = flagged and any(finding.message not in known for finding in response.findings)
                counts.update(
                    [f"seeded {wrong.seeded}", "seeded"] + [f"seeded {wrong.seeded} caught", "seeded caught"] * caught
                )
        for line in options.against.read_text("utf-8").splitlines()[:_COMPARED_CASES] if options.against else ():
            began = time.perf_counter()
            server.http.post("/v1/validate", json=json.loads(line)["request"]).raise_for_status()
            times["labelled cases"].append(time.perf_counter() - began)
    for name, count in sorted(counts.items()):
        print(f"{name:36} {count:5}")
    for name, seconds_each in times.items():
        if seconds_each:
            slow = statistics.quantiles(seconds_each, n=20)[-1]
            print(
                f"{name}: median {1000 * statistics.median(seconds_each):.0f} ms, 95th percentile {1000 * slow:.0f} ms"
            )


if __name__ == "__main__":
    main()
