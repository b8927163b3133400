"""Throughput, latency, memory, storage and where the CPU time goes, by cores, engine and size of request. For Linux.

python -m benchmarks.sizing [--cores 1 2] [--seconds N]

With DLOS_WORKERS=1 it shows how many cores a kernel with workers can fill.
The cores are the kernel's and its plugins'. The callers and PostgreSQL may use any.
"""

import argparse
import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import aclosing
from pathlib import Path

from benchmarks.faults.loops import closed_loop, latency, throughput
from benchmarks.faults.requests import Requests
from benchmarks.faults.site import ENGINES, Engine, Site
from benchmarks.faults.wires import GOOD, GrpcWire
from benchmarks.server import Server
from dlos_sdk import ValidateRequest

LOOP, PYTHON, INFERENCE, GRPC = "event loop", "other Python threads", "inference", "gRPC's threads"
WORKERS, _PLUGIN = "workers", "plugin "
_CALLERS_PER_CORE = 4
_NAMES = "threads.txt"


def cpu_seconds(server: Server, names_file: Path) -> dict[str, float]:
    """So far, by part of the server."""
    kernel, *plugins = server.processes()
    names = dict(line.split(" ", 1) for line in names_file.read_text().splitlines())
    spent: dict[str, float] = defaultdict(float, dict.fromkeys((LOOP, PYTHON, INFERENCE, GRPC), 0.0))
    for thread in kernel.threads():
        if thread.id == kernel.pid:
            part = LOOP
        elif name := names.get(str(thread.id)):
            part = INFERENCE if name.startswith("inference") else PYTHON
        else:
            # Of the native threads, gRPC names its own, and ONNX Runtime does not.
            part = INFERENCE if _system_name(kernel.pid, thread.id) == kernel.name() else GRPC
        spent[part] += thread.user_time + thread.system_time
    for plugin in sorted(plugins, key=lambda plugin: plugin.cmdline()):
        name = WORKERS if "dlos.features.workers" in plugin.cmdline() else _PLUGIN + plugin.cmdline()[-1]
        spent[name] += sum(plugin.cpu_times()[:2])
    return dict(spent)


def fillable_cores(spent: Mapping[str, float]) -> tuple[float, float]:
    """Until the kernel's Python threads take one whole core, and until the busiest plugin's process does.

    The first errs on the low side, since those threads spend some of their time outside the interpreter's lock.
    """
    total = sum(spent.values())
    busiest = max(seconds for part, seconds in spent.items() if part.startswith(_PLUGIN))
    return total / (spent[LOOP] + spent[PYTHON]), total / busiest


async def measure(site: Site, server: Server, make: Callable[[], ValidateRequest], callers: int, seconds: float) -> str:
    async with aclosing(GrpcWire(server)) as wire:
        await closed_loop(wire, make, 2, 1)
        stored = site.stored_bytes()
        alone = await closed_loop(wire, make, 1, seconds)
        before = cpu_seconds(server, site.folder / _NAMES)
        busy = await closed_loop(wire, make, callers, seconds)
        spent = {part: total - before[part] for part, total in cpu_seconds(server, site.folder / _NAMES).items()}
    if failures := {outcome.kind for outcome in alone + busy} - {GOOD}:
        raise SystemExit(f"Calls failed, so the figures mean nothing: {failures}")
    each = ", ".join(f"{part} {1000 * total / len(busy):.1f}" for part, total in spent.items())
    by_kernel, by_plugin = fillable_cores(spent)
    return (
        f"  {throughput(busy):.1f} requests a second with {callers} callers: {latency(busy)}\n"
        f"  one caller: {latency(alone)}\n"
        f"  memory: {server.megabytes():.0f} MB\n"
        f"  database: {(site.stored_bytes() - stored) / len(alone + busy):,.0f} bytes a decision\n"
        f"  CPU ms a request: {1000 * sum(spent.values()) / len(busy):.1f} ({each})\n"
        f"  cores that one kernel can fill: {by_kernel:.1f}; with one process a plugin, at most {by_plugin:.1f}"
    )


def report(cores: list[int], engine: Engine, seconds: float) -> None:
    with Site(engine) as site:
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
        naming = [sys.executable, "-P", str(Path(__file__).with_name("thread_names.py")), str(site.folder / _NAMES)]
        server, requests = site.server([*pinned, *naming]), Requests("sizing")
        callers = min(32, _CALLERS_PER_CORE * len(cores))
        for size, make in (("short", requests.short), ("RAG-sized", requests.rag)):
            print(f"cores {len(cores)}, {engine}, {size}", flush=True)
            print(asyncio.run(measure(site, server, make, callers, seconds)), end="\n\n", flush=True)


def _system_name(process: int, thread: int) -> str:
    try:
        return Path(f"/proc/{process}/task/{thread}/comm").read_text().strip()
    except FileNotFoundError:
        return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=15, help="of each measurement")
    options = parser.parse_args()
    available = sorted(os.sched_getaffinity(0))
    if not all(1 <= count <= len(available) for count in options.cores):
        parser.error(f"--cores must be from 1 to {len(available)}")
    if not 1 <= options.seconds <= 300:
        parser.error("--seconds must be from 1 to 300")
    for count in options.cores:
        for engine in ENGINES:
            report(available[:count], engine, options.seconds)


if __name__ == "__main__":
    main()
