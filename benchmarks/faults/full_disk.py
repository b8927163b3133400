"""The database's disk fills up under load, and is cleared."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.faults.outages import outage
from benchmarks.faults.site import Engine, Site
from benchmarks.faults.small_disk import on_small_disk
from benchmarks.faults.targets import Target
from benchmarks.postgres import Postgres

_WAL_SEGMENTS = 16


def full_disk(engine: Engine, seconds: float) -> list[Target]:
    return on_small_disk(partial(_tables_full, engine, seconds))


def full_wal(seconds: float) -> list[Target]:
    return on_small_disk(partial(_wal_full, seconds))


def _tables_full(engine: Engine, seconds: float, disk: Path) -> list[Target]:
    with Site(engine, disk) as site:
        return outage(site, _filled(disk), seconds)


def _wal_full(seconds: float, disk: Path) -> list[Target]:
    with Site("postgresql", disk) as site:
        note = Target("note", "with no room for its write-ahead log PostgreSQL stops; it is started again, DLOS is not")
        return [note, *outage(site, _out_of_wal(site.postgres, disk), seconds)]


@contextmanager
def _filled(disk: Path) -> Iterator[None]:
    assert disk.is_mount(), "only a disk of its own may be filled"
    with (disk / "filler").open("wb", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
    yield
    (disk / "filler").unlink()


@contextmanager
def _out_of_wal(postgres: Postgres, disk: Path) -> Iterator[None]:
    # Connected first, since a new connection needs room too.
    with psycopg.connect(postgres.url(), autocommit=True) as connection, _filled(disk):
        # The load alone would take minutes to use up the segments that exist.
        with suppress(psycopg.OperationalError):
            for _ in range(_WAL_SEGMENTS):
                connection.execute("SELECT pg_logical_emit_message(true, 'filler', ''), pg_switch_wal()")
        if not connection.broken:
            raise RuntimeError("PostgreSQL did not run out of room for its write-ahead log")
        yield
        postgres.stop(crash=True)
    postgres.start()
