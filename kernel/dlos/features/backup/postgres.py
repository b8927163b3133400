"""Fills an empty PostgreSQL database from a backup. After a failure it can be run again."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from dlos.core.errors import SetupError
from dlos.features.backup.files import vet
from dlos.postgres import cause_of
from dlos.store.database import FILE_NAME, Database, in_utc
from dlos.store.engines import open_engine, postgres_url
from dlos.store.inspection import read_only, schema_age
from dlos.store.tables import metadata

# A record can take megabytes.
_ROWS_AT_ONCE = 100


def move_to_postgres(folder: Path, url: str, copy_the_rest: Iterable[Callable[[Path, sa.URL], None]]) -> int:
    """Returns the number of rows, which go in one transaction."""
    vet(folder)
    engine = open_engine(postgres_url(url))
    try:
        # Also before the migration, which must not touch a database that an older release is using.
        with engine.connect() as target:
            _refuse_unless_empty(target)
        Database(folder, url).close()
        # First, since a collection that is there already is passed over, and rows are not.
        for copy in copy_the_rest:
            copy(folder, engine.url)
        with _up_to_date(folder) as source, engine.begin() as target:
            # A replica that starts meanwhile waits.
            target.exec_driver_sql(f"LOCK TABLE {', '.join(metadata.tables)} IN ACCESS EXCLUSIVE MODE")
            _refuse_unless_empty(target)
            return sum(_copy(table, source, target) for table in metadata.sorted_tables)
    except sa.exc.DBAPIError as error:
        raise SetupError(f"database: {cause_of(error)}. Mend that, and run this again") from None
    finally:
        engine.dispose()


def _refuse_unless_empty(target: sa.Connection) -> None:
    for name in sorted(metadata.tables.keys() & sa.inspect(target).get_table_names()):
        if target.scalar(sa.select(sa.exists().select_from(sa.table(name)))):
            raise SetupError(f"database: already holds {name}; restore into a new one, before any server starts on it")


@contextmanager
def _up_to_date(folder: Path) -> Iterator[sa.Connection]:
    """An older release's backup is migrated in a copy."""
    with read_only(folder / FILE_NAME).connect() as connection:
        if schema_age(connection) == "current":
            yield connection
            return
    with tempfile.TemporaryDirectory(prefix="dlos-") as scratch:
        shutil.copyfile(folder / FILE_NAME, Path(scratch, FILE_NAME))
        with closing(Database(Path(scratch))) as database, database.reader.connect() as connection:
            yield connection


def _copy(table: sa.Table, source: sa.Connection, target: sa.Connection) -> int:
    count = 0
    for batch in source.execute(table.select()).mappings().partitions(_ROWS_AT_ONCE):
        # PostgreSQL would take a time with no zone for its own local time.
        rows = [{key: in_utc(v) if isinstance(v, datetime) else v for key, v in row.items()} for row in batch]
        target.execute(table.insert(), rows)
        count += len(rows)
    if (column := table.autoincrement_column) is not None:
        # SQLite's own counter also knows the numbers of deleted rows, which must not come again.
        given = source.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        if last := given or source.scalar(sa.select(sa.func.max(column))):
            target.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table.name, column.name), last)))
    target.exec_driver_sql(f"ANALYZE {table.name}")
    return count
