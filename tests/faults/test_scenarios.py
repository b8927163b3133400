"""One short round of each fault that `python -m benchmarks.faults` causes."""

import pytest

from benchmarks.faults.full_disk import full_disk
from benchmarks.faults.kills import killed_replica, killed_server
from benchmarks.faults.outages import restarted_database
from benchmarks.faults.rolling import rolling_restart
from benchmarks.faults.small_disk import obstacle
from benchmarks.postgres import MISSING, programs


@pytest.fixture
def postgres_installed(lacking):
    if not programs():
        lacking(MISSING)


def assert_met(targets):
    assert {target.met for target in targets} - {None} == {True}, "\n".join(map(str, targets))


def test_a_kill_loses_no_answered_decision_on_sqlite():
    assert_met(killed_server("sqlite", 0, rounds=1))


def test_a_kill_loses_no_answered_decision_on_postgresql(postgres_installed):
    assert_met(killed_server("postgresql", 0, rounds=1))


def test_a_full_disk_gives_clear_errors_and_no_damage(lacking):
    if reason := obstacle():
        lacking(reason)
    assert_met(full_disk("sqlite", 0))


def test_the_server_outlives_a_crash_of_its_database(postgres_installed):
    assert_met(restarted_database(0, crash=True))


def test_a_conversation_goes_on_when_its_replica_is_killed(postgres_installed):
    assert_met(killed_replica(0))


def test_a_rolling_restart_fails_no_call(postgres_installed):
    assert_met(rolling_restart(0, balanced=True))
