"""What differs between SQLite and PostgreSQL."""

import re
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from dlos.core.errors import SetupError
from dlos.extras import require_extra
from dlos.postgres import UNPREPARED, lock_number
from dlos.sqlite import sqlite3

POSTGRESQL = "postgresql"
# So that a server that vanished without a word is noticed in seconds. A URL's own parameters win.
_CONNECTION = {
    "application_name": "dlos",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
_MOST_CONNECTIONS = 16
_SEVERAL_HOSTS = re.compile(r"\w+://(?:[^/@]*@)?[^/@?,]*,[^/@?]*(?:[/?][^@]*)?\Z")


def postgres_url(text: str) -> sa.URL:
    require_extra("postgres", "database")
    try:
        url = _with_several_hosts(text) if _SEVERAL_HOSTS.match(text) else sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise SetupError("database: is no URL; in a password, write @ as %40, / as %2F and : as %3A") from None
    if "@" in (url.host or ""):
        raise SetupError("database: its host has an @; in a password, write that as %40")
    return url.set(drivername="postgresql+psycopg", query=_CONNECTION | dict(url.query))


def _with_several_hosts(text: str) -> sa.URL:
    """libpq takes h1:5432,h2:5433 in the place of the host. SQLAlchemy takes such lists only as parameters."""
    # Imported here because the driver is slow to import.
    import psycopg

    try:
        parts = {key: str(value) for key, value in psycopg.conninfo.conninfo_to_dict(text).items()}
    except psycopg.ProgrammingError:
        raise ValueError from None
    hosts, ports = parts.pop("host", "").split(","), parts.pop("port", "").split(",")
    if not all(hosts) or not all(port.isdecimal() for port in ports if port):
        raise ValueError
    if any(ports):
        parts["port"] = ",".join(port or "5432" for port in ports * (len(hosts) // len(ports)))
    user, password, database = (parts.pop(key, None) for key in ("user", "password", "dbname"))
    return sa.URL.create(POSTGRESQL, user, password, database=database, query=parts | {"host": ",".join(hosts)})


def open_engine(url: sa.URL) -> sa.Engine:
    # Hidden, because a failed statement's parameters are the users' text.
    if url.get_backend_name() == POSTGRESQL:
        return sa.create_engine(
            url,
            hide_parameters=True,
            pool_pre_ping=True,
            pool_size=_MOST_CONNECTIONS,
            max_overflow=0,
            pool_timeout=10,
            connect_args=UNPREPARED,
        )
    engine = sa.create_engine(url, hide_parameters=True, module=sqlite3)
    sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def lock(connection: sa.Connection, *names: str) -> None:
    """Until its end, this transaction alone holds the name. In SQLite, every writer is alone already."""
    if connection.dialect.name == POSTGRESQL:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.literal(lock_number(*names), sa.BigInteger))))


def hold_snapshot(connection: sa.Connection) -> None:
    """As a reader's first step: all its statements then see the same moment."""
    repeatable = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    connection.exec_driver_sql(repeatable if connection.dialect.name == POSTGRESQL else "BEGIN")


def add_counts(connection: sa.Connection, table: sa.Table, key: Mapping[str, Any], counts: Mapping[str, int]) -> None:
    """Makes the row if there is none."""
    insert = (postgresql if connection.dialect.name == POSTGRESQL else sqlite).insert(table).values({**key, **counts})
    sums = {name: table.c[name] + count for name, count in counts.items()}
    connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_=sums))


def day_of(connection: sa.Connection, moment: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """In UTC, whatever the server's time zone."""
    if connection.dialect.name == POSTGRESQL:
        moment = sa.func.timezone(sa.literal_column("'UTC'"), moment)
    return sa.func.date(moment, type_=sa.Date)


def _configure_sqlite(connection: Any, _record: object) -> None:
    # The driver's own transactions leave out schema changes, so SQLAlchemy begins them instead.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    # With NORMAL, a power cut could lose decisions that were answered, or undo an erasure.
    connection.execute("PRAGMA synchronous = FULL")
    # FAST would leave a long erased text on the free pages.
    connection.execute("PRAGMA secure_delete = ON")
