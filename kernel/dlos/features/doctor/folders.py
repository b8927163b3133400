"""The data folder and the temporary one."""

import os
import shutil
import tempfile
from pathlib import Path

from dlos.api.trouble import Troubles, error, warning
from dlos.config import Config
from dlos.store.data_folder import databases

_LEAST_MEGABYTES, _LOW_MEGABYTES = 50, 1000


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path.absolute(), *path.absolute().parents) if os.path.lexists(each))


def obstacle_to_writing(folder: Path) -> str | None:
    """A folder that is not there yet must be one that can be made."""
    found = nearest_existing(folder)
    if not found.is_dir():
        return f"{found} is no folder"
    return None if os.access(found, os.W_OK | os.X_OK) else f"this account cannot write to {found}"


def examine_data(config: Config) -> Troubles:
    data = config.data
    if config.database:
        return
    if cause := obstacle_to_writing(data):
        yield error(f"data: {cause}", "give it to the server's account with chown, or name another with --data")
        return
    free = shutil.disk_usage(nearest_existing(data)).free // 10**6
    if free < _LOW_MEGABYTES:
        remedy = "free some space, or set retention.decision_days"
        yield (error if free < _LEAST_MEGABYTES else warning)(f"{data}: its disk has only {free} MB free", remedy)
    if not data.exists():
        return
    if data.stat().st_mode & 0o007:
        yield warning(f"{data}: is open to every account, and holds users' text", f"chmod o-rwx {data}")
    for path in (data / f"{name}{ending}" for name in databases(data) for ending in ("", "-wal", "-shm")):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            yield error(f"this account cannot write to {path}", "give it to the server's account with chown")


def examine_temporary() -> Troubles:
    """The plugins' sockets lie there."""
    remedy = "set TMPDIR to a folder that can be written to; under a read-only root, mount one at /tmp"
    try:
        with tempfile.TemporaryDirectory(prefix="dlos-") as made:
            Path(made, "trial").write_bytes(b"\0")
    except OSError as cause:
        yield error(f"there is no temporary folder to write to: {cause.strerror}", remedy)
        return
    if (named := os.environ.get("TMPDIR")) and Path(named).resolve() != Path(made).parent.resolve():
        yield warning(f"TMPDIR: {named} cannot be written to, so {Path(made).parent} is used", remedy)
