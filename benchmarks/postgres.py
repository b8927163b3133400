"""A real PostgreSQL in a child process, for benchmarks and tests."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil
import psycopg

from benchmarks.ports import free_port

PROGRAMS_VARIABLE = "DLOS_TEST_POSTGRES"
MISSING = f"there is no PostgreSQL with pgvector; put its programs on PATH, or their folder into {PROGRAMS_VARIABLE}"
_NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]


def programs() -> Path | None:
    initdb = shutil.which("initdb", path=os.environ.get(PROGRAMS_VARIABLE))
    folder = Path(initdb).resolve().parent if initdb else None
    return folder if folder and any(folder.parent.glob("share/**/extension/vector.control")) else None


class Postgres:
    """Listens on loopback, and trusts its callers. Its files go into a new folder under `parent`."""

    def __init__(self, parent: Path | None = None, *settings: str) -> None:
        if not (found := programs()):
            raise RuntimeError(MISSING)
        self.programs, self.port = found, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="dlos-postgres-", dir=parent))
        self._settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root. Popen's own `user` would need a fork, which upsets gRPC's threads.
        self._account = [] if os.geteuid() else AS_NOBODY
        if self._account:
            os.chown(self.folder, _NOBODY, _NOBODY)
        making = [str(found / "initdb"), "-D", ".", "-U", "dlos", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(self._account + making, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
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
            self.process = subprocess.Popen(self._account + command, cwd=self.folder, stderr=log)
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

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and nothing answers on them."""
        first = psutil.Process(self.process.pid)
        first.suspend()
        processes = self.processes()
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def stop(self, *, crash: bool = False) -> None:
        """After a crash, the next start has to recover from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)
