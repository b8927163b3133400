"""Runs a function in a child process that alone sees a small tmpfs. The mount ends with that process."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_MOUNT = 'mount -t tmpfs -o size=192m tmpfs "$1" && shift && exec "$@"'


def obstacle() -> str:
    """Why this machine can have no small disk, if so."""
    with tempfile.TemporaryDirectory() as folder:
        trial = subprocess.run(["env", *_mounting(Path(folder)), "true"], capture_output=True, text=True)
    return f"cannot mount a tmpfs in a private namespace: {trial.stderr.strip()}" if trial.returncode else ""


def on_small_disk(function: Callable[[Path], T]) -> T:
    if reason := obstacle():
        raise RuntimeError(reason)
    with tempfile.TemporaryDirectory(prefix="dlos-disk-") as name:
        disk, exchange = Path(name, "disk"), Path(name, "exchange")
        # PostgreSQL may run as another user.
        Path(name).chmod(0o711)
        disk.mkdir()
        exchange.write_bytes(pickle.dumps((function, disk)))
        command = [*_mounting(disk), sys.executable, "-m", __name__, str(exchange)]
        subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
        result: T = pickle.loads(exchange.read_bytes())
    return result


def _mounting(disk: Path) -> list[str]:
    # A user stays who they are, since PostgreSQL refuses to run as root.
    as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    return ["unshare", "--mount", *as_user, "sh", "-c", _MOUNT, "sh", str(disk)]


if __name__ == "__main__":
    file = Path(sys.argv[1])
    work, mounted = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(work(mounted)))
