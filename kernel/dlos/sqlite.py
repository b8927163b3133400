"""The one SQLite that DLOS opens files with. Two in one process would undo each other's locks."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

# The system's may be years old. pysqlite3 brings a recent one, but has no wheel for every platform.
if TYPE_CHECKING or not find_spec("pysqlite3"):
    import sqlite3
else:
    from pysqlite3 import dbapi2 as sqlite3

__all__ = ["has_checkpoint_race", "sqlite3"]


def has_checkpoint_race(version: tuple[int, ...]) -> bool:
    """Whether a checkpoint beside another connection's commit can corrupt a file: SQLite's "WAL-reset bug"."""
    return not (version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45))
