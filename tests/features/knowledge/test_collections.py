import base64
import json
import os
import pty
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.server import DLOS
from commands import dlos
from dlos_sdk import CallError, Decision

# For slow tests of the commands. test_shelves.py tries what the engines do differently.
sqlite_only = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)


def knowledge(*arguments):
    return dlos("knowledge", *arguments)


def write(folder, **files):
    for name, text in files.items():
        path = folder / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def listed(server, name):
    return server.http.get("/v1/knowledge", params={"collection": name}).json()


def names(server, name):
    return [document["name"] for document in listed(server, name)["documents"]]


@sqlite_only
def test_adding_again_updates_what_changed_under_a_running_server(shop, tmp_path):
    folder = tmp_path / "help"
    write(
        folder, hours_md="We open at 9:00.", old_txt="Old news.", fees__post_txt="Post costs $4.", bad_json="{", _git=""
    )
    first = knowledge("add", "help", folder, *shop.flags)
    assert (first.returncode, names(shop, "help")) == (1, ["help/fees/post.txt", "help/hours.md", "help/old.txt"])
    assert "help/bad.json: line 1 is not JSON" in first.stderr
    assert shop.client.validate("We open at 9:00.", knowledge="help").decision == Decision.DECISION_PASS

    (folder / "old.txt").unlink()
    write(folder, hours_md="We open at 10:30.", bad_json='{"gift wrap": true}')
    write(tmp_path, other__help__hours_md="The depot opens at 6:00.")
    paths = (folder, folder / "hours.md", tmp_path / "other/help")
    report = json.loads(knowledge("add", "help", *paths, *shop.flags, "--json").stdout)
    assert [report[key] for key in ("added", "updated", "unchanged", "removed")] == [2, 1, 1, ["help/old.txt"]]
    assert "other/help/hours.md" in names(shop, "help")
    assert shop.client.run("We open at 9:00.", knowledge="help", max_rewrites=0).decision == Decision.DECISION_BLOCK


@sqlite_only
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_shows_progress_and_changes_nothing(shop, tmp_path, how):
    name = f"cut{how}"
    shop.client.add_documents(name, {"a.txt": b"The gate is blue."})
    before = listed(shop, name)
    write(tmp_path, a_txt="The gate is red.", b_txt="\n".join(f"Berth {n} is free. " * 20 for n in range(20_000)))
    screen, terminal = pty.openpty()
    command = [*DLOS, "knowledge", "add", name, tmp_path / "a.txt", tmp_path / "b.txt", *shop.flags]
    # Tests that run as a background job would hand down an ignored SIGINT.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stderr=terminal, env=env, preexec_fn=as_in_a_terminal) as child:
        os.close(terminal)
        shown = b""
        while b"1/2" not in shown:
            shown += os.read(screen, 4096)
        assert listed(shop, name) == before
        with pytest.raises(CallError, match="is being changed"):
            shop.client.add_documents(name, {"c.txt": b"Later."})
        child.send_signal(how)
        with suppress(OSError):
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert (child.returncode, listed(shop, name)) == (130 if how == signal.SIGINT else -how, before)
    assert shop.client.search_collection(name, "gate").hits[0].passage.text == "The gate is blue."
    assert shop.client.add_documents(name, {"c.txt": b"Later."}).added == 1


@sqlite_only
def test_the_commands_work_through_a_server(shop, tmp_path):
    write(tmp_path, trips__boat_md="# Ferry\nThe crossing takes 40 minutes.", trips__bus_md="The bus is yellow.")
    server = ("--server", shop.grpc)
    assert "2 added" in knowledge("add", "trips", tmp_path / "trips", *server).stdout
    assert "trips/trips/boat.md, Ferry" in knowledge("search", "trips", "渡轮要多久", "--limit", 1, *server).stdout
    assert "trips/bus.md" in knowledge("list", "trips", *shop.flags).stdout
    assert "2 removed" in knowledge("remove", "trips", "trips/", *server).stdout
    assert not shop.client.search_collection("trips", "ferry").hits


@sqlite_only
def test_two_files_of_one_name_both_stay_through_a_server(shop, tmp_path):
    write(tmp_path, kitchen__prices_md="The scale costs $22.", garden__prices_md="The hose costs $47.")
    for folder in ("kitchen", "garden"):
        assert "1 added" in knowledge("add", "home", tmp_path / folder / "prices.md", "--server", shop.grpc).stdout
    assert names(shop, "home") == ["garden/prices.md", "prices.md"]


def test_a_command_works_on_one_tenants_collections(shop):
    shop.client.add_documents("ours", {"a.txt": b"The gate is blue."})
    assert "There is no collection." in knowledge("list", "--tenant", "acme", *shop.flags).stdout
    assert "ours" in knowledge("list", *shop.flags).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--tenant", "../x"), "must be 1 to 64"),
        (("--tenant", "a", "--server", "127.0.0.1:0"), "the key in DLOS_API_KEY decides the tenant"),
    ],
)
def test_a_tenant_that_cannot_be_meant_is_refused(flags, cause):
    refused = knowledge("list", *flags)
    assert (refused.returncode, cause in refused.stderr) == (2, True)


def test_replicas_share_a_collection(postgres_shop, start_server):
    one, claim = postgres_shop.client, "The ferry leaves at 9:30."
    with start_server(f'database = "{postgres_shop.database}"') as replica:
        other = replica.client
        one.add_documents("shared", {"ferry.txt": claim.encode()})
        assert other.validate(claim, knowledge="shared").decision == Decision.DECISION_PASS
        assert "Rhône located in France" in other.validate("Lyon is in Germany.", knowledge="docs").findings[0].message
        assert one.validate(claim, knowledge="shared").decision == Decision.DECISION_PASS
        other.add_documents("shared", {"ferry.txt": b"The ferry leaves at 11:00."})
        assert "11:00" in one.validate(claim, knowledge="shared").findings[0].message
        postgres_shop.http.post("/v1/knowledge/remove", json={"collection": "shared", "all": True})
        with pytest.raises(CallError, match="there is no collection 'shared'"):
            other.validate(claim, knowledge="shared")


def test_removing_leaves_no_trace_and_the_version_follows_the_content(shop):
    files = {f"{n}.txt": f"Locker {n} is on floor {n}.".encode() for n in range(12)}
    first = shop.client.add_documents("lockers", files).collection.version
    assert shop.client.add_documents("lockers", {"x.txt": b"The zebrafish swims."}).collection.version != first
    assert shop.client.search_collection("lockers", "斑马鱼游泳").hits[0].passage.place.document == "x.txt"
    with pytest.raises(CallError, match=r"no document 'y\.txt', so nothing was removed"):
        shop.client.remove_documents("lockers", ["x.txt", "y.txt"])
    assert shop.client.remove_documents("lockers", ["x.txt"]).collection.version == first
    assert len(shop.client.search_collection("lockers", "zebrafish", limit=100).hits) == 12
    assert not any(b"zebrafish" in path.read_bytes() for path in shop.data.rglob("lockers.db*"))
    assert any(shop.data.rglob("lockers.db")) != bool(shop.database)

    assert shop.http.post("/v1/knowledge/remove", json={"collection": "lockers"}).status_code == 400
    assert shop.http.post("/v1/knowledge/remove", json={"collection": "lockers", "all": True}).json()["removed"] == 12
    assert "lockers" not in [each.name for each in shop.client.list_collections().collections]
    assert shop.client.add_documents("lockers", files).collection.version == first


def test_a_file_that_can_no_longer_be_read_keeps_its_old_text(shop):
    before = shop.client.add_documents("kept", {"a.json": b'{"colour": "red"}'}).collection
    report = shop.client.add_documents("kept", {"a.json": b"{"})
    assert (report.collection, report.faults[0].name) == (before, "a.json")


@pytest.mark.parametrize(
    ("in_file", "in_row", "cause", "mends"),
    [
        ("UPDATE state SET model = 'old', version = 'old'", "model = 'old', version = 'old'", "another model", True),
        ("PRAGMA user_version = 99", "format = 99", "newer DLOS", False),
    ],
)
def test_a_collection_from_another_model_or_release_says_so(shop, in_file, in_row, cause, mends):
    name = cause.replace(" ", "-")
    shop.client.add_documents(name, {"a.txt": b"The gate is blue."})
    if shop.database:
        with psycopg.connect(shop.database) as db:
            db.execute(f"UPDATE knowledge_collections SET {in_row} WHERE name = %s", [name])
    else:
        (path,) = shop.data.rglob(f"{name}.db")
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(in_file)
    assert cause in shop.client.validate("The gate is blue.", knowledge=name).findings[0].message
    assert "docs" in [each.name for each in shop.client.list_collections().collections]
    if mends:
        shop.client.add_documents(name, {"b.txt": b"The door is red."})
        assert shop.client.validate("The gate is blue.", knowledge=name).decision == Decision.DECISION_PASS


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"collection": "../x"}, "collection"),
        ({"collection": "own"}, "collection"),
        ({"documents": []}, "documents"),
        ({"documents": [{"name": "a.txt", "content": "Plain text."}]}, "documents[0].content"),
        ({"documents": [{"name": "a.txt"}, {"name": "a.txt"}]}, "documents[1].name"),
    ],
)
def test_a_bad_order_names_its_field(shop, body, field):
    sound = {"collection": "new", "documents": [{"name": "a.txt", "content": base64.b64encode(b"One.").decode()}]}
    answer = shop.http.post("/v1/knowledge/add", json=sound | body)
    assert (answer.status_code, answer.json()["error"]["field"]) == (400, field)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*"\"'*^:-+(){}\\%\0中", "NEAR", " NOT ", " OR ", "terms:", "what's", "3.5"]), max_size=12)
)
def test_no_text_is_syntax_in_a_search(shop, parts):
    hits = shop.client.search_collection("docs", "".join(parts) + " NOT ceramic lid").hits
    assert "ceramic lid" in hits[0].passage.text


@sqlite_only
def test_the_manual_shows_what_its_example_gives(shop):
    root = Path(__file__).parents[3]
    assert knowledge("add", "manual", root / "examples/handbook", *shop.flags).returncode == 0
    manual = (root / "docs/knowledge.md").read_text("utf-8")
    (price,) = shop.client.validate("It costs $45.", prompt="How much is the Aero X200?", knowledge="manual").findings
    assert price.message in manual
    assert f"docs/{price.evidence[0].id.removeprefix('manual/')}: “{price.evidence[0].quote}”" in manual
    (place,) = shop.client.validate("Lyon is in Germany.", knowledge="manual").findings
    assert place.message.removesuffix(" Correct the claim.") in manual
