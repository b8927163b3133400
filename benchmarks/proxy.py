"""What the proxy adds to the checks' own time, and what streaming costs.

python -m benchmarks.proxy FILE [--limit N]
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx

from benchmarks.server import Server
from benchmarks.stand_in import StandIn, chunk, chunks_of, completion, events


def milliseconds(call: Callable[[], httpx.Response]) -> float:
    began = time.perf_counter()
    call().raise_for_status()
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="labelled cases; those that pass are used")
    parser.add_argument("--limit", type=int, default=100)
    options = parser.parse_args()
    cases = [json.loads(line)["request"] for line in options.file.read_text("utf-8").splitlines()[: options.limit]]
    times: dict[str, list[float]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        StandIn() as upstream,
        Server(Path(folder), config=f'[proxy]\nupstream = "{upstream.url}"') as server,
        httpx.Client(trust_env=False) as direct,
    ):
        for case in cases:
            text, messages = case["output"], [{"role": "user", "content": case.get("prompt", "")}]
            own = {"evidence": case.get("evidence", [])}
            validate = partial(server.http.post, "/v1/validate", json=own | {"output": text, "history": messages})
            # This also fills the model's cache, so that the model's noise does not drown the difference.
            if validate().json()["decision"] != "DECISION_PASS":
                continue
            body = {"model": "small", "messages": messages, "dlos": own}
            calls = {
                "validate": validate,
                "upstream": partial(direct.post, f"{upstream.url}/chat/completions", json=body),
                "proxy": partial(server.http.post, "/v1/chat/completions", json=body),
            }
            upstream.will(*[completion(text)] * 6)
            rounds = [{name: milliseconds(call) for name, call in calls.items()} for _ in range(3)]
            each = {name: statistics.median(one[name] for one in rounds) for name in calls}
            each["added"] = each["proxy"] - each["validate"] - each["upstream"]
            upstream.will(events([*chunks_of(text), chunk({}, "stop")]))
            each["stream"] = milliseconds(
                partial(server.http.post, "/v1/chat/completions", json=body | {"stream": True})
            )
            each["stream, for each sentence"] = each["stream"] / max(1, text.count(". ") + text.count(".\n") + 1)
            for name, value in each.items():
                times.setdefault(name, []).append(value)
    print(f"{len(times['proxy'])} answers that pass; milliseconds at the median and the 95th percentile")
    for name, values in times.items():
        print(f"{name:26} {statistics.median(values):8.1f} {statistics.quantiles(values, n=20)[-1]:8.1f}")
    proxy, validated, answered = (statistics.median(times[name]) for name in ("proxy", "validate", "upstream"))
    print(f"proxy / (validate + upstream): {proxy / (validated + answered):.2f}")


if __name__ == "__main__":
    main()
