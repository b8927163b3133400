"""Kills, full disks, database outages, restarts and overload. Exits with 1 if a target is missed.

python -m benchmarks.faults [SCENARIO…] [--seconds N]
"""

import argparse
import time
import traceback
from collections.abc import Callable
from functools import partial

from benchmarks.faults.full_disk import full_disk, full_wal
from benchmarks.faults.kills import killed_replica, killed_server
from benchmarks.faults.outages import frozen_database, restarted_database
from benchmarks.faults.overload import overload
from benchmarks.faults.rolling import rolling_restart
from benchmarks.faults.targets import Target

SCENARIOS: dict[str, Callable[[float], list[Target]]] = {
    "kill-sqlite": partial(killed_server, "sqlite"),
    "kill-postgresql": partial(killed_server, "postgresql"),
    "disk-sqlite": partial(full_disk, "sqlite"),
    "disk-postgresql": partial(full_disk, "postgresql"),
    "disk-wal": full_wal,
    "database-restart": partial(restarted_database, crash=False),
    "database-crash": partial(restarted_database, crash=True),
    "database-freeze": frozen_database,
    "replica-kill": killed_replica,
    "rolling-addresses": partial(rolling_restart, balanced=False),
    "rolling-balancer": partial(rolling_restart, balanced=True),
    "overload-short": partial(overload, "short"),
    "overload-rag": partial(overload, "rag"),
}
_MOST_SECONDS = 60


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__.partition("\n")[0])
    names = ", ".join(SCENARIOS)
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help=f"a name or its start; all by default: {names}"
    )
    parser.add_argument("--seconds", type=float, default=5, help="how long a phase lasts; overload has many")
    options = parser.parse_args()
    if unknown := [start for start in options.scenarios if not any(name.startswith(start) for name in SCENARIOS)]:
        parser.error(f"there is no scenario {unknown[0]!r}; there are {names}")
    if not 1 <= options.seconds <= _MOST_SECONDS:
        parser.error(f"--seconds must be from 1 to {_MOST_SECONDS}")

    began, missed = time.monotonic(), []
    for name, scenario in SCENARIOS.items():
        if name.startswith(tuple(options.scenarios) or ""):
            print(name, flush=True)
            try:
                targets = scenario(options.seconds)
            except Exception:
                targets = [Target("the scenario runs to its end", traceback.format_exc().strip(), met=False)]
            print(*targets, sep="\n", end="\n\n", flush=True)
            missed += [f"{name}: {target.name}" for target in targets if target.met is False]
    print(f"{len(missed)} targets missed, in {time.monotonic() - began:.0f} s", *missed, sep="\n  ")
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
