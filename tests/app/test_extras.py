"""A setting that needs a library which a plain install lacks says what to install."""

import sys

import pytest

from dlos.config import Config, TraceSettings
from dlos.core.errors import SetupError
from dlos.features.doctor.database import examine_database
from dlos.features.doctor.network import examine_peers
from dlos.store.database import Database
from dlos.traces import start_traces


def test_postgresql_without_its_driver(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    url = "postgresql://dlos@127.0.0.1:1/dlos"
    with pytest.raises(SetupError, match=r"database: needs the extra `postgres`.*pip install '\.\[postgres\]'"):
        Database(tmp_path, url)
    (trouble,) = examine_database(Config(database=url))
    assert "pip install '.[postgres]'" in trouble.remedy


def test_traces_without_their_exporter(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http", None)
    traces = TraceSettings(endpoint="http://127.0.0.1:1")
    with pytest.raises(SetupError, match=r"traces.endpoint: needs the extra `traces`"):
        start_traces(traces)
    assert "pip install '.[traces]'" in next(examine_peers(Config(traces=traces))).remedy
