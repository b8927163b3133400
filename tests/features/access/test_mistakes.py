"""What an operator types by mistake."""

import os
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from commands import dlos
from dlos.features.access.days import days_of
from dlos.features.audit.dates import time_of


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["decisions", "--session", ""], "must not be empty"),
        (["decisions", "--since", "2026-02-01", "--until", "2026-01-31"], "since: is after until"),
        (["erase", os.fsdecode(b"\xff")], "not UTF-8"),
        (["keys", "create", "a", "--scope", "validate", "--pin", "defualt"], "does not exist"),
    ],
)
def test_it_is_named(server, tmp_path, arguments, said):
    with (
        closing(sqlite3.connect(server.data / "dlos.db")) as live,
        closing(sqlite3.connect(tmp_path / "dlos.db")) as copy,
    ):
        live.backup(copy)
    assert said in dlos(*arguments, "--data", tmp_path).stderr


def test_open_ends_of_a_period():
    assert days_of("", "2020-02-10") == (date(2020, 2, 1), date(2020, 2, 10))
    assert time_of("until", "9999-12-31", ends=True).year == 9999
