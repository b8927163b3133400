"""Collections that an older reader read."""

from contextlib import closing, suppress

import sqlalchemy as sa

from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.backup.folder import databases
from dlos.features.doctor.trouble import Trouble, Troubles, warning
from dlos.features.knowledge.collection import READER
from dlos.store.database import FILE_NAME
from dlos.store.engines import open_engine, postgres_url
from dlos.store.inspection import read_only

_SHARED = """SELECT tenant, c.name, count(*) FROM knowledge_collections c JOIN knowledge_documents d
ON d.collection = c.id WHERE {reader} < {newest} GROUP BY tenant, c.name ORDER BY tenant, c.name"""


def examine_collections(config: Config) -> Troubles:
    """It changes nothing. What keeps a database from answering is named by `examine_database`."""
    if config.database:
        with suppress(SetupError, sa.exc.DBAPIError):
            engine = open_engine(postgres_url(config.database))
            try:
                with engine.connect() as connection:
                    query = _SHARED.format(reader=_reader(connection, "knowledge_documents"), newest=READER)
                    found = list(connection.exec_driver_sql(query))
            finally:
                engine.dispose()
            yield from (_outdated(*row) for row in found)
        return
    for name in (name for name in databases(config.data) if name.name != FILE_NAME):
        with suppress(sa.exc.DBAPIError), closing(read_only(config.data / name).connect()) as connection:
            query = f"SELECT count(*) FROM documents WHERE {_reader(connection, 'documents')} < {READER}"
            if count := connection.exec_driver_sql(query).scalar_one():
                yield _outdated(name.parent.name, name.stem, count)


def _reader(connection: sa.Connection, table: str) -> str:
    inspector = sa.inspect(connection)
    columns = inspector.get_columns(table) if inspector.has_table(table) else []
    return "reader" if any(column["name"] == "reader" for column in columns) else "0"


def _outdated(tenant: str, name: str, count: int) -> Trouble:
    cause = f"{tenant}/{name}: an older reader read {count:,} of its documents, and may have misread tables and figures"
    return warning(cause, f"add the files again, even if unchanged: dlos knowledge add {name} PATH --tenant {tenant}")
