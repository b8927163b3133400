"""What one call leaves for a later one. A note is sealed under its name, of which only a hash is stored."""

import asyncio
import hashlib
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
import structlog
from sqlalchemy.dialects import postgresql, sqlite

from dlos.store.database import Database
from dlos.store.tables import notes
from dlos.store.vault import Vault

_NAMES_AT_ONCE = 500
_FIND = sa.select(notes.c.name_hash, notes.c.sealed).where(
    notes.c.tenant == sa.bindparam("tenant"),
    notes.c.name_hash.in_(sa.bindparam("hashes", expanding=True)),
    notes.c.expires_at > sa.bindparam("now"),
)

log = structlog.get_logger()


class NoteStore:
    def __init__(self, database: Database, vault: Vault, lifetime: timedelta) -> None:
        self._database = database
        self._vault = vault
        self._lifetime = lifetime
        self._writing: set[asyncio.Task[None]] = set()
        insert = (postgresql if database.is_shared else sqlite).insert(notes)
        newer = {name: insert.excluded[name] for name in ("request_id", "expires_at", "sealed")}
        self._upsert = insert.on_conflict_do_update(index_elements=["tenant", "name_hash"], set_=newer)

    async def keep(
        self, tenant: str, name: bytes, content: bytes, request_id: str, lifetime: timedelta | None = None
    ) -> None:
        """It goes when the text of the decision `request_id` does, at the latest."""
        key = {"tenant": tenant, "name_hash": _hash(name)}
        expires_at = datetime.now(UTC) + min(lifetime or self._lifetime, self._lifetime)
        row = {"request_id": request_id, "expires_at": expires_at, "sealed": self._vault.seal(tenant, name, content)}

        writing = self._database.transact(lambda connection: connection.execute(self._upsert, key | row).close())
        if self._database.is_shared:
            await writing
        else:
            # SQLite's transactions run in turn, so whoever looks for it will find it, and the answer need not wait.
            self._writing.add(task := asyncio.create_task(writing))
            task.add_done_callback(self._written)

    def _written(self, task: asyncio.Task[None]) -> None:
        self._writing.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("note lost", exc_info=error)

    async def find(self, tenant: str, names: Collection[bytes]) -> dict[bytes, bytes]:
        by_hash = {_hash(name): name for name in names}
        hashes, now = list(by_hash), datetime.now(UTC)

        def read(connection: sa.Connection) -> list[sa.Row[str, bytes]]:
            batches = (hashes[start : start + _NAMES_AT_ONCE] for start in range(0, len(hashes), _NAMES_AT_ONCE))
            given = ({"tenant": tenant, "hashes": batch, "now": now} for batch in batches)
            return [row for each in given for row in connection.execute(_FIND, each)]

        rows = await self._database.transact(read) if hashes else []
        opened = {by_hash[name]: self._vault.unseal(tenant, by_hash[name], sealed) for name, sealed in rows}
        return {name: content for name, content in opened.items() if content is not None}

    async def sweep(self) -> None:
        expired = notes.delete().where(notes.c.expires_at <= datetime.now(UTC))
        await self._database.transact(lambda connection: connection.execute(expired))


def _hash(name: bytes) -> str:
    return hashlib.sha256(name).hexdigest()
