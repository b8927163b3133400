"""The database: whether it answers, is sound, and fits this release."""

import time

import sqlalchemy as sa

from dlos.api.trouble import Troubles, error, warning
from dlos.config import Config
from dlos.core.errors import SetupError, UnavailableError
from dlos.extras import MissingExtraError
from dlos.postgres import UNPREPARED, cause_of
from dlos.sqlite import has_checkpoint_race, sqlite3
from dlos.store.data_folder import databases
from dlos.store.database import FILE_NAME
from dlos.store.engines import postgres_url
from dlos.store.inspection import damage, read_only, schema_age
from dlos.store.keys import count_made_and_revoked
from dlos.store.tables import api_keys

_MOST_SKEW_SECONDS = 5
_FACTS = """SELECT current_setting('transaction_read_only') = 'on' AS read_only,
    current_setting('server_encoding') AS encoding, current_user AS role,
    coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS may_create,
    extract(epoch FROM clock_timestamp())::float AS clock"""


def examine_database(config: Config) -> Troubles:
    if not config.database and has_checkpoint_race(sqlite3.sqlite_version_info):
        cause = f"SQLite {sqlite3.sqlite_version} can, rarely, corrupt a file that two processes write to"
        yield warning(
            cause, "use a Python with SQLite 3.51.3 or later, or PostgreSQL; until then, give commands --server"
        )
    if not config.database and (damaged := list(_damaged_files(config))):
        yield from damaged
        return
    try:
        if engine := _engine(config):
            with engine.connect() as connection:
                yield from _schema(connection)
                if config.database:
                    yield from _postgres(connection)
    except MissingExtraError as missing:
        yield error(missing.cause, missing.remedy)
    except SetupError as cause:
        yield error(cause, "mend the URL in database, or in DLOS_DATABASE")
    except UnavailableError as cause:
        yield error(cause, "see PostgreSQL's log")
    except sa.exc.DBAPIError as cause:
        remedy = "start PostgreSQL, and check the URL's host, port, database, role and password"
        yield error(cause_of(cause), remedy)


def count_keys(config: Config) -> tuple[int, int] | None:
    """Those ever made, and those not revoked. None if the database cannot say."""
    try:
        if not (engine := _engine(config)):
            return 0, 0
        with engine.connect() as connection:
            if not sa.inspect(connection).has_table(api_keys.name):
                return 0, 0
            made, revoked = count_made_and_revoked(connection)
            return made, made - revoked
    except (SetupError, sa.exc.DBAPIError):
        return None


def _engine(config: Config) -> sa.Engine | None:
    if config.database:
        return sa.create_engine(postgres_url(config.database), poolclass=sa.NullPool, connect_args=UNPREPARED)
    return read_only(config.data / FILE_NAME) if (config.data / FILE_NAME).exists() else None


def _damaged_files(config: Config) -> Troubles:
    for name in databases(config.data):
        if (config.data / name).exists() and (cause := damage(config.data / name)):
            other = "" if name.name == FILE_NAME else ", or delete this file and add its documents again"
            yield error(f"{config.data / name}: {cause}", f"move the data folder aside and run `dlos restore`{other}")


def _schema(connection: sa.Connection) -> Troubles:
    age = schema_age(connection)
    if age == "newer":
        yield error("it was written by a newer DLOS", "upgrade this one, or restore a backup from before the upgrade")
    elif age == "older":
        yield warning("its schema is an older release's; the next start migrates it, for good", "make a backup first")


def _postgres(connection: sa.Connection) -> Troubles:
    asked = time.time()
    facts = connection.exec_driver_sql(_FACTS).one()
    skew = max(asked - facts.clock, facts.clock - time.time())
    if facts.read_only:
        yield error("it is read-only", "name the primary, not a standby, and unset default_transaction_read_only")
    if facts.encoding != "UTF8":
        yield error(f"its encoding is {facts.encoding}", "make a database with ENCODING 'UTF8' TEMPLATE template0")
    if not facts.may_create and schema_age(connection) in ("none", "older"):
        yield error(f"the role {facts.role} may not make tables", "make it the database's owner")
    if skew > _MOST_SKEW_SECONDS:
        cause = f"its clock is {skew:.0f} s from this machine's, and replicas compare their times"
        yield warning(cause, "keep both on time with NTP")
