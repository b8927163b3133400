"""A feature is a folder and a line."""

import json
import re
import shutil
from pathlib import Path

import dlos as package
from commands import dlos
from dlos.app.features import FEATURES

SOURCE = Path(package.__file__).parent


def test_every_folder_is_listed():
    assert sorted(FEATURES) == sorted(f"dlos.features.{f.parent.name}" for f in SOURCE.glob("features/*/__init__.py"))


def test_the_kernel_judges_with_all_features_but_one_deleted(tmp_path, plugin_env):
    gone = {name.rpartition(".")[2] for name in FEATURES} - {"validate"}
    shutil.copytree(SOURCE, tmp_path / "dlos", ignore=lambda folder, _: gone if Path(folder).name == "features" else ())
    listing = tmp_path / "dlos/app/features.py"
    listing.write_text(re.sub(rf'.*features\.({"|".join(gone)})",\n', "", listing.read_text()))
    (tmp_path / "default.toml").write_text("extends = []\n[checkers.puppet]")
    env = {"PYTHONPATH": f"{tmp_path}:{plugin_env['PYTHONPATH']}"}

    requests = '{"output": "Hello."}\n{"output": "Hello.", "knowledge": ["docs"]}'
    done = dlos("check", "-", "--json", "--rules", tmp_path / "default.toml", input=requests, env=env)
    assert json.loads(done.stdout)["decision"] == "DECISION_PASS"
    assert "knowledge: this DLOS is built without collections" in done.stderr
    assert "invalid choice" in dlos("evolve", env=env).stderr
