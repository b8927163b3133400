"""A backup is laid out like a data folder, with a list of checksums in the format of `sha256sum`."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dlos.core.errors import SetupError
from dlos.store.data_folder import COLLECTIONS, databases
from dlos.store.database import FILE_NAME

CHECKSUMS = "SHA256SUMS"


def write_checksums(folder: Path) -> None:
    lines = (f"{_checksum(folder / name)}  {name.as_posix()}\n" for name in databases(folder))
    (folder / CHECKSUMS).write_text("".join(lines), "utf-8")


def verify(folder: Path) -> None:
    if not (folder / CHECKSUMS).is_file():
        raise SetupError(f"{folder}: has no {CHECKSUMS}, so it is no finished backup")
    lines = (line.partition("  ") for line in (folder / CHECKSUMS).read_text("utf-8", "replace").splitlines())
    listed = {name: checksum for checksum, _, name in lines if checksum}
    present = {name.as_posix() for name in databases(folder) if (folder / name).is_file()}
    for name in sorted({FILE_NAME, *listed, *present}):
        if name not in present:
            raise SetupError(f"{folder}: the backup is damaged: {name[:200]!r} is missing")
        if listed.get(name) != _checksum(folder / name):
            raise SetupError(f"{folder}: the backup is damaged: {name!r} does not match {CHECKSUMS}")
        if (log := folder / f"{name}-wal").exists() and log.stat().st_size:
            raise SetupError(f"{folder}: the backup was written to, since there is a {log.name}")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Gives an empty place whose files move into the folder at the end, once they are all on disk."""
    # A stale write-ahead log would be played into the new file.
    names = (COLLECTIONS, f"{FILE_NAME}-wal", FILE_NAME, CHECKSUMS)
    for path in (folder / name for name in reversed(names)):
        if path.is_file() or any(each.is_file() for each in path.rglob("*")):
            raise SetupError(f"{folder}: already holds {path.name}; name a new folder, or move this one aside")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Inside it, since it may be the root of a volume.
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as place:
        yield Path(place)
        for path in Path(place).rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
            _flush(path)
        for empty in sorted((folder / COLLECTIONS).rglob("*"), reverse=True):
            empty.rmdir()
        for name in names:
            if Path(place, name).exists():
                Path(place, name).rename(folder / name)
    _flush(folder)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
