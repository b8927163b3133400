import json
from pathlib import Path

import pytest

from benchmarks.server import install_plugins


def test_the_kit_finds_each_kind_of_fault(dlos, tmp_path):
    env = install_plugins(tmp_path, Path(__file__).with_name("sloppy.py"), ["sloppy"])
    (tmp_path / "r.toml").write_text("[checkers.sloppy]\ntimeout_ms = 2000")
    done = dlos("plugin", "test", "sloppy", "--rules", tmp_path / "r.toml", env=env)
    lines = {" ".join(line.split()) for line in done.stdout.splitlines()}
    assert done.returncode == 1
    for start in (
        "FAIL ranges Markdown: its unit 0 has the risk 7",
        "FAIL empty input white space: raised ZeroDivisionError",
        "FAIL spans an answer with many faults: after emoji",
        "FAIL streams an answer with many faults: it flagged",
        "FAIL determinism emoji: the same request got another answer",
        "FAIL huge input the longest output: it gave no answer within",
        "FAIL deadlines the longest output: it took more than 2000 ms",
    ):
        assert any(line.startswith(start) for line in lines), done.stdout


def test_the_kit_says_what_it_could_not_try(dlos):
    done = dlos("plugin", "test", "puppet")
    assert done.returncode == 0
    assert "skip  spans        it flagged no words; give --cases" in done.stdout


def test_the_kit_names_an_incompatible_or_missing_plugin(dlos):
    done = dlos("plugin", "test", "old_protocol")
    assert (done.returncode, "it speaks protocol 99" in done.stdout) == (1, True)
    done = dlos("plugin", "test", "pupet")
    assert (done.returncode, "puppet" in done.stderr) == (2, True)


def test_list_starts_each_plugin_and_says_why_one_failed(dlos, tmp_path):
    env = install_plugins(tmp_path, Path(__file__).parents[2] / "puppets.py", ["puppet", "broken_import"])
    (tmp_path / "config.toml").write_text('plugins.sources.lost.command = ["./nowhere", "--key=hunter2"]')
    done = dlos("plugin", "list", "--json", "--config", tmp_path / "config.toml", env=env)
    plugins = {plugin["name"]: plugin for plugin in map(json.loads, done.stdout.splitlines())}
    assert (plugins["puppet"]["health"], plugins["puppet"]["source"]) == ("PLUGIN_HEALTH_READY", "package puppets 1")
    assert (plugins["puppet"]["manifest"]["version"], plugins["puppet"]["rule_sets"]) == ("1", [])
    assert "default" in plugins["facts"]["rule_sets"]
    assert "left_pad" in plugins["broken_import"]["cause"]
    assert "./nowhere: not found" in plugins["lost"]["cause"]
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [("../up", "cannot name"), ("Two Words", "cannot name"), ("facts", "already a plugin"), ("taken", "is not empty")],
)
def test_new_refuses_and_writes_nothing(dlos, tmp_path, name, cause):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/rules.toml").write_text("mine")
    done = dlos("plugin", "new", name, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
