"""One file of cases, through every client, against a real server."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from commands import dlos
from dlos_sdk import AsyncClient, Decision
from tests.clients.relay import Relay, pkcs8

HERE = Path(__file__).parent
CASES = json.loads((HERE / "cases.json").read_text("utf-8"))
GUARDED = """
fallback = "Ask a colleague."
[[policy]]
id = "password"
pattern = "swordfish"
action = "block"
"""


@pytest.fixture(scope="module")
def kernel(start_server):
    with start_server(guarded=GUARDED, taught='extends = "default"', bilingual='languages = ["en", "zh"]') as server:
        yield server


@pytest.fixture(scope="module", params=["python", "go", "typescript", "java"])
def drive(request, built):
    language = request.param
    command = [sys.executable, HERE / "driver.py"] if language == "python" else [built(f"{language}/driver")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as driver:

        def obey(order):
            print(json.dumps(order), file=driver.stdin, flush=True)
            return json.loads(driver.stdout.readline())

        obey.language = language
        yield obey
        driver.stdin.close()
        assert driver.wait(30) == 0, "something of a closed client keeps its program alive"


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_shared_case(kernel, drive, case):
    with Relay(kernel.grpc, **case.get("relay", {})) as relay:
        options = relay.options if case.keys() & {"relay", "attempts"} else {"address": kernel.grpc}
        result = drive(options | case["order"])
    expected = dict(case["result"])
    assert expected.pop("message", "") in result.pop("message", ""), result
    assert result == expected
    if "attempts" in case:
        assert relay.attempts == case["attempts"]


@pytest.mark.parametrize("call", ["validate", "run"])
def test_a_retry_after_a_lost_answer_advances_the_conversation_once(kernel, drive, call):
    session = f"{drive.language}-{call}"
    order = {"call": call, "request": {"output": "Hello.", "session_id": session}}
    with Relay(kernel.grpc, faults=["LOST"]) as relay:
        assert drive(relay.options | order)["decision"] == "DECISION_PASS"
        assert relay.attempts == 2
        assert len(kernel.client.get_conversation(session).conversation.turns) == 1
        drive(relay.options | order)
        assert len(kernel.client.get_conversation(session).conversation.turns) == 2


@pytest.fixture(scope="module")
def locked(start_server, tmp_path_factory):
    """The options that reach a server with mutual TLS and keys."""
    folder, authority = tmp_path_factory.mktemp("locked"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(folder / "both.pem")
    pems = {"ca": authority.cert_pem.bytes(), "cert": issued.cert_chain_pems[0].bytes(), "key": pkcs8(issued)}
    key = dlos("keys", "create", "all", "--scope", "validate", "--data", folder / "data", check=True).stdout
    with start_server('[tls]\ncert = "both.pem"\nkey = "both.pem"\nclient_ca = "ca.pem"', folder) as server:
        yield {"address": server.grpc, "api_key": key, "tls": {name: pem.decode() for name, pem in pems.items()}}


def test_mutual_tls_and_a_key(locked, drive):
    order = {"call": "validate", "request": {"output": "Hello."}, "retries": 0}
    assert drive(locked | order)["decision"] == "DECISION_PASS"
    assert drive(locked | {"call": "stream", "request": {}, "chunks": ["Hello."]})["text"] == "Hello."
    assert drive(locked | order | {"api_key": "barley"})["error"] == "UNAUTHENTICATED"
    assert drive(locked | order | {"call": "reject", "words": "Hello."})["error"] == "PERMISSION_DENIED"
    assert drive(locked | order | {"tls": {"ca": locked["tls"]["ca"]}})["error"] == "UNAVAILABLE"


def test_a_large_request_is_retried_too(kernel, drive):
    request = {"output": "Hello.", "evidence": [{"text": " " * 5_000_000}]}
    with Relay(kernel.grpc, faults=["UNAVAILABLE"]) as relay:
        assert drive(relay.options | {"call": "validate", "request": request}).get("decision") == "DECISION_PASS"


def test_feedback_is_retried(kernel, drive):
    order = {
        "call": "reject",
        "request": {"output": "Cats pay double.", "rule_set": "taught"},
        "words": "Cats pay double.",
    }
    with Relay(kernel.grpc, faults=[None, "LOST"]) as relay:
        assert drive(relay.options | order) == {"rejected": ["Cats pay double."]}
    assert relay.attempts == 3


def test_typescript_refuses_input_of_the_wrong_shape(kernel, built):
    env = os.environ | {"DLOS_ADDRESS": kernel.grpc}
    done = subprocess.run([built("typescript/input-tests")], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout


def test_a_blocked_async_stream_ends_well_while_its_source_goes_on(kernel):
    async def source():
        yield "The password is swordfish. "
        while True:
            await asyncio.sleep(0)
            yield "More. "

    async def last_decisions():
        async with AsyncClient(kernel.grpc) as client:
            return {
                [r.decision async for r in client.validate_stream(source(), rule_set="guarded")][-1] for _ in range(20)
            }

    assert asyncio.run(last_decisions()) == {Decision.DECISION_BLOCK}


def test_a_source_that_exits_cancels_its_stream(kernel):
    def source():
        yield "It was going well"
        sys.exit(3)

    with pytest.raises(SystemExit):
        list(kernel.client.validate_stream(source(), timeout=30))


@pytest.mark.parametrize("language", ["python", "go", "typescript", "java"])
def test_the_program_in_the_docs(kernel, built, language):
    root = HERE.parent.parent
    sources = {
        "python": "clients/python/example.py",
        "go": "clients/go/example/main.go",
        "typescript": "clients/typescript/example/main.ts",
        "java": "clients/java/example/src/main/java/Main.java",
    }
    assert (root / sources[language]).read_text("utf-8") in (root / "docs/clients.md").read_text("utf-8")
    command = [sys.executable, root / sources[language]] if language == "python" else [built(f"{language}/example")]
    printed = subprocess.run([*command, kernel.grpc], capture_output=True, encoding="utf-8", check=True, timeout=120)
    assert printed.stdout.splitlines() == ["The crossing takes 40 minutes.", "wrong: The crossing takes two hours."]
