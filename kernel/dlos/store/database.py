"""Opens the database, brings its schema up to date, and runs transactions off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from google.protobuf.timestamp_pb2 import Timestamp

from dlos.core.errors import SetupError, UnavailableError

T = TypeVar("T")
FILE_NAME = "dlos.db"


class Database:
    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        self.url = sa.URL.create("sqlite", database=str(path.absolute()))
        self._engine, self._reader = open_engine(self.url), open_engine(self.url)
        sa.event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
        # SQLite has one writer at a time, and a queue is fairer than its lock.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")
        self._reading_threads = ThreadPoolExecutor(2, thread_name_prefix="database-reader")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._engine.begin() as connection:
                _migrate(connection)
        except OSError as error:
            raise SetupError(f"{folder}: cannot be the data folder: {error.strerror}") from None
        except sa.exc.DBAPIError as error:
            raise SetupError(f"{path}: {error.orig}") from None
        except CommandError as error:
            raise SetupError(f"{path}: was written by a newer DLOS ({error}); upgrade this one") from None

    async def transact(self, work: Callable[[sa.Connection], T]) -> T:
        return await _run(self._engine, self._thread, work)

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        """For what may take long. It holds up no decision, and each statement sees the latest commit."""
        return await _run(self._reader, self._reading_threads, work)

    def close(self) -> None:
        for threads, engine in ((self._reading_threads, self._reader), (self._thread, self._engine)):
            threads.shutdown()
            engine.dispose()


def open_engine(url: sa.URL) -> sa.Engine:
    # Hidden, because a failed statement's parameters are the users' text.
    engine = sa.create_engine(url, hide_parameters=True)
    sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def in_utc(moment: datetime) -> datetime:
    """SQLite keeps no time zone."""
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def timestamp_of(moment: datetime) -> Timestamp:
    stamp = Timestamp()
    stamp.FromDatetime(in_utc(moment))
    return stamp


async def _run(engine: sa.Engine, threads: ThreadPoolExecutor, work: Callable[[sa.Connection], T]) -> T:
    def run() -> T:
        with engine.begin() as connection:
            return work(connection)

    try:
        return await asyncio.get_running_loop().run_in_executor(threads, run)
    except sa.exc.OperationalError as error:
        raise UnavailableError(f"the database failed: {error.orig}") from None


def _configure_sqlite(connection: Any, _record: object) -> None:
    # The driver's own transactions leave out schema changes, so SQLAlchemy begins them instead.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    # A commit survives the kernel's death. Surviving a power cut would cost a disk flush for each call.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = FAST")


def _migrate(connection: sa.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "dlos.store:migrations")
    command.upgrade(config, "head")
