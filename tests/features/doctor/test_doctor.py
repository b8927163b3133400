"""Each thing that `dlos doctor` names is provoked here."""

import asyncio
import errno
import inspect
import os
import shutil
import socket
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import joblib
import psycopg
import pytest
import trustme

from benchmarks.postgres import free_port
from commands import dlos
from dlos.config import load_config
from dlos.features.doctor import machine
from dlos.features.doctor.certificates import examine_certificates
from dlos.features.doctor.database import examine_database
from dlos.features.doctor.folders import examine_data, examine_temporary
from dlos.features.doctor.models import examine_models
from dlos.features.doctor.network import examine_access, examine_peers, examine_ports
from dlos.features.doctor.rules import examine_plugins, examine_rules
from dlos.features.doctor.variables import examine_secrets, examine_variables
from dlos.features.knowledge.examination import examine_knowledge
from dlos.inference.catalog import PINNED
from dlos.store.database import Database
from dlos.store.tables import api_keys

ANY_PORTS = ("--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0")
NOW = datetime.now(UTC)


@pytest.fixture
def config(tmp_path):
    def load(text="", **flags):
        (tmp_path / "config.toml").write_text(text)
        usual = {"data": tmp_path / "data", "grpc": "127.0.0.1:0", "http": "127.0.0.1:0"}
        return load_config(tmp_path / "config.toml", **usual | flags)

    return load


@pytest.fixture
def forbid(monkeypatch):
    """Root may write anywhere, so for root the answer is played."""

    def make_read_only(path):
        path.chmod(0o500)
        if os.geteuid() == 0:
            monkeypatch.setattr(os, "access", lambda each, _: bool(Path(each).stat().st_mode & 0o200))

    return make_read_only


def expect(found, *wanted):
    """Each wanted one is a level, and words from its cause or remedy."""
    troubles = list(asyncio.run(found) if inspect.iscoroutine(found) else found)
    assert len(troubles) == len(wanted), troubles
    for trouble, text in zip(troubles, wanted, strict=True):
        level, *words = text.split(" | ")
        assert trouble.level == level and trouble.remedy, trouble
        assert all(word in f"{trouble.cause} {trouble.remedy}" for word in words), trouble
    return troubles


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def test_beside_a_sound_server_it_finds_nothing_wrong(server):
    flags = ["--data", server.data, "--grpc", server.grpc, "--http", server.url.removeprefix("http://")]
    ran = dlos("doctor", *flags)
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    assert ran.stdout.count(f"is in use by dlos serve (process {server.process.pid})\n") == 2
    rows = [line.split() for line in ran.stdout.splitlines()]
    assert all(["ok", area] in rows for area in ("config", "rules", "data", "database", "plugins", "models"))


def test_an_sqlite_whose_checkpoints_race_is_named(config, monkeypatch):
    monkeypatch.setattr("dlos.sqlite.sqlite3.sqlite_version_info", (3, 40, 1))
    expect(examine_database(config()), "warning | corrupt | 3.51.3")


def test_it_names_several_things_at_once_and_makes_nothing(command, tmp_path):
    (tmp_path / "bare.toml").write_text("extends = []\n[checkers.fcats]")
    (tmp_path / "config.toml").write_text('default_rule_set = "bare"\nrules = ["bare.toml"]\nmodels.cache = "cache"')
    before = files_under(tmp_path)
    flags = ("--config", tmp_path / "config.toml", "--data", tmp_path / "data", *ANY_PORTS)
    ran = command("doctor", "--json", *flags, DLOS_OFLINE="true")
    assert ran.status == 1
    levels = {line["area"]: line["level"] for line in ran.lines}
    assert [levels[area] for area in ("variables", "plugins", "models", "data")] == ["error", "error", "warning", "ok"]
    assert files_under(tmp_path) == before


@pytest.mark.parametrize(
    ("text", "variables", "cause"),
    [
        ("ofline = true", {}, "the nearest valid one is 'offline'"),
        ("grpc = ", {}, "is not valid TOML"),
        (None, {}, "No such file"),
        ("", {"DLOS_MODELS__THREDS": "2"}, "the nearest valid one is 'threads'"),
        ("", {"DLOS_CONCURRENT_REQUESTS": "many"}, "must be a TOML value"),
    ],
)
def test_a_broken_configuration_is_an_answer(command, tmp_path, text, variables, cause):
    if text is not None:
        (tmp_path / "config.toml").write_text(text)
    ran = command("doctor", "--json", "--config", tmp_path / "config.toml", *ANY_PORTS, **variables)
    assert (ran.status, ran.err) == (1, "")
    assert [line["level"] for line in ran.lines] == ["error", "ok", "skipped"]
    assert cause in ran.lines[0]["cause"]


def test_misspelt_variables_are_told_from_those_of_others(config, monkeypatch):
    fine = dict.fromkeys(("API_KEY", "CA", "CERT", "KEY", "SERVICE_HOST", "PORT_8080_TCP_ADDR", "LLM_TOKEN"), "x")
    fine |= {"PORT": "tcp://127.0.0.1:1", "OFFLINE": "true", "TRACES__SAMPLE": "0.5"}
    for name, value in (fine | {"DATABSE": "hunter2", "MODELS_THREADS": "2", "ZEBRA": "hunter2"}).items():
        monkeypatch.setenv(f"DLOS_{name}", value)
    found = examine_variables(config('proxy = { upstream = "http://127.0.0.1:1", api_key_env = "DLOS_LLM_TOKEN" }'))
    found = expect(found, "error | to DLOS_DATABASE", "error | to DLOS_MODELS__THREADS", "warning | DLOS_ZEBRA")
    assert "hunter2" not in str(found)


def test_keys_that_are_not_set(config, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    text = """
        llm.model = "small"
        proxy = { upstream = "http://127.0.0.1:1", api_key_env = "sk-pasted" }
        knowledge.sources.own = { kind = "http", url = "http://127.0.0.1:1", api_key_env = "NO_SUCH_KEY" }
        knowledge.sources.set = { kind = "http", url = "http://127.0.0.1:1", api_key_env = "PATH" }
        plugins.sources.facts.pass_env = ["PATH", "NO_SUCH_KEY"]
    """
    wanted = ("error | proxy.api_key_env", "error | sources.own", "error | OPENAI_API_KEY", "warning | pass_env[1]")
    assert "sk-pasted" not in str(expect(examine_secrets(config(text)), *wanted))


def test_rule_files(config, tmp_path):
    for name, text in {"a": "name = ", "b": "", "c": 'profil = "fast"'}.items():
        (tmp_path / f"{name}.toml").write_text(text)
    (tmp_path / "none").mkdir()
    expect(examine_rules(config('rules = ["a.toml", "b.toml"]'))[0], "error | a.toml | TOML", "error | b.toml | empty")
    expect(examine_rules(config('rules = ["c.toml"]'))[0], "error | c.toml | 'profile'")
    expect(examine_rules(config('rules = ["none"]'))[0], "error | has no .toml file")
    expect(examine_rules(config('default_rule_set = "strikt"'))[0], "error | 'strict'")


def test_plugins_that_do_not_start_or_refuse_their_settings(config, tmp_path, plugin_env, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", plugin_env["PYTHONPATH"])
    monkeypatch.syspath_prepend(plugin_env["PYTHONPATH"])
    rules = 'extends = []\ncheckers = { broken_import = {}, pupet = {}, puppet.settings.risk = "high" }'
    (tmp_path / "own.toml").write_text(rules)
    loaded = config('rules = ["own.toml"]\ndefault_rule_set = "own"')
    found, _ = asyncio.run(examine_plugins(loaded, examine_rules(loaded)[1]))
    expect(found, "error | left_pad", "error | no plugin named 'pupet'", "error | settings.risk")


def test_models_that_are_missing_or_broken(config, tmp_path, monkeypatch, forbid):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    online, offline = config('models.cache = "cache"'), config('models.cache = "cache"\noffline = true')
    expect(examine_models(online, {"fast"}), "warning | dlos models pull")
    expect(examine_models(offline, {"fast"}), "error | offline = true | dlos models import")
    assert not (tmp_path / "cache").exists()

    (folder := tmp_path / "cache" / PINNED["fast"].version).mkdir(parents=True)
    (folder / "model.onnx").write_text("cut short")
    expect(examine_models(offline, {"fast"}), "error | cannot load | delete that folder")
    expect(
        examine_models(config('models = { fast = "own", reader = "shipped" }'), {"fast"}),
        "error | has no model.onnx | models.fast",
    )
    expect(examine_models(config('models.spacy = "no_such_pipeline"'), set()), "error | no_such_pipeline")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    expect(examine_models(online, {"embedding"}), "warning", "error | 100 MB free")
    forbid(tmp_path / "cache")
    expect(examine_models(online, {"embedding"}), "warning", "error | cannot write")


def test_the_data_folder(config, tmp_path, monkeypatch, forbid):
    disk, data = SimpleNamespace(free=10**10), tmp_path / "data"
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    expect(examine_data(config()))
    expect(examine_data(config(data=tmp_path / "config.toml/data")), "error | config.toml is no folder")
    Database(data).close()
    for disk.free, wanted in ((10**6, "error | 1 MB free"), (5 * 10**8, "warning | 500 MB free")):
        expect(examine_data(config()), wanted)
    disk.free = 10**10
    data.chmod(0o755)
    forbid(data / "dlos.db")
    expect(examine_data(config()), "warning | chmod o-rwx", "error | cannot write | dlos.db")
    forbid(data)
    expect(examine_data(config()), "error | cannot write | chown")


def test_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "gone"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    expect(examine_temporary(), "warning | gone cannot be written to")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    expect(examine_temporary(), "error | no temporary folder")


def test_a_schema_of_another_release_is_named_and_left(config, tmp_path, database_url):
    loaded = config(database=database_url)
    expect(examine_database(loaded))
    with closing(Database(loaded.data, database_url)) as database:
        expect(examine_database(loaded))
        for version, wanted in (("0003", "warning | backup"), ("9999", "error | newer DLOS")):
            with database.reader.begin() as connection:
                connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{version}'")
            for _ in range(2):
                expect(examine_database(loaded), wanted)


def test_damaged_sqlite_files(config, tmp_path):
    loaded = config()
    Database(loaded.data).close()
    before = files_under(loaded.data)
    expect(examine_database(loaded))
    assert files_under(loaded.data) == before
    with closing(sqlite3.connect(loaded.data / "dlos.db")) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'decisions'").fetchone()
    with (loaded.data / "dlos.db").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)
    (loaded.data / "knowledge/default").mkdir(parents=True)
    (loaded.data / "knowledge/default/docs.db").write_text("not a database, though long enough for one" * 9)
    expect(examine_database(loaded), "error | dlos.db | dlos restore", "error | docs.db | add its documents again")


def test_postgresql_that_is_away_or_badly_set_up(config, postgres, monkeypatch):
    def found(url):
        return [*examine_database(config(database=url)), *examine_knowledge(config(database=url))]

    away = expect(found(f"postgresql://dlos:hunter2@127.0.0.1:{free_port()}/dlos"), "error | refused")
    assert "hunter2" not in str(away + expect(found("postgresql://dlos:hunter2@x@127.0.0.1/dlos"), "error | %40"))
    expect(found(postgres.url("absent")), "error | does not exist")

    url = postgres.new_database()
    execute(url, "CREATE ROLE doctors_guest LOGIN")
    expect(found(url.replace("dlos@", "doctors_guest@")), "error | may not make tables", "warning | CREATE EXTENSION")
    expect(found(f"{url}?options=-cdefault_transaction_read_only%3Don"), "error | read-only")
    expect(found(f"{url}?options=-cextension_control_path%3D/nowhere"), "warning | lacks it | install pgvector")
    with psycopg.connect(url) as connection:
        expect(found(url))
        assert connection.execute("SELECT extname FROM pg_extension").fetchall() == [("plpgsql",)]
    execute(url, "CREATE DATABASE doctors_latin ENCODING 'LATIN1' TEMPLATE template0")
    expect(found(postgres.url("doctors_latin")), "error | LATIN1")
    for seconds in (-600, 600):
        monkeypatch.setattr(
            "dlos.features.doctor.database.time", SimpleNamespace(time=lambda s=seconds: time.time() + s)
        )
        expect(found(url), "warning | its clock is 600 s")


def test_ports(config, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        expect(examine_ports(config(http=address)), f"error | http: {address} is in use | process {os.getpid()}")
    expect(examine_ports(config(http=address)))
    expect(examine_ports(config(grpc=address, monitor=address)), "error | monitor | the address of grpc")
    expect(examine_ports(config(http="http://127.0.0.1:0")), "error | is not HOST:PORT")
    monkeypatch.setattr(socket.socket, "bind", Mock(side_effect=PermissionError(errno.EACCES, "Permission denied")))
    expect(examine_ports(config()), "error | grpc: cannot listen", "error | http: cannot listen | above 1023")


def test_listening_beyond_loopback(config):
    tls, wide = 'tls = { cert = "a", key = "b" }\n', {"http": "0.0.0.0:0"}
    expect(examine_access(config(grpc="[::1]:0", http="localhost:0")))
    expect(examine_access(config(**wide)), "error | dlos keys create", "warning | unencrypted")
    expect(examine_access(config(tls + 'access.keys = "off"', **wide)), "warning | may do anything")
    expect(examine_access(config(tls.replace("}", ', client_ca = "c" }'), **wide)))
    expect(examine_access(config('access.keys = "required"')), "error | every call is refused")
    with closing(Database(config().data)) as database:
        for change, wanted in (
            (api_keys.insert().values(id="1", tenant="default", key_hash="", key=b""), []),
            (api_keys.update().values(revoked_at=NOW), ["error | none is valid"]),
        ):
            with database.reader.begin() as connection:
                connection.execute(change)
            expect(examine_access(config(tls, **wide)), *wanted)


def test_a_peer_that_does_not_answer(config, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        text = f'proxy.upstream = "http://127.0.0.1:{listener.getsockname()[1]}/v1"\n'
        text += f'traces.endpoint = "http://127.0.0.1:{free_port()}"'
        expect(examine_peers(config(text)), "warning | traces.endpoint | refused")


@pytest.mark.parametrize(
    ("life", "files", "wanted"),
    [
        ((-1, 90), "own.pem own.key ca.pem", None),
        ((-1, 5), "own.pem own.key ca.pem", "warning | expires on"),
        ((-9, -2), "own.pem own.key ca.pem", "error | expired on"),
        ((2, 90), "own.pem own.key ca.pem", "error | is not valid before"),
        ((-1, 90), "own.pem other.key ca.pem", "error | is not the key of"),
        ((-1, 90), "own.pem own.pem ca.pem", "error | no passphrase"),
        ((-1, 90), "own.pem gone.key ca.pem", "error | gone.key: No such file"),
        ((-1, 90), "own.key own.key ca.pem", "error | holds no certificate"),
        ((-1, 90), "own.pem own.key gone.pem", "error | gone.pem: No such file"),
    ],
)
def test_tls_files(config, tmp_path, life, files, wanted):
    authority, (start, end) = trustme.CA(), (NOW + timedelta(days=days) for days in life)
    own = authority.issue_cert("localhost", not_before=start, not_after=end)
    blobs = {"own.pem": own.cert_chain_pems[0], "own.key": own.private_key_pem, "ca.pem": authority.cert_pem}
    for name, blob in (blobs | {"other.key": authority.private_key_pem}).items():
        blob.write_to_path(tmp_path / name)
    cert, key, ca = files.split()
    pair = f'cert = "{cert}", key = "{key}"'
    for text in (
        f'tls = {{ {pair}, client_ca = "{ca}" }}',
        f'plugins.sources.far = {{ address = "127.0.0.1:1", {pair}, ca = "{ca}" }}',
        f'plugins.host = {{ listen = "127.0.0.1:0", {pair} }}\nplugins.sources.far.address = "127.0.0.1:1"\n'
        f'plugins.sources.far.ca = "{ca}"',
    ):
        expect(examine_certificates(config(text)), *filter(None, [wanted]))


def test_a_container_that_is_too_small(config, tmp_path, monkeypatch):
    monkeypatch.setattr("dlos.memory.MEMORY_LIMITS", [limit := tmp_path / "memory.max"])
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    for text, wanted in (("max", []), (15 * 10**8, ["warning | 1500 MB"]), (5 * 10**8, ["error | 500 MB"])):
        limit.write_text(f"{text}\n")
        expect(machine.examine_machine(config(), {"fast", "embedding"}, 0), *wanted)
    limit.unlink()
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    expect(machine.examine_machine(config("models.threads = 8"), set(), 0), "warning | one core", "warning | 8 threads")
