"""The right to evolve a rule set, which one run holds at a time across all kernels, and when the last one was."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from dlos.core.errors import ConflictError, UnavailableError
from dlos.store.database import Database, in_utc
from dlos.store.rule_sets import Shelf
from dlos.store.tables import feedback
from dlos.store.tables import rule_set_heads as heads

# A kernel that is killed stops renewing, and so lets go.
_LEASE, _RENEW_SECONDS = timedelta(seconds=20), 4


@contextlib.asynccontextmanager
async def sole_run(database: Database, shelf: Shelf) -> AsyncIterator[None]:
    token, head = uuid.uuid4().hex, heads.update().filter_by(**shelf.key)
    own = head.filter_by(run_token=token)

    async def hold(statement: sa.Update) -> int:
        held = statement.values(run_token=token, run_until=datetime.now(UTC) + _LEASE)
        return await database.transact(lambda connection: connection.execute(held).rowcount)

    async def renew() -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            with contextlib.suppress(UnavailableError):
                await hold(own)

    if not await hold(head.where(heads.c.run_token.is_(None) | (heads.c.run_until < datetime.now(UTC)))):
        raise ConflictError(f"another run is evolving {shelf.name}; try again when it has ended")
    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()
        await asyncio.shield(database.transact(lambda connection: connection.execute(own.values(run_token=None))))


def note_run(connection: sa.Connection, shelf: Shelf, revision: int) -> None:
    connection.execute(heads.update().filter_by(**shelf.key).values(ran_at=datetime.now(UTC), ran_revision=revision))


def since_last_run(connection: sa.Connection, shelf: Shelf) -> tuple[timedelta, int]:
    """How long ago it was, and how much feedback has come since."""
    ran_at, revision = connection.execute(sa.select(heads.c.ran_at, heads.c.ran_revision).filter_by(**shelf.key)).one()
    new = sa.select(sa.func.count()).select_from(feedback).filter_by(tenant=shelf.tenant, rule_set=shelf.name)
    count = connection.execute(new.where(feedback.c.revision > (revision or 0), ~feedback.c.withdrawn)).scalar_one()
    return datetime.now(UTC) - in_utc(ran_at) if ran_at else timedelta.max, count


def with_new_labels(connection: sa.Connection) -> list[Shelf]:
    own = (feedback.c.tenant == heads.c.tenant) & (feedback.c.rule_set == heads.c.name)
    new = sa.exists().where(own, feedback.c.revision > sa.func.coalesce(heads.c.ran_revision, 0))
    query = sa.select(heads.c.tenant, heads.c.name).where(new).order_by(heads.c.tenant, heads.c.name)
    return [Shelf(*row) for row in connection.execute(query)]
