"""Looks at a database without migrating it."""

from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from dlos.sqlite import sqlite3


def schema_age(connection: sa.Connection) -> Literal["none", "older", "current", "newer"]:
    """Against this release's."""
    config = Config()
    config.set_main_option("script_location", "dlos.store:migrations")
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    found = MigrationContext.configure(connection).get_current_revision()
    return "none" if found is None else "current" if found == known[0] else "older" if found in known else "newer"


def read_only(path: Path) -> sa.Engine:
    """Leaves no file beside it. Without a write-ahead log, no one has it open and the file is all there is."""
    has_log = path.with_name(f"{path.name}-wal").exists()
    uri = f"{path.absolute().as_uri()}?{'mode=ro' if has_log else 'mode=ro&immutable=1'}"
    return sa.create_engine(
        "sqlite://",
        module=sqlite3,
        creator=lambda: sqlite3.connect(uri, uri=True),
        poolclass=sa.NullPool,
        hide_parameters=True,
    )


def damage(path: Path) -> str | None:
    """The first thing that SQLite finds wrong with a file. It reads all of it."""
    try:
        with read_only(path).connect() as connection:
            verdict = str(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    except sa.exc.DBAPIError as error:
        return str(error.orig)
    return None if verdict == "ok" else verdict.rpartition("\n")[2]
