"""Opens the database, brings its schema up to date, and runs transactions off the event loop."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from google.protobuf.timestamp_pb2 import Timestamp

from dlos.core.errors import ConflictError, DlosError, SetupError, UnavailableError
from dlos.postgres import cause_of, outage
from dlos.store.engines import POSTGRESQL, lock, open_engine, postgres_url
from dlos.store.tables import probes

T = TypeVar("T")
FILE_NAME = "dlos.db"
_POSTGRES_WRITERS = 8
_TRANSACTION_SECONDS, _READING_SECONDS, _PROBE_SECONDS = 10, 300, 3
# More than a decision takes, so that a disk with a few free pages does not pass for mended.
_PROBE_BYTES = 2**18
# No decision can be logged while a checkpoint waits for a reader, such as a backup.
_CHECKPOINT_MS, _CHECKPOINT_TRIES = 200, 3
_ROLLED_BACK, _READ_ONLY = "40", "25006"


class DatabaseAwayError(SetupError):
    """It could not be reached at the start. A server waits for it."""


class Database:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        """With a `url` it is PostgreSQL, and else a file in the folder."""
        path = folder / FILE_NAME
        self.url = postgres_url(url) if url else sa.URL.create("sqlite", database=str(path.absolute()))
        self.is_shared = self.url.get_backend_name() == POSTGRESQL
        self.fault = ""
        """Why the last transaction failed, until a probe succeeds."""
        self._engine, self.reader = open_engine(self.url), open_engine(self.url)
        if not self.is_shared:
            sa.event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
        # SQLite has one writer at a time, and a queue is fairer than its lock.
        self._threads = ThreadPoolExecutor(_POSTGRES_WRITERS if self.is_shared else 1, thread_name_prefix="database")
        self._reading_threads = ThreadPoolExecutor(2, thread_name_prefix="database-reader")
        name = "database" if url else str(path)
        try:
            if not url:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._engine.begin() as connection:
                _migrate(connection)
        except OSError as error:
            raise SetupError(f"{folder}: cannot be the data folder: {error.strerror}") from None
        except sa.exc.DBAPIError as error:
            away = url and isinstance(error, sa.exc.OperationalError)
            raise (DatabaseAwayError if away else SetupError)(f"{name}: {cause_of(error)}") from None
        except CommandError as error:
            raise SetupError(f"{name}: was written by a newer DLOS ({error}); upgrade this one") from None

    async def transact(self, work: Callable[[sa.Connection], T], seconds: float = _TRANSACTION_SECONDS) -> T:
        try:
            return await _run(self._engine, self._threads, work, seconds)
        except UnavailableError as error:
            self.fault = str(error)
            raise

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        """For what may take long. It holds up no decision, and each statement sees the latest commit."""
        return await _run(self.reader, self._reading_threads, work, _READING_SECONDS)

    async def probe(self) -> None:
        """Renews `fault`. After a failure, only a write proves that all is well."""
        with contextlib.suppress(DlosError):
            if not self.fault:
                await self.transact(lambda connection: connection.scalar(sa.select(1)))
                return
            await self.empty_journal()
            filling = probes.insert().values(filler=os.urandom(_PROBE_BYTES))
            await self.transact(lambda connection: connection.execute(filling), _PROBE_SECONDS)
            await self.transact(lambda connection: connection.execute(probes.delete()), _PROBE_SECONDS)
            self.fault = ""

    async def empty_journal(self) -> None:
        """SQLite's write-ahead log keeps old copies of pages, and the space that they took."""
        with contextlib.suppress(UnavailableError):
            for _ in range(_CHECKPOINT_TRIES):
                # On the writer's thread: in older SQLites, a checkpoint beside a commit can corrupt the file.
                if self.is_shared or await _run(self.reader, self._threads, _checkpoint, _READING_SECONDS):
                    return
                await asyncio.sleep(_CHECKPOINT_MS / 1000)

    def close(self) -> None:
        for threads, engine in ((self._reading_threads, self.reader), (self._threads, self._engine)):
            threads.shutdown(wait=not self.fault, cancel_futures=bool(self.fault))
            engine.dispose()


def in_utc(moment: datetime) -> datetime:
    """SQLite keeps no time zone."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def timestamp_of(moment: datetime) -> Timestamp:
    stamp = Timestamp()
    stamp.FromDatetime(in_utc(moment))
    return stamp


async def _run(engine: sa.Engine, threads: ThreadPoolExecutor, work: Callable[[sa.Connection], T], seconds: float) -> T:
    def run() -> T:
        with engine.begin() as connection:
            return work(connection)

    try:
        async with asyncio.timeout(seconds):
            return await asyncio.get_running_loop().run_in_executor(threads, run)
    except (TimeoutError, sa.exc.TimeoutError):
        raise UnavailableError(f"the database gave no answer within {seconds:g} s") from None
    except sa.exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or ""
        if state.startswith(_ROLLED_BACK):
            raise ConflictError("another call changed the same thing meanwhile; try again") from None
        if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated or state == _READ_ONLY:
            raise outage(error) from None
        raise


def _checkpoint(connection: sa.Connection) -> bool:
    usual = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_CHECKPOINT_MS}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual}")


def _migrate(connection: sa.Connection) -> None:
    lock(connection, "migration")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "dlos.store:migrations")
    command.upgrade(config, "head")
