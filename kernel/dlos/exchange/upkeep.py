"""What a serving kernel does by the clock."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta

import structlog
from prometheus_client import Gauge

from dlos.calls.key_ring import KeyRing
from dlos.core.errors import DlosError
from dlos.rules.book import RuleBook
from dlos.store.database import Database

_HEALTHY_SECONDS, _FAULTY_SECONDS = 1, 0.25
_SWEEP_SECONDS, _RESTART_SECONDS = 60, 1
_UP = Gauge("dlos_database_up", "Whether the database takes writes")

log = structlog.get_logger()


async def kept_running(name: str, work: Callable[[], Awaitable[None]]) -> None:
    """For work that no call waits for, whose end nobody would notice."""
    while True:
        try:
            return await work()
        except Exception:
            log.exception("background task failed, and is restarted", task=name)
        await asyncio.sleep(_RESTART_SECONDS)


async def every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    """No failure ends it. One with a known cause, such as an outage, is logged once for as long as it lasts."""
    cause = ""
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
            cause = ""
        except DlosError as error:
            if str(error) != cause:
                log.error("upkeep failed", cause=(cause := str(error)))
        except Exception:
            log.exception("upkeep failed")


async def watch_database(database: Database) -> None:
    _UP.set_function(lambda: not database.fault)
    was_away = False
    while True:
        if database.fault and not was_away:
            log.error("database away", cause=database.fault)
        elif was_away and not database.fault:
            log.info("database back")
        was_away = bool(database.fault)
        await database.probe()
        await asyncio.sleep(_FAULTY_SECONDS if database.fault else _HEALTHY_SECONDS)


async def follow_rules(book: RuleBook, ring: KeyRing) -> None:
    """A tenant's schedules run even if it makes no call to this replica."""
    await book.follow(book.tenants)
    for tenant in sorted(ring.tenants):
        await book.enter(tenant)


def sweep_seconds(lifetime: timedelta) -> float:
    return min(_SWEEP_SECONDS, max(1, lifetime.total_seconds()))
