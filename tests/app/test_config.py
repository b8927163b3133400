from pathlib import Path

import pytest

from dlos.config import load_config
from dlos.core.errors import SetupError
from dlos.store.engines import postgres_url


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.delenv("DLOS_WORKERS")

    def load(text="", flags=(), **variables):
        (tmp_path / "dlos.toml").write_text(text)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_config(tmp_path / "dlos.toml", **dict(flags))

    return load


def test_flags_win_over_variables_and_those_over_the_file(loaded, tmp_path):
    config = loaded(
        'grpc = "a:1"\nhttp = "a:2"\ndrain_seconds = 3\n[models]\nthreads = 1\nqueued_pairs = 9\n[tls]\ncert = "c.pem"',
        {"http": "c:2"},
        DLOS_GRPC="b:1",
        DLOS_HTTP="b:2",
        DLOS_DRAIN_SECONDS="",
        DLOS_OFFLINE="True",
        DLOS_RULES='["/rules"]',
        DLOS_MODELS__THREADS="4",
        DLOS_TLS__KEY="/run/k.pem",
        DLOS_LLM__MODEL="4",
        DLOS_ACCESS__KEYS="required",
        DLOS_PLUGINS__SOURCES__LINKS__ADDRESS="links:1",
        DLOS_PORT="tcp://127.0.0.1:1",
    )
    assert (config.grpc, config.http, config.drain_seconds, config.offline) == ("b:1", "c:2", 3, True)
    assert (config.models.threads, config.models.queued_pairs, config.rules) == (4, 9, [Path("/rules")])
    assert (config.tls.cert, config.tls.key) == (tmp_path / "c.pem", Path("/run/k.pem"))
    assert (config.llm.model, config.access.keys) == ("4", "required")
    assert config.plugins.sources["links"].address == "links:1"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("DLOS_MODELS__THREADS", "many", "DLOS_MODELS__THREADS: must be a TOML value"),
        ("DLOS_MODELS__THREDS", "2", "with DLOS_MODELS__THREDS: unknown key .* nearest valid one is 'threads'"),
        ("DLOS_ACESS__KEYS", "required", "nearest valid one is 'access'"),
        ("DLOS_ACCESS__KEYS", "on", "access.keys: .*'required'"),
        ("DLOS_DATABASE", "mysql://u:hunter2@h/d", "database: must be a URL such as postgresql://"),
    ],
)
def test_a_wrong_variable_is_named(loaded, name, value, cause):
    with pytest.raises(SetupError, match=cause) as raised:
        loaded(**{name: value})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["postgresql://u:hun@ter2@h/d", "postgresql://u:hunter2@h:port/d", "postgresql://u:hunter2@a:1,b:port/d"]
)
def test_a_wrong_url_never_shows_its_password(url):
    with pytest.raises(SetupError, match="%40") as raised:
        postgres_url(url)
    assert "ter2" not in str(raised.value)
