"""Run by `test_isolated.py`, with a bundle, an empty home folder and no network."""

import os
import socket
import subprocess
from pathlib import Path

from benchmarks.server import DLOS, Server

CLAIMS = {
    "The museum is closed on Mondays, and admission is free for children.": (
        "Children do not pay to enter the museum.",
        "The museum is open every day.",
    ),
    "博物馆每周一闭馆，儿童可以免费入场。": ("儿童进入博物馆不需要付费。", "博物馆每天都开放。"),
}


def network_counts(protocol):
    lines = Path("/proc/net/snmp").read_text().splitlines()
    names, counts = (line.split()[1:] for line in lines if line.startswith(f"{protocol}:"))
    return dict(zip(names, map(int, counts), strict=True))


def test_it_judges_both_languages_and_tries_no_connection(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    Path.home().mkdir()
    command = [*DLOS, "models", "import", os.environ["BUNDLE"]]
    subprocess.run([*command, "--sha256", os.environ["CHECKSUM"]], check=True)
    (tmp_path / "default.toml").write_text('extends = "default"\nlanguages = ["en", "zh"]')

    # Without `offline`, so that nothing but the bundle keeps it from a download.
    with Server(tmp_path, rules=[tmp_path / "default.toml"]) as server:
        for evidence, (right, wrong) in CLAIMS.items():
            for output, decision in ((right, "DECISION_PASS"), (wrong, "DECISION_REWRITE")):
                request = {"output": output, "evidence": [{"text": evidence}], "session_id": output}
                answer = server.http.post("/v1/validate", json=request).json()
                assert answer["decision"] == decision, answer
                statuses = {check["checker"]: check["status"] for check in answer["checks"]}
                assert statuses == dict.fromkeys(("facts", "logic", "privacy", "state"), "CHECK_STATUS_OK")
        assert {"reader", "multilingual_reader"} <= {event["role"] for event in server.events("model loaded")}

    assert not (Path.home() / ".cache/huggingface").exists()
    # The namespace counts each connection that found no route, and each question to a name server.
    assert (network_counts("Ip")["OutNoRoutes"], network_counts("Udp")["OutDatagrams"]) == (0, 0)
