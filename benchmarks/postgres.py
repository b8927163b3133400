"""A real PostgreSQL in a child process, for benchmarks and tests."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

import psutil
import psycopg

PROGRAMS_VARIABLE = "DLOS_TEST_POSTGRES"
MISSING = f"there is no PostgreSQL with pgvector; put its programs on PATH, or their folder into {PROGRAMS_VARIABLE}"
_NOBODY = 65534


def programs() -> Path | None:
    initdb = shutil.which("initdb", path=os.environ.get(PROGRAMS_VARIABLE))
    folder = Path(initdb).resolve().parent if initdb else None
    return folder if folder and any(folder.parent.glob("share/**/extension/vector.control")) else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Postgres:
    """Listens on loopback, and trusts its callers. Its files go into a new folder under `parent`."""

    def __init__(self, parent: Path | None = None, *settings: str) -> None:
        if not (found := programs()):
            raise RuntimeError(MISSING)
        self.programs, self.port = found, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="dlos-postgres-", dir=parent))
        self._settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._account: dict[str, Any] = {} if os.geteuid() else {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        if self._account:
            os.chown(self.folder, _NOBODY, _NOBODY)
        making = [str(found / "initdb"), "-D", ".", "-U", "dlos", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(making, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._account)
        self.start()

    def url(self, name: str = "postgres") -> str:
        return f"postgresql://dlos@127.0.0.1:{self.port}/{name}"

    def new_database(self) -> str:
        """Returns its URL."""
        name = f"dlos_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self) -> None:
        command = [str(self.programs / "postgres"), "-D", ".", *(f"--{setting}" for setting in self._settings)]
        with tempfile.TemporaryFile() as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, **self._account)
            while True:
                try:
                    psycopg.connect(self.url()).close()
                    return
                except psycopg.OperationalError:
                    if self.process.poll() is not None:
                        log.seek(0)
                        raise RuntimeError(f"PostgreSQL did not start:\n{log.read().decode()}") from None
                    time.sleep(0.05)

    def processes(self) -> list[psutil.Process]:
        first = psutil.Process(self.process.pid)
        return [first, *first.children()]

    def stop(self, *, crash: bool = False) -> None:
        """After a crash, the next start has to recover from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)
