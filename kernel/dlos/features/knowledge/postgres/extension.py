"""Sees that the database has pgvector, and says how to mend it if not."""

from contextlib import closing

import sqlalchemy as sa
from psycopg import errors

from dlos.features.knowledge.postgres.connections import Connection, Connections
from dlos.postgres import cause_of

# From this version on, a search goes on past the rows that a snapshot cannot see.
_OLDEST = (0, 8)
_INSTALLED = """SELECT extversion, extnamespace::regnamespace::text, to_regtype('halfvec') IS NOT NULL
FROM pg_extension WHERE extname = 'vector'"""


def pgvector_fault(url: sa.URL) -> str:
    """Why collections cannot be kept there, or "". It changes nothing, and raises UnavailableError if it is away."""
    with closing(Connections(url, 1)) as connections, connections.take() as connection:
        return install(connection, keep=False)


def install(connection: Connection, *, keep: bool = True) -> str:
    """Makes the extension if the database lacks it. Returns what is wrong, or ""."""
    connection.run("BEGIN")
    try:
        if not (installed := connection.rows(_INSTALLED)):
            # Of two replicas that make it at once, one would fail.
            connection.run("SELECT pg_advisory_xact_lock(hashtext('dlos pgvector'))")
            connection.run("CREATE EXTENSION IF NOT EXISTS vector")
            installed = connection.rows(_INSTALLED)
        cause = _flaw(*installed[0])
        if keep and not cause:
            connection.commit()
    except errors.InsufficientPrivilege:
        cause = "this role may not create it; as a superuser, run `CREATE EXTENSION vector` in this database"
    except (errors.FeatureNotSupported, errors.UndefinedFile) as error:
        mend = "install pgvector 0.8 or later there, or use the image pgvector/pgvector"
        cause = f"the PostgreSQL server lacks it ({cause_of(error)}); {mend}"
    connection.rollback()
    return cause and f"collections need the extension pgvector, but {cause}"


def _flaw(version: str, schema: str, visible: bool) -> str:
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        return f"its version is {version}; install 0.8 or later, and run `ALTER EXTENSION vector UPDATE`"
    return "" if visible else f"this role does not see its schema; add {schema} to its search_path, and grant it USAGE"
