"""What a plugin costs: one that does nothing, and one that is killed every second under load."""

import argparse
import contextlib
import itertools
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import psutil

from benchmarks.server import Server, install_plugins
from dlos.cli.case_files import read_cases
from dlos_sdk import CallError, CheckStatus, Decision, ValidateRequest
from dlos_sdk.v1.validate_pb2 import Evidence

_RULE_SETS = {
    "without": "extends = 'default'",
    "closed": "[checkers.first_idle]\non_failure = 'block'",
    "open": "[checkers.first_idle]\non_failure = 'pass'",
}
_SHORT = ValidateRequest(output="It is 3 km away.", evidence=[Evidence(text="It is 3,000 metres away.")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="requests or labelled cases")
    parser.add_argument("--limit", type=int, default=60)
    parser.add_argument("--seconds", type=int, default=60, help="of killing")
    options = parser.parse_args()
    requests = [case.request for case in read_cases(options.file, labelled=False)[: options.limit]]
    with tempfile.TemporaryDirectory() as scratch:
        env = install_plugins(Path(scratch, "site"), Path(__file__).with_name("idle_plugins.py"), ["first_idle"])
        rules = [Path(scratch, f"{name}.toml") for name in _RULE_SETS]
        for path in rules:
            path.write_text(_RULE_SETS[path.stem])
        with Server(Path(scratch), rules=rules, env=env) as server:
            print(json.dumps({"one sentence": _added(server, [_SHORT], 1000)}))
            print(json.dumps({"the file": _added(server, requests, 10)}))
            print(json.dumps({"killed every second": _under_fire(server, options.seconds)}))


def _added(server: Server, requests: Sequence[ValidateRequest], rounds: int) -> dict[str, float]:
    """The model's cache is warm, so that its noise does not hide the plugin."""
    times: dict[str, list[float]] = {"without": [], "closed": []}
    shuffler = random.Random(0)
    for request in requests:
        server.client.validate(request)
        for name in shuffler.sample([*times] * rounds, 2 * rounds):
            began = time.perf_counter()
            server.client.validate(request, rule_set=name)
            times[name].append(1000 * (time.perf_counter() - began))
    without, added = median(times["without"]), median(times["closed"]) - median(times["without"])
    return {"median ms": round(without, 2), "added ms": round(added, 2), "ratio": round(1 + added / without, 3)}


def _under_fire(server: Server, seconds: int) -> Counter[str]:
    end = time.monotonic() + seconds

    def load(_: int) -> Counter[str]:
        names = itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(_RULE_SETS))
        return Counter(_outcome(server, name) for name in names)

    kills = 0
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(load, range(8))
        while time.monotonic() < end:
            time.sleep(1)
            for process in server.started_with("first_idle"):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
                    kills += 1
    return sum(counts, Counter(kills=kills))


def _outcome(server: Server, name: str) -> str:
    try:
        answer = server.client.validate(_SHORT, rule_set=name)
    except CallError as error:
        return f"NO ANSWER: {error.code.name}"
    failed = any(check.status == CheckStatus.CHECK_STATUS_ERROR for check in answer.checks)
    expected = Decision.DECISION_BLOCK if failed and name == "closed" else Decision.DECISION_PASS
    if answer.decision != expected or (failed and name == "without"):
        return "AGAINST THE POLICY"
    return f"{name}: {'failed, by the policy' if failed else 'checked'}"


if __name__ == "__main__":
    main()
