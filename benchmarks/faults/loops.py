"""Load in a closed loop, where callers wait for their answers, and in an open one, where they come regardless."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.faults.wires import GOOD, Wire
from dlos_sdk import ValidateRequest

_MOST_CALLS = 200_000
_PATIENT_SECONDS = 60


class Outcome(NamedTuple):
    kind: str
    began: float
    """In seconds from the start of the load."""
    ended: float


async def closed_loop(wire: Wire, make: Callable[[], ValidateRequest], callers: int, seconds: float) -> list[Outcome]:
    """Each caller makes at least one call."""
    start = time.monotonic()
    outcomes: list[Outcome] = []

    async def call_on() -> None:
        for _ in range(_MOST_CALLS // callers):
            request, began = make(), time.monotonic() - start
            kind = await wire.send(request, _PATIENT_SECONDS)
            outcomes.append(Outcome(kind, began, time.monotonic() - start))
            if time.monotonic() - start >= seconds:
                return

    await asyncio.gather(*(call_on() for _ in range(callers)))
    return outcomes


async def open_loop(
    wire: Wire, make: Callable[[], ValidateRequest], rate: float, seconds: float, deadline: float
) -> list[Outcome]:
    """Poisson arrivals. A call's time counts from when it was due, so a sender that lags hides nothing."""
    count = round(rate * seconds)
    if count > _MOST_CALLS:
        raise RuntimeError(f"that would be {count:,} calls, and the limit is {_MOST_CALLS:,}; give fewer --seconds")
    arrivals = random.Random(0)
    plan = [(due, make()) for due in sorted(arrivals.uniform(0, seconds) for _ in range(count))]
    start = time.monotonic()

    async def call(due: float, request: ValidateRequest) -> Outcome:
        return Outcome(await wire.send(request, deadline), due, time.monotonic() - start)

    calls = []
    for due, request in plan:
        await asyncio.sleep(start + due - time.monotonic())
        calls.append(asyncio.create_task(call(due, request)))
    return await asyncio.gather(*calls)


def throughput(outcomes: Sequence[Outcome]) -> float:
    """Good answers a second, up to the last answer of a closed loop."""
    return sum(outcome.kind == GOOD for outcome in outcomes) / max(outcome.ended for outcome in outcomes)


def latency(outcomes: Sequence[Outcome], kind: str = GOOD) -> str:
    times = [1000 * (outcome.ended - outcome.began) for outcome in outcomes if outcome.kind == kind]
    return "median {:.0f} ms, p95 {:.0f} ms".format(*np.percentile(times, [50, 95])) if times else "none"
