"""TLS, other origins, and listening beyond loopback."""

import os
import shutil
import ssl
import subprocess
from contextlib import suppress
from functools import partial

import httpx
import pytest
import trustme

import commands
from benchmarks.server import DLOS
from dlos.app.tls import http_context
from dlos.config import TlsSettings
from dlos.core.errors import SetupError
from dlos_sdk import CallError, Client, Tls

LIGHT = 'default_rule_set = "one"\n'
ONE = "extends = []\n[checkers.puppet]"

dlos = partial(commands.dlos, timeout=120)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8080", "origin": "http://localhost:8080", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "[::1]:8080"}, 200),
        ({"host": "rebound.example", "origin": "http://rebound.example"}, 403),
        ({"host": "localhost.rebound.example"}, 403),
        ({"host": "["}, 403),
        ({"origin": "https://page.example"}, 403),
        ({"host": "localhost:8080", "origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
    ],
)
def test_a_page_of_another_origin_can_do_nothing(server, headers, status):
    assert server.http.get("/v1/decisions", headers=headers).status_code == status
    plain = server.http.post("/v1/validate", content="{}", headers=headers | {"content-type": "text/plain"})
    assert (plain.status_code, "access-control-allow-origin" in plain.headers) == (status, False)


def test_the_first_key_closes_a_server_for_good(start_server, eventually):
    with start_server(LIGHT + 'monitor = "127.0.0.1:0"\naccess.hosts = ["DLOS.corp.example"]', one=ONE) as server:
        named = {"host": "dlos.corp.example"}
        assert server.http.post("/v1/validate", json={}, headers=named).status_code == 200
        secret = dlos("keys", "create", "first", "--scope", "admin", "--tenant", "bank", "--data", server.data).stdout
        with Client(server.grpc, api_key=secret) as client:
            assert client.get_decision(client.validate("Hello.").request_id).tenant == "bank"
        assert dlos("keys", "revoke", secret, "--server", server.grpc, env={"DLOS_API_KEY": secret}).returncode == 0
        assert server.http.post("/v1/validate", json={}).status_code == server.http.get("/metrics").status_code == 401

        monitor = httpx.Client(base_url=server.events("ready")[0]["monitor"], trust_env=False)
        assert "dlos_database_up 1.0" in monitor.get("/metrics").text
        assert [monitor.get(path).status_code for path in ("/health", "/live", "/v1/decisions")] == [200, 200, 404]


def test_listening_beyond_loopback_needs_a_key_or_the_operators_word(tmp_path, plugin_env, lacking):
    apart = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"]).returncode:
        lacking("a network namespace cannot be made")
    (tmp_path / "one.toml").write_text(ONE)

    def outcome(flag, **env):
        """In a namespace with no interface that is up, so nothing can reach it."""
        places = {"--http": "127.0.0.1:0", "--grpc": "127.0.0.1:0"} | {flag: "0.0.0.0:0"}
        command = [*apart, *DLOS, "serve", "--data", tmp_path, "--rules", tmp_path / "one.toml"]
        command += [word for pair in places.items() for word in pair]
        env = os.environ | plugin_env | {"DLOS_DEFAULT_RULE_SET": "one"} | env
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
            lines = []
            for line in process.stderr:
                lines.append(line)
                if '"ready"' in line:
                    process.terminate()
        return process.returncode, "".join(lines)

    for flag in ("--http", "--grpc"):
        status, said = outcome(flag)
        assert (status, "0.0.0.0:0 is beyond loopback" in said) == (2, True), said
    status, said = outcome("--http", DLOS_ACCESS__KEYS="off")
    assert (status, "can do everything" in said) == (0, True), said
    dlos("keys", "create", "first", "--scope", "admin", "--data", tmp_path)
    status, said = outcome("--http")
    assert (status, '"keys": true' in said, "unencrypted" in said) == (0, True, True), said


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, issuer in (("server", made), ("client", made), ("stranger", trustme.CA())):
        issued = issuer.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    return tmp_path


@pytest.mark.parametrize("mutual", [False, True])
def test_both_ports_speak_tls(start_server, authority, mutual):
    config = LIGHT + '[tls]\ncert = "server.pem"\nkey = "server.key"\n' + 'client_ca = "ca.pem"' * mutual

    def answers(holder):
        pair = [authority / f"{holder}.{kind}" for kind in ("pem", "key")] if holder else []
        context, answered = ssl.create_default_context(cafile=authority / "ca.pem"), []
        if pair:
            context.load_cert_chain(*pair)
        with suppress(httpx.TransportError):
            answered.append(
                httpx.post(f"{server.url}/v1/validate", json={}, verify=context, trust_env=False).is_success
            )
        tls = Tls(*(path.read_bytes() for path in [authority / "ca.pem", *pair]))
        with suppress(CallError), Client(server.grpc, tls=tls, retries=0) as client:
            answered.append(bool(client.validate("Hello.").request_id))
        return answered

    with start_server(config, folder=authority, one=ONE) as server:
        assert answers("client") == [True, True]
        assert answers(None) == answers("stranger") == ([] if mutual else [True, True])
        with pytest.raises(httpx.TransportError):
            httpx.get(server.url.replace("https", "http") + "/health", trust_env=False)
        assert "set DLOS_CA" in dlos("decisions", "--server", server.grpc).stderr
        files = {"DLOS_CA": "ca.pem", "DLOS_CERT": "client.pem", "DLOS_KEY": "client.key"}
        listed = dlos("decisions", "--server", server.grpc, env={k: str(authority / v) for k, v in files.items()})
        assert "PASS" in listed.stdout


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (("server.pem", "client.key", ""), "belong together"),
        (("server.pem", "none.key", ""), "tls.key: .*No such file"),
        (("server.pem", "server.key", "server.key"), "holds no PEM certificate"),
    ],
)
def test_a_wrong_certificate_is_named(authority, files, cause):
    settings = TlsSettings(**{k: authority / v for k, v in zip(("cert", "key", "client_ca"), files, strict=True) if v})
    with pytest.raises(SetupError, match=cause):
        http_context(settings)
