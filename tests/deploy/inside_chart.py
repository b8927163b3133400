"""Run by `test_isolated.py`. The pods listen on every address, which here is only loopback."""

import base64
import json
import os
import re
import socket
import ssl
from pathlib import Path

import httpx
import pytest
import trustme

from pods import ROOT, Pod, instruction

WRONG = {"output": "Returns are accepted for 90 days.", "evidence": [{"text": "Returns are accepted for 30 days."}]}
METRICS = "http://127.0.0.1:9090/metrics"
# It is never asked, since nothing here is rewritten.
CONFIG = '[llm]\nmodel = "any"\nbase_url = "http://127.0.0.1:9/v1"\napi_key_env = "LLM_KEY"'


def probe(pod, name):
    request = pod.container[f"{name}Probe"]["httpGet"]
    (port,) = (each["containerPort"] for each in pod.container["ports"] if each["name"] == request["port"])
    assert pod.process.poll() is None, pod.log
    try:
        return httpx.get(f"http://127.0.0.1:{port}{request['path']}", timeout=60).is_success
    except httpx.ConnectError:
        return False


def test_a_server_and_evolve_run_as_rendered(render, postgres, eventually, tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    pems = (issued.cert_chain_pems[0], issued.private_key_pem, authority.cert_pem)
    cert, key, ca = (pem.bytes().decode() for pem in pems)
    values = {"config": CONFIG, "llm": {"keys": {"LLM_KEY": "k"}}}
    values["tls"] = {"cert": cert, "key": key, "clientCa": {"cert": ca}}
    existing = {("Secret", "postgres"): {"data": {"url": base64.b64encode(postgres.new_database().encode())}}}
    objects, models = render(**values) | existing, Path(os.environ["MODELS"])

    server = Pod(objects, objects["Deployment", "dlos"]["spec"]["template"]["spec"], tmp_path / "server", models)
    assert server.execute("id", "-u").stdout.strip() == instruction("USER").partition(":")[0] != "0"
    assert "Read-only file system" in server.execute("touch", "/new").stderr

    # With the database away it lives, but gets no calls.
    postgres.stop()
    server.start()
    eventually(lambda: probe(server, "startup"))
    assert (probe(server, "liveness"), probe(server, "readiness")) == (True, False)
    assert "dlos_database_up 0" in httpx.get(METRICS).text
    health_check = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
    assert server.execute(*health_check).returncode == 1
    postgres.start()
    eventually(lambda: probe(server, "readiness"), 300)
    assert server.execute(*health_check).returncode == 0

    tls = ssl.create_default_context(cadata=ca)
    with pytest.raises(httpx.TransportError):
        httpx.get("https://127.0.0.1:8080/health", verify=tls)
    authority.issue_cert("caller.example").configure_cert(tls)
    caller = httpx.Client(base_url="https://127.0.0.1:8080", verify=tls, timeout=120)
    assert caller.post("/v1/validate", json=WRONG).status_code == 401

    (first_key,) = re.findall(r"exec .* -- (.*)", (ROOT / "deploy/helm/dlos/templates/NOTES.txt").read_text())
    made = server.execute(*first_key.split(), "--scope", "feedback")
    assert made.returncode == 0, made.stderr
    caller.headers["authorization"] = f"Bearer {made.stdout.strip()}"
    answer = eventually(lambda: (found := caller.post("/v1/validate", json=WRONG)).is_success and found.json())
    assert answer["decision"] == "DECISION_REWRITE"
    caller.post("/v1/feedback", json={"request_id": answer["request_id"], "accepted": False}).raise_for_status()

    changed = render(**values, ruleSets={"support": 'extends = "strict"'}) | existing
    server.project(changed)
    eventually(lambda: caller.post("/v1/validate", json=WRONG | {"rule_set": "support"}).is_success)
    assert 'dlos_call_seconds_bucket{le="1.0",method="Validate"}' in httpx.get(METRICS).text

    job = objects["CronJob", "dlos-evolve"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    evolve = Pod(changed, job, tmp_path / "evolve", models)
    evolve.start()
    assert evolve.process.wait(300) == 0, evolve.log
    assert "default, default: " in evolve.log

    server.terminate()
    assert server.process.wait(60) == 0, server.log
