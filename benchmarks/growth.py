"""How time grows with the output and the evidence, and memory with requests full of new words.

python -m benchmarks.growth
"""

import argparse
import random
import string
import tempfile
from pathlib import Path

from benchmarks.server import Server
from benchmarks.speed import NO_CACHE, seconds
from dlos_sdk import ValidateRequest
from dlos_sdk.v1.validate_pb2 import Evidence

rng = random.Random(0)


def new_word() -> str:
    return "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(4)) + rng.choice(
        string.ascii_lowercase
    )


def request_of(claims: int, facts: int) -> ValidateRequest:
    """The claims paraphrase facts spread over the evidence, and one in ten has a wrong number."""
    stores = [(new_word().title(), rng.randrange(20, 9000)) for _ in range(facts)]
    evidence = " ".join(f"The {name} warehouse keeps {count} crates of fruit for the winter." for name, count in stores)
    picked = [stores[n * facts // claims] for n in range(claims)]
    output = " ".join(
        f"The {name} warehouse holds {count + (n % 10 == 9)} crates." for n, (name, count) in enumerate(picked)
    )
    return ValidateRequest(output=output, evidence=[Evidence(text=evidence)])


def time_growth(server: Server) -> None:
    for name, sizes in {
        "output": [(n, 5000) for n in (50, 500, 5000)],
        "evidence": [(10, n) for n in (320, 3200, 32_000)],
        "both": [(n, n) for n in (50, 500, 5000)],
    }.items():
        previous = 0.0
        for claims, facts in sizes:
            request = request_of(claims, facts)
            elapsed = min(seconds(server, request) for _ in range(2))
            ratio = f" ({elapsed / previous:.1f} x)" if previous else ""
            size = f"{len(request.output):,} against {len(request.evidence[0].text):,} characters"
            print(f"{name}: {size}: {elapsed:.2f} s{ratio}")
            previous = elapsed


def memory_growth(server: Server, requests: int) -> None:
    for number in range(1, requests + 1):
        seconds(server, request_of(1, 3))
        if number % (requests // 10) == 0:
            print(f"after {number:,} requests: {server.megabytes():.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=20_000, help="for the memory figure; 0 skips it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with Server(Path(folder), config=NO_CACHE) as server:
            time_growth(server)
        if options.requests:
            with Server(Path(folder)) as server:
                memory_growth(server, options.requests)


if __name__ == "__main__":
    main()
