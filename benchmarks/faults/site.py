"""One database and the servers on it, for the length of a scenario."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Literal, Self

import psycopg

from benchmarks.faults.requests import RULES
from benchmarks.postgres import Postgres
from benchmarks.server import DLOS, Server
from dlos.store.database import FILE_NAME

Engine = Literal["sqlite", "postgresql"]
ENGINES: tuple[Engine, ...] = ("sqlite", "postgresql")


class Site:
    """The database's files go on `disk`, if one is given."""

    def __init__(self, engine: Engine, disk: Path | None = None) -> None:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dlos-faults-")))
            self._postgres = stack.enter_context(Postgres(disk)) if engine == "postgresql" else None
            self._url = self._postgres and self._postgres.new_database()
            self._stack = stack.pop_all()
        self._data = (disk or self.folder) / "data"
        self._servers = 0
        (self.folder / "default.toml").write_text(RULES)

    @property
    def postgres(self) -> Postgres:
        assert self._postgres, "this site is on SQLite"
        return self._postgres

    def server(self, program: Sequence[str] = DLOS) -> Server:
        self._servers += 1
        folder = self.folder / f"server-{self._servers}"
        if not self._url:
            folder.mkdir()
            self._data.mkdir()
            (folder / "data").symlink_to(self._data)
        # Set either way, so that a database in the caller's environment is never the one that is harmed.
        env = {"DLOS_DATABASE": self._url or ""}
        rules = [self.folder / "default.toml"]
        return self._stack.enter_context(Server(folder, rules=rules, env=env, fixed_ports=True, program=program))

    def rows(self, query: str) -> list[Any]:
        """Past DLOS, with the engine's own driver."""
        if self._url:
            with psycopg.connect(self._url) as connection:
                return connection.execute(query).fetchall()
        with closing(sqlite3.connect(self._data / FILE_NAME)) as file:
            return file.execute(query).fetchall()

    def stored_bytes(self) -> int:
        """Tables and indexes, without the write-ahead log."""
        in_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.rows("SELECT pg_database_size(current_database())" if self._url else in_sqlite)[0][0])

    def damage(self) -> list[str]:
        """What the engine's own check of its tables and indexes finds."""
        if not self._url:
            return [line for (line,) in self.rows("PRAGMA integrity_check") if line != "ok"]
        command = [str(self.postgres.programs / "pg_amcheck"), "--install-missing", "--heapallindexed", self._url]
        check = subprocess.run(command, capture_output=True, text=True, timeout=120)
        return [f"pg_amcheck: {check.stdout}{check.stderr}"] if check.returncode else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
