"""One server's life is backed up under writes, and must hold wherever it is restored."""

import os
import re
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command as alembic
from alembic.config import Config

from dlos.features.backup.folder import write_checksums
from dlos.store.database import Database, in_utc
from dlos.store.inspection import read_only
from dlos.store.tables import feedback, metadata
from dlos_sdk import Client, Decision

RULES = {"default": "extends = []\n[checkers.puppet]"}
DOCUMENTED = re.findall(r"^pg_.*", (Path(__file__).parents[3] / "docs/backup.md").read_text(), re.MULTILINE)


def judge(client, risk, output="Fine.", action=None, **fields):
    unit = {"axis": "AXIS_FCS", "risk": risk, "end": len(output)} | ({"action": action} if action else {})
    return client.validate(output, metadata={"do": "return", "response": {"units": [unit]}}, **fields)


@pytest.fixture(scope="module")
def life(start_server, command, eventually, tmp_path_factory):
    folder, answered, stop = tmp_path_factory.mktemp("backups") / "monday", [], threading.Event()
    with start_server(**RULES) as server, ThreadPoolExecutor() as threads:
        client = server.client
        for number in range(120):
            judged = judge(client, 0.4 if number % 2 else 0.05, f"Answer number {number}.")
            client.feedback(judged.request_id, accepted=not number % 2)
        learned = client.evolve("default", apply=True, author="ops")
        assert learned.applied
        client.add_documents("手册", {"returns.md": b"Unused items can be returned within 30 days."})
        blocked = judge(client, 1, "No\0.", action="ACTION_BLOCK")
        assert blocked.decision == Decision.DECISION_BLOCK
        record = client.get_decision(blocked.request_id)
        making = ("keys", "create", "ops", "--scope", "admin", "--scope", "validate", "--json", "--data", server.data)
        key, revoked = (command(*making).lines[0] for _ in range(2))
        assert command("keys", "revoke", revoked["key"]["id"], "--data", server.data).status == 0
        (trail,) = command("audit", "verify", "--json", "--data", server.data).lines
        client = Client(server.grpc, api_key=key["secret"])

        def write():
            while not stop.is_set():
                answered.append(judge(client, 0, session_id="busy").request_id)

        writing = threads.submit(write)
        try:
            eventually(lambda: len(answered) > 2)
            before = list(answered)
            made = command("backup", folder, "--data", server.data)
            eventually(lambda: len(answered) > len(before) + 2)
        finally:
            stop.set()
        writing.result()
        client.close()
    assert made.out == f"Copied the database and 1 collection to {folder}.\n"
    secrets = {"key": key["secret"], "revoked": revoked["secret"], "head": trail["head"]}
    return SimpleNamespace(folder=folder, answered=before, record=record, version=learned.active_version, **secrets)


def assert_it_all_holds(life, server, command):
    for key, status in ((life.revoked, 401), ("none", 401), (life.key, 200)):
        server.http.headers["authorization"] = f"Bearer {key}"
        assert server.http.get("/v1/versions").status_code == status
    with Client(server.grpc, api_key=life.key) as client:
        assert_the_records_hold(life, server, client)
    # The trail has grown since, from the head that it had.
    verified = command("audit", "verify", "--expect", life.head, "--server", server.grpc, DLOS_API_KEY=life.key)
    assert (verified.status, "the trail is whole" in verified.out, life.head in verified.out) == (0, True, False)


def assert_the_records_hold(life, server, client):
    assert client.get_decision(life.record.response.request_id) == life.record
    assert all(client.get_decision(request_id) for request_id in life.answered)
    assert "30 days" in str(client.search_collection("手册", "returns"))
    assert client.add_documents("手册", {"more.md": b"It is red."}).collection.documents == 2
    talk = client.get_conversation("busy")
    # A decision and its turn are one commit.
    assert talk.version >= len(life.answered) and client.get_decision(talk.request_id)
    flagged = judge(client, 0.4, session_id="busy")
    assert (flagged.rule_set_version, flagged.decision) == (life.version, Decision.DECISION_REWRITE)
    client.feedback(flagged.request_id, accepted=False)
    assert client.evolve("default").labels == 121
    server.http.post("/v1/versions/rollback", json={"author": "ops"}).raise_for_status()
    assert judge(client, 0.4).decision == Decision.DECISION_PASS


def rows_of(engine):
    def plain(row):
        return repr([in_utc(value) if isinstance(value, datetime) else value for value in row])

    with engine.connect() as connection:
        return {t.name: sorted(map(plain, connection.execute(t.select()))) for t in metadata.sorted_tables}


def test_a_restored_folder_serves_as_before(life, command, start_server, tmp_path):
    assert subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=life.folder).returncode == 0
    assert {path.stat().st_mode & 0o077 for path in (life.folder, *life.folder.rglob("*"))} == {0}
    assert command("restore", life.folder, "--check").out.startswith("The backup is sound.")
    (tmp_path / "data/knowledge/default").mkdir(parents=True)
    assert command("restore", life.folder, "--data", tmp_path / "data").status == 0
    with start_server(folder=tmp_path, **RULES) as server:
        assert_it_all_holds(life, server, command)
        refused = command("restore", life.folder, "--data", server.data)
        assert (refused.status, "already holds dlos.db" in refused.err) == (2, True)


def test_it_moves_to_postgresql_and_through_the_documented_dump(life, command, start_server, postgres, tmp_path):
    first, second = postgres.new_database(), postgres.new_database()
    no_vector = command("restore", life.folder, DLOS_DATABASE=f"{first}?options=-cextension_control_path%3D/nowhere")
    assert (no_vector.status, "install pgvector" in no_vector.err) == (2, True), no_vector.err
    moved = command("restore", life.folder, "--data", tmp_path / "unused", DLOS_DATABASE=first)
    assert moved.status == 0, moved.err
    with closing(Database(tmp_path, first)) as database:
        assert rows_of(database.reader) == rows_of(read_only(life.folder / "dlos.db"))
    assert "already holds" in command("restore", life.folder, DLOS_DATABASE=first).err
    refused = command("backup", tmp_path / "unused", DLOS_DATABASE=first)
    assert (refused.status, DOCUMENTED[0] in refused.err, (tmp_path / "unused").exists()) == (2, True, False)

    with psycopg.connect(second, autocommit=True) as connection:
        connection.execute("CREATE ROLE restorer LOGIN; CREATE EXTENSION vector")
        connection.execute(f"ALTER DATABASE {connection.info.dbname} OWNER TO restorer")
    second = second.replace("dlos@", "restorer@")
    for line, url in zip(DOCUMENTED, (first, second), strict=True):
        variables = {"DLOS_DATABASE": url, "PATH": f"{postgres.programs}:{os.environ['PATH']}"}
        subprocess.run(line, shell=True, check=True, cwd=tmp_path, env=variables)
    with start_server(env={"DLOS_DATABASE": second}, **RULES) as server:
        assert_it_all_holds(life, server, command)


def test_an_older_release_moves_whole_or_not_at_all(command, postgres, tmp_path):
    engine, url = sa.create_engine(f"sqlite:///{tmp_path}/dlos.db"), postgres.new_database()
    row = {"tenant": "t", "rule_set": "r", "request_id": "1", "accepted": True, "feedback": b""}
    row["created_at"] = datetime.now(UTC)

    def change(*statements):
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "dlos.store:migrations")
            alembic.upgrade(config, "0003")
            for statement in statements:
                connection.execute(statement)
        write_checksums(tmp_path)
        return command("restore", tmp_path, DLOS_DATABASE=url)

    # Only PostgreSQL holds a text to its column's length.
    failed = change(*(feedback.insert().values(source=source, **row) for source in ["a"] * 150 + ["secret" * 99]))
    assert (failed.status, "too long" in failed.err, "secret" in failed.err) == (2, True, False)
    assert change(feedback.delete().where(feedback.c.revision > 2)).out.endswith("PostgreSQL, with 2 rows.\n")
    assert command("restore", tmp_path, "--check").status == 0
    with closing(Database(tmp_path, url)) as database, database.reader.begin() as connection:
        assert connection.scalar(feedback.insert().values(source="b", **row).returning(feedback.c.revision)) == 152


def flip_a_byte(folder):
    with (folder / "knowledge/default/手册.db").open("r+b") as file:
        file.seek(5000)
        file.write(b"\xaa")


def make_newer(folder):
    with closing(sqlite3.connect(folder / "dlos.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    write_checksums(folder)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (flip_a_byte, "手册.db' does not match"),
        (lambda folder: shutil.rmtree(folder / "knowledge"), "手册.db' is missing"),
        (lambda folder: (folder / "SHA256SUMS").write_text(""), "'dlos.db' does not match"),
        (lambda folder: (folder / "SHA256SUMS").write_text("0  ../dlos.db"), "'../dlos.db' is missing"),
        (lambda folder: (folder / "SHA256SUMS").unlink(), "no finished backup"),
        (lambda folder: (folder / "dlos.db-wal").write_text("later"), "was written to"),
        (make_newer, "newer DLOS"),
    ],
)
def test_a_spoilt_backup_restores_nothing(life, command, tmp_path, spoil, cause):
    spoil(folder := shutil.copytree(life.folder, tmp_path / "backup"))
    for flags in (["--check"], ["--data", tmp_path / "data"]):
        refused = command("restore", folder, *flags)
        assert (refused.status, cause in refused.err) == (2, True), refused.err
    assert not (tmp_path / "data").exists()


def test_a_backup_that_cannot_be_made_leaves_nothing(life, command, tmp_path):
    data, new = shutil.copytree(life.folder, tmp_path / "data"), tmp_path / "new"
    assert "holds no decision log" in command("backup", new, "--data", tmp_path / "typo").err
    assert "already holds" in command("backup", life.folder, "--data", data).err
    assert "Not a directory" in command("backup", data / "dlos.db/new", "--data", data).err
    with (data / "knowledge/default/手册.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    assert "手册.db: is damaged" in command("backup", new, "--data", data).err
    assert list(new.iterdir()) == []
