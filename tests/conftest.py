"""The tests run the real server with the real models. The first run downloads them.

A server takes over a gigabyte, so one that a folder shares has package scope, and ends with that folder.
"""

import os
import time
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

import commands
from benchmarks.postgres import MISSING, Postgres, programs
from benchmarks.server import Server, install_plugins

# So that a server is the same on a large machine as on a small one.
os.environ.setdefault("DLOS_WORKERS", "0")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TEST_PLUGINS = (
    "puppet",
    "second_puppet",
    "screener",
    "rule_keeper",
    "wants_model",
    "broken_import",
    "old_protocol",
    "misspelt_hook",
    "never_starts",
)
# Two servers share the cores, and a model's threads would spin for each other. `server` keeps the default.
ONE_THREAD = {"DLOS_MODELS__THREADS": "1"}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "rules").mkdir()
    (folder / "rules/bilingual.toml").write_text('languages = ["en", "zh"]')
    (folder / "rules/thorough.toml").write_text('profile = "accurate"')
    with Server(folder, rules=[folder / "rules"]) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture(scope="session")
def plugin_env(tmp_path_factory):
    return install_plugins(tmp_path_factory.mktemp("plugins"), Path(__file__).with_name("puppets.py"), TEST_PLUGINS)


@pytest.fixture(scope="session")
def dlos(plugin_env):
    """Runs a command, with the test plugins installed unless `env` says otherwise."""
    return partial(commands.dlos, env=plugin_env)


@pytest.fixture(scope="session")
def start_server(tmp_path_factory, plugin_env):
    """Starts a server with the test plugins installed, and rule sets given as TOML by name."""

    def start(config="", folder=None, env=(), **rule_sets):
        folder = folder or tmp_path_factory.mktemp("server")
        for name, text in rule_sets.items():
            (folder / f"{name}.toml").write_text(text)
        rules = [folder / f"{name}.toml" for name in rule_sets]
        return Server(folder, config=config, rules=rules, env=plugin_env | ONE_THREAD | dict(env))

    return start


@pytest.fixture(scope="session")
def lacking():
    """Skips for a user who lacks an extra program, and fails in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def postgres(lacking):
    """Shared, so a test that stops PostgreSQL starts one of its own."""
    if not programs():
        lacking(MISSING)
    # The time zone is not UTC, so that no query can rely on it.
    with Postgres(None, "fsync=off", "timezone=Pacific/Kiritimati") as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Runs a test on each engine, with an empty database. None stands for SQLite."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture(scope="session")
def built(lacking):
    """Finds a program that `.ci/clients` has built."""

    def find(name):
        program = Path(__file__).parent.parent / ".ci/work/clients" / name
        if not program.exists():
            lacking(f"{name} is not built; run .ci/clients")
        return program

    return find


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return result

    return wait
