"""Has a release write a data folder, a backup and a bundle, and notes its answers about them.

Run it on that release's code: `python tests/upgrade/record_release.py tests/upgrade/releases/NAME.tar.xz`.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks.server import Server
from dlos.inference.bundle import export_bundle
from dlos.inference.catalog import PINNED

RULES = '[[policy]]\nid = "no-rivals"\npattern = "Grand Plaza"\naction = "block"\n'
DOCUMENTS = {
    "kettles.md": "# Aero X200\nThe Aero X200 is a travel kettle. It costs $30.\n\n# 云雀\n它的售价为299元。\n",
    "atlas.csv": "subject,predicate,object\nLyon,located in,France\n",
}
RETRIED = {"output": "Welcome back.", "prompt": "Hello.", "session_id": "c-1", "idempotency_key": "first"}
REJECTED = [
    {"output": "Pets travel free on all our ferries."},
    {"tool_calls": [{"name": "mail", "arguments": json.dumps({"text": "The deck is closed. " * 150})}]},
]
# A bundle never looks inside a model.
MODELS = ("embedding", "multilingual")


def record(folder):
    (folder / "shop.toml").write_text(RULES)
    with Server(folder, rules=[folder / "shop.toml"]) as server:

        def post(path, **body):
            return server.http.post(path, json=body).raise_for_status().json()

        assert not server.client.add_documents("docs", {n: text.encode() for n, text in DOCUMENTS.items()}).faults
        key = post("/v1/keys", name="operator", scopes=["SCOPE_ADMIN"])["secret"]
        server.http.headers["DLOS-Key"] = key
        first = post("/v1/validate", **RETRIED)["request_id"]
        post("/v1/validate", output="I promise no fee.", prompt="Use 4111 1111 1111 1111.", session_id="c-1")
        post("/v1/run", output="The Aero X200 costs $45.", knowledge=["docs"])
        post("/v1/validate", output="Try the Grand Plaza.", rule_set="shop")
        for request in REJECTED:
            post(
                "/v1/feedback", request_id=post("/v1/validate", **request)["request_id"], accepted=False, comment="No."
            )
        listed = "/v1/decisions?all_rule_sets=true"
        paths = [f"/v1/decisions/{each['request_id']}" for each in server.http.get(listed).json()["decisions"]]
        paths += [listed, "/v1/conversations/c-1", "/v1/keys", "/v1/knowledge", "/v1/knowledge?collection=docs"]
        answers = {path: server.http.get(path).raise_for_status().json() for path in paths}
        head = server.http.get("/v1/audit/verify").json()["head"]
        shop = server.http.get("/v1/versions?rule_set=shop").json()["active_version"]
        server.run("backup", str(folder / "backup")).check_returncode()
    for role in MODELS:
        (model := folder / "models" / PINNED[role].version).mkdir(parents=True)
        for name in ("config.json", "model.onnx", "tokenizer.json"):
            (model / name).write_text(f"{name} of {role}")
    export_bundle(folder / "models.tar", folder / "models", MODELS)
    notes = {"key": key, "answers": answers, "head": head, "shop": shop, "retried": [RETRIED, first]}
    (folder / "notes.json").write_text(json.dumps(notes | {"rejected": REJECTED}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            for name in ("data", "backup", "models", "models.tar", "shop.toml", "notes.json"):
                archive.add(
                    Path(scratch, name), name, filter=lambda member: member.replace(uname="", gname="", deep=False)
                )
