"""What earlier releases wrote opens whole. `record_release.py` made each archive, on its release's code."""

import json
import tarfile
from pathlib import Path

import pytest

from commands import dlos

ARCHIVES = sorted((Path(__file__).parent / "releases").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


def as_far_as(now, then):
    """Without the fields that the API has gained since."""
    if isinstance(then, dict):
        return {key: as_far_as(now[key], value) for key, value in then.items() if key in now}
    if isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def assert_whole(start_server, release, folder, config=""):
    notes = json.loads((release / "notes.json").read_text())
    # Or its conversation would expire, and the test with it.
    config = f"conversation_days = 36500\n{config}"
    with start_server(config, folder, shop=(release / "shop.toml").read_text()) as server:
        server.http.headers["DLOS-Key"] = notes["key"]

        def get(path):
            return server.http.get(path).raise_for_status().json()

        def post(path, body):
            return server.http.post(path, json=body).raise_for_status().json()

        for path, then in notes["answers"].items():
            then.pop("expires_at", None)
            assert as_far_as(get(path), then) == then, path
        assert get(f"/v1/audit/verify?expect={notes['head']}")["faults"] == []
        assert "Grand Plaza" in get(f"/v1/versions/export?rule_set=shop&version={notes['shop']}")["toml"]
        retried, request_id = notes["retried"]
        assert post("/v1/validate", retried)["request_id"] == request_id
        assert server.http.post("/v1/validate", json=retried | {"output": "Bye."}).status_code == 400
        for request in notes["rejected"]:
            assert "rejected-before" in [finding["rule_id"] for finding in post("/v1/validate", request)["findings"]]
        assert "$30" in str(post("/v1/knowledge/search", {"collection": "docs", "query": "price of the Aero X200"}))
        post("/v1/validate", {"output": "Goodbye.", "session_id": "c-1"})
        assert len(get("/v1/conversations/c-1")["conversation"]["turns"]) == 5


def test_a_data_folder(start_server, release):
    assert_whole(start_server, release, release)


def test_a_backup(start_server, release, tmp_path, database_url):
    restored = dlos(
        "restore", release / "backup", "--data", tmp_path / "data", env={"DLOS_DATABASE": database_url or ""}
    )
    assert restored.returncode == 0, restored.stderr
    assert_whole(start_server, release, tmp_path, f'database = "{database_url}"' if database_url else "")


def test_a_bundle_of_models(release, tmp_path):
    def files(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}

    imported = dlos("models", "import", release / "models.tar", env={"DLOS_MODELS__CACHE": str(tmp_path / "cache")})
    assert imported.returncode == 0, imported.stderr
    assert files(tmp_path / "cache") == files(release / "models") != {}
