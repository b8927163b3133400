"""Makes a backup beside a running server, and puts one back."""

import shutil
from contextlib import closing
from pathlib import Path

from dlos.core.errors import SetupError
from dlos.features.backup.folder import filling, verify, write_checksums
from dlos.sqlite import sqlite3
from dlos.store.data_folder import databases
from dlos.store.database import FILE_NAME
from dlos.store.inspection import damage, read_only, schema_age

_WAIT_SECONDS = 30


def back_up(data: Path, folder: Path) -> list[Path]:
    if not (data / FILE_NAME).is_file():
        raise SetupError(f"{data}: holds no decision log; name the server's --data or --config")
    with filling(folder) as place:
        for name in (names := databases(data)):
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            _copy_online(data / name, place / name)
            if cause := damage(place / name):
                raise SetupError(f"{data / name}: is damaged ({cause}), so no backup was made; keep the last one")
        write_checksums(place)
    return names


def vet(folder: Path) -> None:
    """Raises unless this release can restore it."""
    verify(folder)
    if cause := damage(folder / FILE_NAME):
        raise SetupError(f"{folder}: the backup is damaged: {cause}")
    with read_only(folder / FILE_NAME).connect() as connection:
        if schema_age(connection) == "newer":
            raise SetupError(f"{folder}: was written by a newer DLOS; upgrade this one")


def restore(folder: Path, data: Path) -> list[Path]:
    vet(folder)
    with filling(data) as place:
        for name in (names := databases(folder)):
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, place / name)
            _give_log(place / name)
    return names


def _give_log(path: Path) -> None:
    """Later, a reader could keep a collection from changing its mode."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        raise SetupError(f"{path.name}: cannot be restored: {error}") from None


def _copy_online(source: Path, target: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", _WAIT_SECONDS, uri=True)) as original,
            closing(sqlite3.connect(target)) as copy,
        ):
            # In one step, which reads one snapshot and holds up no writer. In several, each write would restart it.
            original.backup(copy, pages=-1)
            # With a write-ahead log, it could not be opened on a read-only disk.
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise SetupError(f"{source}: cannot be copied: {error}") from None
