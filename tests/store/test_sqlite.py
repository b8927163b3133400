import asyncio
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from dlos.sqlite import has_checkpoint_race
from dlos.store.database import Database


@pytest.mark.parametrize(
    ("version", "races"),
    [("3.40.1", True), ("3.44.6", False), ("3.46.1", True), ("3.50.7", False), ("3.51.2", True), ("3.51.3", False)],
)
def test_the_versions_whose_checkpoints_race(version, races):
    assert has_checkpoint_race(tuple(map(int, version.split(".")))) is races


def test_a_checkpoint_runs_on_the_writers_thread(tmp_path):
    threads = {}

    def note(_connection, _cursor, statement, *_):
        threads[statement] = threading.current_thread()

    with closing(Database(tmp_path)) as database:
        sa.event.listen(database.reader, "before_cursor_execute", note)
        writer = asyncio.run(database.transact(lambda _: threading.current_thread()))
        asyncio.run(database.empty_journal())
    assert threads["PRAGMA wal_checkpoint(TRUNCATE)"] is writer
