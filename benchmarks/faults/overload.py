"""Three times the load that a server can answer."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from statistics import fmean
from typing import Literal

import grpc
import numpy as np

from benchmarks.faults.loops import Outcome, closed_loop, latency, open_loop, throughput
from benchmarks.faults.requests import Requests
from benchmarks.faults.site import Site
from benchmarks.faults.targets import Target, tally
from benchmarks.faults.wires import FAILED_CHECK, GOOD, GrpcWire, HttpWire, Wire
from benchmarks.server import Server
from dlos_sdk import ValidateRequest

Size = Literal["short", "rag"]

_DEADLINES = {"short": 2, "rag": 5}
_CONCURRENCIES, _ROUNDS = (1, 4, 16), 4
_EXCESS, _LEAST_GOODPUT, _LEAST_SHED, _MOST_GROWTH = 3, 0.8, 0.9, 0.05
_SHED, _LATE = grpc.StatusCode.RESOURCE_EXHAUSTED.name, grpc.StatusCode.DEADLINE_EXCEEDED.name


def overload(size: Size, seconds: float) -> list[Target]:
    with Site("sqlite") as site:
        return asyncio.run(_overload(site.server(), getattr(Requests(size), size), _DEADLINES[size], seconds))


async def _overload(server: Server, make: Callable[[], ValidateRequest], deadline: int, seconds: float) -> list[Target]:
    async with aclosing(GrpcWire(server)) as over_grpc, aclosing(HttpWire(server)) as over_http:
        await closed_loop(over_grpc, make, 2, 1)
        rates = {count: throughput(await closed_loop(over_grpc, make, count, seconds)) for count in _CONCURRENCIES}
        peak = max(rates.values())
        if not peak:
            raise RuntimeError("the server gives no good answer even without overload")
        each = ", ".join(f"{rate:.1f} with {count}" for count, rate in rates.items())
        best = partial(closed_loop, over_grpc, make, max(rates, key=rates.__getitem__), seconds)
        targets = [Target("peak over gRPC", f"{peak:.1f} answers a second ({each} at once)")]
        for name, wire in (("gRPC", over_grpc), ("HTTP", over_http)):
            flooded = await _flood(server, wire, make, best, deadline, seconds)
            targets += [target._replace(name=f"{name}: {target.name}") for target in flooded]
    return targets


async def _flood(
    server: Server,
    wire: Wire,
    make: Callable[[], ValidateRequest],
    at_peak: Callable[[], Awaitable[list[Outcome]]],
    deadline: int,
    seconds: float,
) -> list[Target]:
    """A shared machine's speed drifts by a third within a minute, so the peak is measured around each flood."""
    peaks, goodputs, memory = [throughput(await at_peak())], [], [server.megabytes()]
    outcomes: list[Outcome] = []
    # Goodput counts neither while the queue fills, nor while it empties.
    end = deadline + seconds
    for _ in range(_ROUNDS):
        load = asyncio.create_task(open_loop(wire, make, _EXCESS * peaks[-1], end, deadline))
        while not (await asyncio.wait([load], timeout=1))[0]:
            memory.append(server.megabytes())
        outcomes += load.result()
        goodputs.append(sum(each.kind == GOOD and deadline <= each.ended < end for each in load.result()) / seconds)
        afterwards = await wire.send(make(), deadline)
        peaks.append(throughput(await at_peak()))

    goodput, peak = fmean(goodputs), fmean(peaks)
    kinds = [each.kind for each in outcomes]
    shed, others = kinds.count(_SHED), len(kinds) - kinds.count(GOOD)
    marks = [float(part.max()) for part in np.array_split(memory[1:], 4) if part.size]
    growth = max(marks[len(marks) // 2 :]) / max(marks[: max(1, len(marks) // 2)]) - 1
    return [
        Target(
            f"goodput within {deadline} s is at least {_LEAST_GOODPUT:.0%} of the peak",
            f"{goodput / peak:.0%} ({goodput:.1f} of {peak:.1f} a second; {latency(outcomes)})",
            goodput >= _LEAST_GOODPUT * peak,
        ),
        Target(
            f"at least {_LEAST_SHED:.0%} of the other calls are refused with {_SHED}",
            f"{shed / max(1, others):.0%}, which is {shed / len(kinds):.0%} of all ({latency(outcomes, _SHED)})"
            + tally(kinds),
            shed >= _LEAST_SHED * others > 0 and set(kinds) <= {GOOD, FAILED_CHECK, _SHED, _LATE},
        ),
        Target(
            f"memory grows by at most {_MOST_GROWTH:.0%} in the second half",
            f"{growth:.1%} ({memory[0]:.0f} MB before, then {', '.join(f'{mark:.0f}' for mark in marks)})",
            growth <= _MOST_GROWTH,
        ),
        Target("the next call after it is good", afterwards, afterwards == GOOD),
    ]
