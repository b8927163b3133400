"""The first pages that a newcomer reads show what really happens."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_guides_app_prints_what_the_guide_shows(server):
    guide, app = (ROOT / "docs/guide.md").read_text("utf-8"), ROOT / "examples/rag_app.py"
    assert app.read_text("utf-8").split("\n", 2)[2] in guide
    done = subprocess.run([sys.executable, app, server.grpc], capture_output=True, text=True, check=True, timeout=120)
    assert f"```text\n{done.stderr}{done.stdout}```" in guide.partition("## 5.")[2]


def test_the_worked_request_has_the_claims_that_the_concepts_show(server):
    concepts, request = ((ROOT / name).read_text("utf-8") for name in ("docs/concepts.md", "examples/returns.json"))
    assert request in concepts
    answer = server.http.post("/v1/validate", content=request).json()
    rows = [f"| {c['quote'].rstrip('.')} | {c['label'].removeprefix('LABEL_').lower()} |" for c in answer["claims"]]
    assert [row in concepts for row in rows if "Of course" not in row] == [True] * 3, rows
    assert answer["findings"][0]["message"] in concepts
