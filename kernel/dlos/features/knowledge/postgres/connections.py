"""Connections for collections. They are apart from those that decisions need, and none waits for ever."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, cast

import psycopg
import sqlalchemy as sa

from dlos.core.errors import UnavailableError
from dlos.postgres import UNPREPARED, outage

ANSWER_SECONDS = 10


class Connection(psycopg.Connection[tuple[Any, ...]]):
    patience: float = ANSWER_SECONDS
    """How long an answer may take. Keepalives and `statement_timeout` do not notice a server that is frozen."""

    def rows(self, query: str, *values: object) -> Sequence[tuple[Any, ...]]:
        cursor = self.execute(query.encode(), values, binary=True)
        return cursor.fetchall() if cursor.description else []

    def run(self, *statements: str) -> None:
        """In one round trip."""
        self.execute("; ".join(statements).encode())

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        before, self.patience = self.patience, seconds
        try:
            yield
        finally:
            self.patience = before

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        deadline = time.monotonic() + self.patience
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except Exception:
            if time.monotonic() < deadline:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(f"it gave no answer within {self.patience:g} s") from None


class Connections:
    def __init__(self, url: sa.URL, most: int) -> None:
        self._engine = sa.create_engine(
            url, pool_pre_ping=True, pool_size=most, max_overflow=0, pool_timeout=ANSWER_SECONDS, pool_use_lifo=True
        )
        sa.event.listen(self._engine, "do_connect", _connect)

    @contextmanager
    def take(self) -> Iterator[Connection]:
        """It begins no transaction by itself. One that is left open is taken back."""
        try:
            pooled = self._engine.raw_connection()
            connection = cast(Connection, pooled.driver_connection)
            try:
                connection.autocommit = True
                yield connection
            finally:
                with suppress(psycopg.Error):
                    connection.rollback()
                pooled.invalidate() if connection.closed else pooled.close()
        except sa.exc.TimeoutError:
            raise UnavailableError(f"the database gave no answer within {ANSWER_SECONDS} s") from None
        except (psycopg.Error, sa.exc.DBAPIError) as error:
            raise outage(error) from None

    def close(self) -> None:
        self._engine.dispose()


def _connect(_dialect: object, _record: object, arguments: Sequence[Any], settings: dict[str, Any]) -> Connection:
    return Connection.connect(*arguments, **settings | UNPREPARED)
