"""Expires text and decisions that are past their time."""

from datetime import UTC, datetime, timedelta

from dlos.calls.caller import DEFAULT_TENANT
from dlos.calls.key_ring import KeyRing
from dlos.config import RetentionSettings
from dlos.exchange.upkeep import every, sweep_seconds
from dlos.features.audit.erasure import expire_decisions, expire_text
from dlos.store.database import Database


async def retain(database: Database, ring: KeyRing, settings: RetentionSettings) -> None:
    """Runs for ever, if anything is to expire."""
    steps = ((expire_decisions, settings.decision_days), (expire_text, settings.text_days))
    due = [(expire, timedelta(days=days)) for expire, days in steps if days]

    async def sweep() -> None:
        for tenant in sorted({DEFAULT_TENANT, *ring.tenants}):
            for expire, age in due:
                await expire(database, tenant, datetime.now(UTC) - age)

    if due:
        await every(sweep_seconds(min(age for _, age in due)), sweep)
