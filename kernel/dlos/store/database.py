"""Opens the database, brings its schema up to date, and runs transactions off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from dlos.core.errors import SetupError, UnavailableError

T = TypeVar("T")


class Database:
    def __init__(self, folder: Path) -> None:
        path = folder / "dlos.db"
        # Hidden, because a failed statement's parameters are the users' text.
        self._engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), hide_parameters=True)
        sa.event.listen(self._engine, "connect", _configure_sqlite)
        sa.event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
        # SQLite has one writer at a time, and a queue is fairer than its lock.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")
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
        def run() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, run)
        except sa.exc.OperationalError as error:
            raise UnavailableError(f"the database failed: {error.orig}") from None

    def close(self) -> None:
        self._thread.shutdown()
        self._engine.dispose()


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
