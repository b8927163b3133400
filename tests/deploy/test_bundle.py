"""A bundle never looks inside a model, so these are a few bytes each. `inside_air_gap.py` gets the real ones."""

import hashlib
import io
import json
import os
import resource
import tarfile

import pytest

from commands import dlos
from dlos.core.errors import SetupError
from dlos.inference.bundle import export_bundle, import_bundle
from dlos.inference.catalog import PINNED

FAST, EMBEDDING = PINNED["fast"].version, PINNED["embedding"].version
LAST = f"{FAST}/tokenizer.json"


def files(cache):
    found = (path for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(cache)): path.read_bytes() for path in found}


def models(cache, *arguments, **options):
    env = {"DLOS_MODELS__CACHE": str(cache), "HF_HUB_CACHE": str(cache / "none"), "DLOS_OFFLINE": "true"}
    return dlos("models", *arguments, env=env, **options)


@pytest.fixture
def source(tmp_path):
    for version in (FAST, EMBEDDING):
        (tmp_path / "source" / version).mkdir(parents=True)
        for name in ("config.json", "model.onnx", "tokenizer.json"):
            (tmp_path / "source" / version / name).write_text(f"{name} of {version}\n" * 20)
    return tmp_path / "source"


@pytest.fixture
def bundle(source, tmp_path):
    export_bundle(tmp_path / "models.tar", source, ["fast", "embedding"])
    return tmp_path / "models.tar"


def repack(bundle, edit):
    """`edit` changes the members by name: bytes, a path for a link, or the manifest's document."""
    with tarfile.open(bundle) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    members["manifest.json"] = manifest = json.loads(members["manifest.json"])
    edit(members, manifest)
    with tarfile.open(bundle, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            data = json.dumps(content).encode() if isinstance(content, dict) else content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def test_the_commands_carry_the_named_models(source, tmp_path):
    bundle, cache = tmp_path / "one.tar", tmp_path / "cache"
    checksum = hashlib.sha256(b"").hexdigest()
    printed = models(source, "export", bundle, "fast").stdout
    assert printed == f"{hashlib.sha256(bundle.read_bytes()).hexdigest()}  {bundle}\n"

    refused = models(cache, "import", bundle, "--sha256", checksum)
    assert (refused.returncode, "not the one given" in refused.stderr, files(cache)) == (2, True, {})
    assert models(cache, "import", bundle, "--sha256", printed[:64]).stdout == f"fast: imported, {cache / FAST}\n"
    assert files(cache / FAST) == files(source / FAST)
    assert not (cache / EMBEDDING).exists()


def test_a_model_that_is_missing_offline_points_to_a_bundle(source, tmp_path):
    result = models(source, "export", tmp_path / "all.tar")
    assert (result.returncode, (tmp_path / "all.tar").exists()) == (2, False)
    assert "the accurate model" in result.stderr
    assert "dlos models import FILE" in result.stderr


def test_the_same_models_give_the_same_bundle(source, bundle, tmp_path):
    os.utime(source / LAST, (0, 0))
    export_bundle(tmp_path / "again.tar", source, ["embedding", "fast"])
    assert (tmp_path / "again.tar").read_bytes() == bundle.read_bytes()


def test_an_import_mends_a_damaged_model_and_clears_up_after_a_killed_one(source, bundle, tmp_path):
    cache = tmp_path / "cache"
    import_bundle(bundle, cache)
    (cache / LAST).write_text("rotten")
    (cache / FAST / "model.onnx").unlink()
    (cache / "import.draft" / FAST).mkdir(parents=True)
    (cache / "import.draft" / LAST).write_text("half")
    assert import_bundle(bundle, cache) == {"embedding": "already there", "fast": "replaced"}
    assert files(cache) == files(source)


def test_another_release_with_the_same_models_is_welcome(source, bundle, tmp_path):
    repack(bundle, lambda _, manifest: manifest.update(release="9.0"))
    import_bundle(bundle, tmp_path / "cache")
    assert files(tmp_path / "cache") == files(source)


def with_other_model(_, manifest):
    manifest["release"], manifest["models"]["fast"]["version"] = "9.0", "newer"


def with_listed_escape(members, manifest):
    manifest["models"]["fast"]["files"]["../../out"] = {"size": 1, "sha256": hashlib.sha256(b"x").hexdigest()}
    members[f"{FAST}/../../out"] = b"x"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda members, _: members.update({LAST: members[LAST].upper()}), "tokenizer.json does not match its check"),
        (lambda members, _: members.update({LAST: b""}), "tokenizer.json does not match its checksum"),
        (lambda members, _: members.pop(LAST), "it lacks .*tokenizer.json"),
        (lambda members, _: members.update({"../../out": b"x"}), "holds '../../out', which is no file of its models"),
        (lambda members, _: members.update({LAST: "../../../models.tar"}), "which is no file of its models"),
        (with_listed_escape, "lists the wrong files for the fast model"),
        (lambda _, manifest: manifest["models"]["fast"].update(version="../out"), "manifest.json cannot be read"),
        (with_other_model, r"made by DLOS 9.0, and this DLOS \(.+\) does not use its fast model, newer"),
        (lambda _, manifest: manifest.update(format=2, models=[]), "does not use its format 2"),
        (lambda members, _: members.update({"manifest.json": b"{"}), "manifest.json cannot be read"),
        (lambda members, _: members.pop("manifest.json"), "is no bundle of models"),
    ],
)
def test_an_unsound_bundle_is_refused_whole(bundle, tmp_path, edit, cause):
    repack(bundle, edit)
    before = files(tmp_path)
    with pytest.raises(SetupError, match=cause):
        import_bundle(bundle, tmp_path / "cache")
    assert files(tmp_path) == before
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]


def test_a_bundle_cut_anywhere_is_refused(bundle, tmp_path):
    whole = bundle.read_bytes().rstrip(b"\0")
    for length in (*range(0, len(whole), 256), len(whole) - 1):
        bundle.write_bytes(whole[:length])
        with pytest.raises(SetupError, match=r"cut short|is no bundle"):
            import_bundle(bundle, tmp_path / "cache")
        assert not files(tmp_path / "cache")


def test_a_write_that_fails_leaves_things_as_they_were(source, bundle, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    before = files(tmp_path)
    for cache, *arguments in ((source, "export", bundle, "fast"), (tmp_path / "cache", "import", bundle)):
        result = models(cache, *arguments, preexec_fn=small_files)
        assert (result.returncode, "File too large" in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert files(tmp_path) == before
