"""The database goes away under load, and comes back."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import httpx

from benchmarks.faults.aftermath import aftermath, errors_clear
from benchmarks.faults.callers import Callers, happens
from benchmarks.faults.site import Site
from benchmarks.faults.targets import Target
from benchmarks.postgres import Postgres
from benchmarks.server import Server
from dlos_sdk import Client

_NOTICING_SECONDS, _RECOVERY_SECONDS = 30, 30


def restarted_database(seconds: float, *, crash: bool) -> list[Target]:
    with Site("postgresql") as site:
        return outage(site, _stopped(site.postgres, crash=crash), seconds)


def frozen_database(seconds: float) -> list[Target]:
    with Site("postgresql") as site:
        return outage(site, site.postgres.frozen(), seconds)


def outage(site: Site, fault: AbstractContextManager[object], seconds: float) -> list[Target]:
    """The fault lasts until calls have failed and readiness has gone false, and then for `seconds` more."""
    server = site.server()
    with Client(server.grpc, retries=0) as client, Callers(client) as callers:
        callers.go_on(seconds / 2)
        with fault:
            began = time.monotonic()
            noticed = happens(lambda: _status(server, "/health") == 503, _NOTICING_SECONDS)
            unready = time.monotonic()
            happens(lambda: callers.errors, _NOTICING_SECONDS)
            probes: list[tuple[int | None, int | None]] = []
            end = time.monotonic() + seconds
            while not probes or time.monotonic() < end:
                probes.append((_status(server, "/health"), _status(server, "/live")))
                time.sleep(0.1)
        mended = time.monotonic()
        recovered = happens(
            lambda: callers.answered[-1].began > mended and _status(server, "/health") == 200, _RECOVERY_SECONDS
        )
        recovery = time.monotonic() - mended
        if recovered:
            callers.go_on(seconds / 2)
    false, alive = sum(ready == 503 for ready, _ in probes), sum(live == 200 for _, live in probes)
    return [
        errors_clear(callers.errors, "database"),
        Target(
            "readiness goes false, and stays so",
            f"{'after' if noticed else 'not within'} {unready - began:.1f} s, then in {false} of {len(probes)} probes",
            noticed and false == len(probes),
        ),
        Target("liveness stays true", f"in {alive} of {len(probes)} probes", alive == len(probes)),
        Target(
            "the same process is ready and answers again",
            f"{'after' if recovered else 'not within'} {recovery:.1f} s, from an outage of {mended - began:.1f} s",
            recovered,
        ),
        *aftermath(site, server, callers),
    ]


@contextmanager
def _stopped(postgres: Postgres, *, crash: bool) -> Iterator[None]:
    postgres.stop(crash=crash)
    yield
    postgres.start()


def _status(server: Server, path: str) -> int | None:
    try:
        return server.http.get(path, timeout=5).status_code
    except httpx.TransportError:
        return None
