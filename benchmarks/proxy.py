"""What the proxy adds to the checks' own time in each protocol, and what streaming costs.

python -m benchmarks.proxy FILE [--limit N]
"""

import argparse
import json
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.server import Server
from benchmarks.stand_in import Json, StandIn, Step, chunk, chunks_of, completion, events
from benchmarks.stand_in_protocols import message, response, said, text

_ROUNDS = 5


def milliseconds(call: Callable[[], httpx.Response]) -> float:
    began = time.perf_counter()
    call().raise_for_status()
    return 1000 * (time.perf_counter() - began)


def exchanges(output: str, messages: list[Json]) -> Iterator[tuple[str, Json, Step]]:
    """Each protocol's route, request and answer."""
    yield "chat/completions", {"messages": messages}, completion(output)
    yield "messages", {"messages": messages}, message(text(output))
    yield "responses", {"input": messages}, response(said(output), id=f"resp_{uuid.uuid4().hex}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="labelled cases; those that pass are used")
    parser.add_argument("--limit", type=int, default=100)
    options = parser.parse_args()
    cases = [json.loads(line)["request"] for line in options.file.read_text("utf-8").splitlines()[: options.limit]]
    times, processor = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    with (
        tempfile.TemporaryDirectory() as folder,
        StandIn() as upstream,
        Server(Path(folder), config=f'[proxy]\nupstream = "{upstream.url}"') as server,
        httpx.Client(trust_env=False) as direct,
    ):
        kernel = psutil.Process(server.process.pid)

        def measured(name: str, call: Callable[[], httpx.Response]) -> float:
            before, elapsed = sum(kernel.cpu_times()[:2]), milliseconds(call)
            processor[name].append(1000 * (sum(kernel.cpu_times()[:2]) - before))
            return elapsed

        for case in cases:
            output, messages = case["output"], [{"role": "user", "content": case.get("prompt", "")}]
            own = {"evidence": case.get("evidence", [])}
            validate = partial(server.http.post, "/v1/validate", json=own | {"output": output, "history": messages})
            # This also fills the model's cache, so that the model's noise does not drown the difference.
            if validate().json()["decision"] != "DECISION_PASS":
                continue
            for route, fields, answer in exchanges(output, messages):
                body = fields | {"model": "small", "dlos": own}
                calls = {
                    "validate": validate,
                    "upstream": partial(direct.post, f"{upstream.url}/{route}", json=body),
                    route: partial(server.http.post, f"/v1/{route}", json=body),
                }
                upstream.will(*[answer] * 2 * _ROUNDS)
                rounds = [[measured(name, call) for name, call in calls.items()] for _ in range(_ROUNDS)]
                # Whatever else the machine does only ever adds time.
                checked, answered, proxied = map(min, zip(*rounds, strict=True))
                times["validate"].append(checked)
                times[f"added in {route}"].append(proxied - checked - answered)
            upstream.will(events([*chunks_of(output), chunk({}, "stop")]))
            body = {"model": "small", "messages": messages, "dlos": own, "stream": True}
            times["stream"].append(whole := milliseconds(partial(server.http.post, "/v1/chat/completions", json=body)))
            times["stream, for each sentence"].append(whole / (output.count(". ") + output.count(".\n") + 1))
    print(f"{len(times['stream'])} answers that pass; milliseconds at the median and the 95th percentile")
    for name, values in times.items():
        print(f"{name:28} {statistics.median(values):8.1f} {statistics.quantiles(values, n=20)[-1]:8.1f}")
    print("The kernel's processor time beyond Validate's, on average")
    for route, *_ in exchanges("", []):
        print(f"{route:28} {statistics.mean(processor[route]) - statistics.mean(processor['validate']):8.1f}")


if __name__ == "__main__":
    main()
