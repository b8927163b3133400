"""`dlos backup` and `dlos restore`."""

from argparse import Namespace
from pathlib import Path

from dlos.api.registry import Registry
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.backup.files import back_up, restore, vet
from dlos.features.backup.postgres import move_to_postgres
from dlos.store.data_folder import databases

DUMP = 'pg_dump --format=custom --file=dlos.dump --dbname="$DLOS_DATABASE"'


async def run(options: Namespace, config: Config) -> int:
    try:
        print((_back_up if options.command == "backup" else _restore)(options, config))
    except OSError as error:
        raise SetupError(f"{error.filename or options.folder}: {error.strerror}") from None
    return 0


def _back_up(options: Namespace, config: Config) -> str:
    if config.database:
        raise SetupError(f"the data is in PostgreSQL, which has its own tool for this: {DUMP}")
    return f"Copied {_contents(back_up(config.data, options.folder))} to {options.folder}."


def _restore(options: Namespace, config: Config) -> str:
    folder: Path = options.folder
    if options.check:
        vet(folder)
        return f"The backup is sound. It holds {_contents(databases(folder))}."
    if not config.database:
        return f"Restored {_contents(restore(folder, config.data))} to {config.data}."
    rows = move_to_postgres(folder, config.database, Registry.of(options.features).on_move_to_postgres)
    return f"Restored {_contents(databases(folder))} to PostgreSQL, with {rows} rows."


def _contents(names: list[Path]) -> str:
    collections = len(names) - 1
    return f"the database and {collections} collection{'s' * (collections != 1)}"
