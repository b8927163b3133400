"""Every tenant's collections in one PostgreSQL, with threads and connections that are few and their own."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sa
from psycopg import errors

from dlos.core.errors import OverloadedError, RefusedError, UnavailableError
from dlos.features.knowledge.collection import Change, Snapshot, State, check_format
from dlos.features.knowledge.postgres import catalogue
from dlos.features.knowledge.postgres.change import PostgresChange
from dlos.features.knowledge.postgres.connections import ANSWER_SECONDS, Connection, Connections
from dlos.features.knowledge.postgres.extension import install
from dlos.features.knowledge.postgres.snapshot import BEGIN, PostgresSnapshot
from dlos_sdk.v1.knowledge_pb2 import Collection

T = TypeVar("T")
READERS = CHANGERS = 4


class PostgresShelf:
    def __init__(self, url: sa.URL) -> None:
        """It connects when it is first used."""
        self._connections = Connections(url, READERS + CHANGERS)
        self._readers = ThreadPoolExecutor(READERS, thread_name_prefix="knowledge")
        self._changers = threading.Semaphore(CHANGERS)
        self._has_pgvector = False

    def collections(self, tenant: str) -> list[Collection]:
        found = []
        with self._connected() as connection:
            for name, (layout, state) in sorted(catalogue.entries(connection, tenant).items()):
                try:
                    check_format(name, layout.format)
                    found.append(state.as_collection(name, catalogue.outdated(connection, layout)))
                except RefusedError as error:
                    found.append(Collection(name=name, fault=str(error)))
        return found

    def state(self, tenant: str, name: str) -> State | None:
        with self._connected() as connection:
            entry = catalogue.entry(connection, tenant, name)
        return entry and entry[1]

    @contextmanager
    def reading(self, tenant: str, name: str) -> Iterator[Snapshot | None]:
        with self._connected() as connection:
            try:
                snapshot = _snapshot(connection, tenant, name)
            except errors.UndefinedTable:
                # The collection was renewed or removed just then.
                connection.rollback()
                snapshot = _snapshot(connection, tenant, name)
            yield snapshot

    @contextmanager
    def changing(self, tenant: str, name: str) -> Iterator[Change]:
        if not self._changers.acquire(blocking=False):
            raise OverloadedError(f"this server is changing {CHANGERS} collections; try again when one has ended")
        try:
            with self._connected() as connection:
                yield PostgresChange(connection, tenant, name)
        finally:
            self._changers.release()

    async def read(self, work: Callable[[], T]) -> T:
        """Threads that wait for the database must not be those that analyse text."""
        queued = self._readers.submit(contextvars.copy_context().run, work)
        running = asyncio.wrap_future(queued)
        try:
            await asyncio.wait([running], timeout=ANSWER_SECONDS)
            if queued.cancel():
                raise UnavailableError(f"the database had no free connection for collections within {ANSWER_SECONDS} s")
            return await running
        finally:
            running.cancel()

    def close(self) -> None:
        self._readers.shutdown(wait=False, cancel_futures=True)
        self._connections.close()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self._connections.take() as connection:
                if not self._has_pgvector and (fault := install(connection)):
                    raise UnavailableError(fault)
                self._has_pgvector = True
                yield connection
        except UnavailableError:
            # What comes back may be another server.
            self._has_pgvector = False
            raise


def _snapshot(connection: Connection, tenant: str, name: str) -> Snapshot | None:
    connection.run(*BEGIN)
    if not (entry := catalogue.entry(connection, tenant, name)):
        return None
    # A snapshot alone does not keep a table from being dropped.
    connection.run(f"LOCK TABLE {entry[0].table} IN ACCESS SHARE MODE")
    return PostgresSnapshot(connection, *entry)
