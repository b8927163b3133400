"""For `dlos doctor`: whether PostgreSQL can hold collections, and which ones an older reader read."""

from contextlib import closing, suppress

import sqlalchemy as sa

from dlos.api.trouble import Trouble, Troubles, warning
from dlos.config import Config
from dlos.core.errors import SetupError, UnavailableError
from dlos.features.knowledge.collection import READER
from dlos.store.data_folder import databases
from dlos.store.database import FILE_NAME
from dlos.store.engines import open_engine, postgres_url
from dlos.store.inspection import read_only

_SHARED = """SELECT tenant, c.name, count(*) FROM knowledge_collections c JOIN knowledge_documents d
ON d.collection = c.id WHERE {reader} < {newest} GROUP BY tenant, c.name ORDER BY tenant, c.name"""


def examine_knowledge(config: Config) -> Troubles:
    """It changes nothing. What keeps a database from answering is named under `database`."""
    if config.database:
        with suppress(SetupError, UnavailableError, sa.exc.DBAPIError):
            yield from _in_postgres(postgres_url(config.database))
        return
    for name in (name for name in databases(config.data) if name.name != FILE_NAME):
        with suppress(sa.exc.DBAPIError), closing(read_only(config.data / name).connect()) as connection:
            query = f"SELECT count(*) FROM documents WHERE {_reader(connection, 'documents')} < {READER}"
            if count := connection.exec_driver_sql(query).scalar_one():
                yield _outdated(name.parent.name, name.stem, count)


def _in_postgres(url: sa.URL) -> Troubles:
    # Imported here because the driver is an extra.
    from dlos.features.knowledge.postgres.extension import pgvector_fault

    engine = open_engine(url)
    try:
        with engine.connect() as connection:
            writable = connection.exec_driver_sql("SHOW transaction_read_only").scalar_one() == "off"
            if writable and (fault := pgvector_fault(url)):
                cause, _, remedy = fault.rpartition("; ")
                yield warning(cause, remedy)
            query = _SHARED.format(reader=_reader(connection, "knowledge_documents"), newest=READER)
            yield from (_outdated(*row) for row in connection.exec_driver_sql(query))
    finally:
        engine.dispose()


def _reader(connection: sa.Connection, table: str) -> str:
    inspector = sa.inspect(connection)
    columns = inspector.get_columns(table) if inspector.has_table(table) else []
    return "reader" if any(column["name"] == "reader" for column in columns) else "0"


def _outdated(tenant: str, name: str, count: int) -> Trouble:
    cause = f"{tenant}/{name}: an older reader read {count:,} of its documents, and may have misread tables and figures"
    return warning(cause, f"add the files again, even if unchanged: dlos knowledge add {name} PATH --tenant {tenant}")
