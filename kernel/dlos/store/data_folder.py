"""The files of a data folder, or of a backup."""

from pathlib import Path

from dlos.store.database import FILE_NAME

COLLECTIONS = "knowledge"


def databases(folder: Path) -> list[Path]:
    """Relative to the folder: the decision log, then the collections."""
    # Not `glob`, which passes over a folder that it may not read.
    tenants = (
        [path for path in (folder / COLLECTIONS).iterdir() if path.is_dir()] if (folder / COLLECTIONS).exists() else []
    )
    collections = (path for tenant in tenants for path in tenant.iterdir() if path.suffix == ".db")
    return [Path(FILE_NAME), *sorted(path.relative_to(folder) for path in collections)]
