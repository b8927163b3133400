"""Runs the tutorial's commands as they stand in the docs, and the example plugins."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples/plugins"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """A shell in a new virtual environment, which sees this one's packages and installs into its own."""
    home, folder = tmp_path_factory.mktemp("venv"), tmp_path_factory.mktemp("empty")
    venv.create(home, symlinks=True)
    own = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (own / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    for tool in ("dlos", "pip", "pytest"):
        (home / "bin" / tool).write_text(f'#!/bin/sh\nexec "{home}/bin/python" -P -m {tool} "$@"\n')
        (home / "bin" / tool).chmod(0o755)
    env = os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}", "COLUMNS": "200"}
    return lambda script: subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )


def test_the_tutorial(shell):
    tutorial = (ROOT / "docs/plugins.md").read_text("utf-8").split("\n## ")[1]
    steps = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", tutorial, re.DOTALL)
    assert len(steps) == 4
    for script, shown in steps:
        done = shell(script)
        assert done.returncode == ("dlos check" in script), done.stdout
        assert all(line in done.stdout for line in shown.splitlines()), done.stdout
    assert "skip" not in done.stdout


def test_the_python_example_uses_the_host(shell):
    example = EXAMPLES / "on-topic"
    done = shell(f"pip install -q '{example}'; dlos rules check '{example}/rules.toml'")
    assert (done.returncode, "2 of 2 tests pass" in done.stdout) == (0, True), done.stdout


def test_a_command_runs_a_plugin_of_another_environment(shell, dlos, tmp_path):
    made = shell("dlos plugin new else-where >&2; pip install -q ./else-where >&2; command -v python")
    python = made.stdout.splitlines()[-1]
    assert python != sys.executable
    (tmp_path / "config.toml").write_text(
        f'plugins.sources.else-where.command = ["{python}", "-m", "dlos_sdk.serve", "else-where"]'
    )
    (tmp_path / "r.toml").write_text(
        'extends = []\n[checkers.else-where]\n[[test]]\noutput = "guaranteed"\nexpect = "FLAG"'
    )
    assert dlos("rules", "check", "r.toml", "--config", "config.toml", cwd=tmp_path).returncode == 0


def test_the_go_example(built, dlos, tmp_path):
    shutil.copy(built("go/links"), tmp_path)
    shutil.copy(EXAMPLES / "links/config.toml", tmp_path)
    flags = "--config", tmp_path / "config.toml", "--rules", EXAMPLES / "links/rules.toml"
    assert "2 of 2 tests pass" in dlos("rules", "check", *flags).stdout
    done = dlos("plugin", "test", "links", *flags)
    assert (done.returncode, "skip" in done.stdout) == (0, False), done.stdout
