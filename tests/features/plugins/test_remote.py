"""Plugins at an address, over real TLS."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import trustme

from dlos_sdk import CheckStatus, Decision

OK, ERROR = CheckStatus.CHECK_STATUS_OK, CheckStatus.CHECK_STATUS_ERROR
CONFIG = """
default_rule_set = "far"
[plugins]
host = {{ listen = "127.0.0.1:0", cert = "own.pem", key = "own.key" }}
sources.puppet = {{ address = "{address}", ca = "ca.pem", cert = "own.pem", key = "own.key" }}
sources.anonymous = {{ address = "{address}", ca = "ca.pem" }}
sources.distrusted = {{ address = "{address}", ca = "other.pem", cert = "own.pem", key = "own.key" }}
sources.misnamed = {{ address = "{address}", ca = "ca.pem", cert = "own.pem", key = "own.key" }}
"""


class Remote:
    def __init__(self, folder, env):
        self.folder, self._env, self.address = folder, env, "127.0.0.1:0"

    @contextmanager
    def running(self):
        self.start()
        try:
            yield self
        finally:
            self.stop()

    def start(self):
        flags = f"--listen {self.address} --cert own.pem --key own.key --client-ca ca.pem --host-ca ca.pem".split()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "dlos_sdk.serve", "puppet", *flags],
            cwd=self.folder,
            env=os.environ | self._env,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = next(line for line in self._process.stdout if "listens on" in line).split()[-1]

    def stop(self):
        self._process.terminate()
        self._process.communicate(timeout=30)


@pytest.fixture(scope="module")
def remote(tmp_path_factory, plugin_env):
    folder, authority = tmp_path_factory.mktemp("remote"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    own = authority.issue_cert("127.0.0.1")
    own.cert_chain_pems[0].write_to_path(folder / "own.pem")
    own.private_key_pem.write_to_path(folder / "own.key")
    with Remote(folder, plugin_env).running() as running:
        yield running


@pytest.fixture(scope="module")
def stage(start_server, remote):
    refused = {name: f"extends = []\n[checkers.{name}]" for name in ("anonymous", "distrusted", "misnamed")}
    far = "extends = []\n[checkers]\npuppet = {}\nprivacy = {}"
    fragile = "extends = []\n[checkers]\npuppet = {}\nscreener = {}"
    config = CONFIG.format(address=remote.address)
    with start_server(config, remote.folder, far=far, fragile=fragile, **refused) as server:
        yield server


def check(answer):
    return next(each for each in answer.checks if each.checker == "puppet")


def test_it_reaches_the_host_service(stage):
    pairs = [["The shop opens at nine.", "The shop opens at nine."]]
    answer = stage.client.validate("Hello.", metadata={"do": "entail", "pairs": pairs})
    assert check(answer).status == OK
    assert "entailment" in str(stage.client.get_decision(answer.request_id))


def test_it_gets_no_secret_in_any_form(stage, tmp_path):
    told = tmp_path / "told"
    stage.client.validate(
        "Your card 4111111111111111 was charged.",
        evidence=["Card 4111111111111111 was charged."],
        history=[{"role": "user", "content": "My card is 4111111111111111."}],
        metadata={"do": "tell", "file": str(told)},
    )
    assert "was charged" in told.read_text()
    assert "11111111" not in told.read_text()


def test_it_gets_nothing_if_screening_fails(stage):
    answer = stage.client.validate("Hello.", rule_set="fragile", metadata={"do": "raise"})
    assert check(answer).reason == "no text was sent to it, because screener could not screen it"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("anonymous", "cannot be reached with TLS"),
        ("distrusted", "cannot be reached with TLS"),
        ("misnamed", "is named 'puppet'"),
    ],
)
def test_a_wrong_peer_is_refused(stage, name, cause):
    answer = stage.client.validate("Hello.", rule_set=name)
    assert (answer.decision, cause in answer.checks[0].reason) == (Decision.DECISION_BLOCK, True)


def test_one_that_is_stopping_finishes_its_calls(stage, remote, tmp_path, eventually):
    def ends():
        return sum(event["plugin"] == "puppet" for event in stage.events("plugin ended"))

    before, orders = ends(), {"do": "wait", "signal": str(tmp_path), "for": ["go"]}
    with ThreadPoolExecutor() as pool:
        call = pool.submit(stage.client.validate, "Hello.", metadata=orders, timeout=60)
        eventually((tmp_path / "puppet").exists)
        pool.submit(remote.stop)
        eventually(lambda: ends() > before)
        (tmp_path / "go").touch()
    remote.start()
    eventually(lambda: check(stage.client.validate("Hello.")).status == OK)
    assert check(call.result()).status == OK


def test_it_is_used_again_when_it_is_back(stage, remote, eventually):
    remote.stop()
    try:
        assert check(stage.client.validate("Hello.")).status == ERROR
    finally:
        remote.start()
    eventually(lambda: check(stage.client.validate("Hello.")).status == OK)
