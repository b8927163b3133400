"""Latency beside the yardstick, start-up time, memory, and the kernel's own cost, all in one run.

python -m benchmarks.speed CASES.jsonl
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np

from benchmarks.server import Server, install_plugins
from benchmarks.yardstick import Yardstick
from dlos.cli.case_files import read_cases
from dlos_sdk import CheckStatus, ValidateRequest
from dlos_sdk.v1.validate_pb2 import Evidence

NO_CACHE = "[models]\ncached_pairs = 0"
SHORT = ValidateRequest(
    output="Returns are accepted for 30 days.", evidence=[Evidence(text="You may return items for 30 days.")]
)


def seconds(server: Server, request: ValidateRequest) -> float:
    began = time.perf_counter()
    response = server.client.validate(request)
    elapsed = time.perf_counter() - began
    if any(
        check.status in (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL) for check in response.checks
    ):
        raise SystemExit(f"A checker failed, so the times mean nothing: {response.checks}")
    return elapsed


def against_yardstick(folder: Path, requests: list[ValidateRequest], profile: str) -> None:
    (folder / "default.toml").write_text(f'profile = "{profile}"')
    yardstick = Yardstick(joblib.cpu_count())
    # The first start may build the model's graph.
    with Server(folder, rules=[folder / "default.toml"]):
        pass
    with Server(folder, config=NO_CACHE, rules=[folder / "default.toml"]) as server:
        # Taking turns, so that whatever else the machine does slows both alike.
        times = np.array([(seconds(server, request), yardstick.seconds(request)) for request in requests]) * 1000
        (ours, theirs), (slow, _) = np.percentile(times, [50, 95], axis=0)
        print(f"{profile}: median {ours:.0f} ms, p95 {slow:.0f} ms ({slow / ours:.1f} x the median)")
        print(f"yardstick: median {theirs:.0f} ms ({theirs / ours:.1f} x ours)")
        print(f"warm start: {server.start_seconds:.1f} s")
        print(f"memory of {len(server.processes())} processes: {server.megabytes():.0f} MB")


def kernel_alone(folder: Path, requests: list[ValidateRequest]) -> None:
    env = install_plugins(
        folder / "plugins", Path(__file__).with_name("idle_plugins.py"), ["first_idle", "second_idle"]
    )
    (folder / "default.toml").write_text("extends = []\n[checkers.first_idle]\n[checkers.second_idle]")
    with Server(folder, rules=[folder / "default.toml"], env=env) as server:
        short, cases = (
            1000 * statistics.median(seconds(server, r) for r in batch) for batch in ([SHORT] * 500, requests)
        )
    print(f"kernel with two idle checkers: {short:.1f} ms for one sentence, {cases:.1f} ms for these cases")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", help="requests or labelled cases, with evidence")
    parser.add_argument("--limit", type=int, default=300)
    parser.add_argument("--profile", choices=["fast", "accurate"], default="fast")
    options = parser.parse_args()
    requests = [case.request for case in read_cases(options.cases, labelled=False)[: options.limit]]
    with tempfile.TemporaryDirectory() as folder:
        against_yardstick(Path(folder), requests, options.profile)
        kernel_alone(Path(folder), requests)


if __name__ == "__main__":
    main()
