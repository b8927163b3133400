"""Behind a real PgBouncer, which hands its one connection to another client after each transaction."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from benchmarks.ports import free_port
from benchmarks.postgres import AS_NOBODY
from dlos.features.knowledge.chunk import Chunk, Content
from dlos.features.knowledge.collection import Known
from dlos.features.knowledge.library import Library
from dlos.store.database import Database
from dlos.store.tables import api_keys


@pytest.fixture
def pooled(postgres, lacking, eventually):
    program = shutil.which("pgbouncer") or lacking("pgbouncer is not on PATH")
    name, port = postgres.new_database().rpartition("/")[2], free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=dlos\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )

        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", port))

        with subprocess.Popen([*AS_NOBODY * (not os.geteuid()), program, "-q", "pgbouncer.ini"], cwd=folder) as pooler:
            try:
                eventually(listens)
                yield f"postgresql://dlos@127.0.0.1:{port}/{name}"
            finally:
                pooler.kill()


def test_two_replicas_repeat_their_statements_through_one_connection(pooled, tmp_path):
    async def work(database, number):
        with closing(Library(tmp_path, database.url)) as library:
            for turn in range(8):
                for run in (database.transact, database.read):
                    assert await run(lambda db: db.scalar(sa.select(sa.func.count()).select_from(api_keys))) == 0
                with library.change("acme", "docs") as change:
                    change.put(f"{number}-{turn}", Known("", "a", ""), Content([Chunk("Kettles")]), [bytes([1, 2])])
                    change.prepare("model")
                    change.commit()
            return library.state("acme", "docs").documents

    with closing(Database(tmp_path, pooled)) as first, closing(Database(tmp_path, pooled)) as second:
        assert [asyncio.run(work(database, n)) for n, database in enumerate((first, second))] == [8, 16]
    # A newer PgBouncer hides prepared statements' clashes, but still leaves them on the server.
    with psycopg.connect(pooled) as connection:
        assert connection.execute("SELECT statement FROM pg_prepared_statements").fetchall() == []


def test_a_url_with_several_hosts_reaches_the_one_that_answers(postgres, tmp_path):
    name = postgres.new_database().rpartition("/")[2]
    url = f"postgresql://dlos@127.0.0.1:{free_port()},127.0.0.1:{postgres.port}/{name}?target_session_attrs=read-write"
    with closing(Database(tmp_path, url)) as database, closing(Library(tmp_path, database.url)) as library:
        assert asyncio.run(database.read(lambda db: db.scalar(sa.func.current_database()))) == name
        assert list(library.collections("acme")) == []
