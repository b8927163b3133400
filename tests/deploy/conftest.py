import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
LEAST_VALUES = {
    "image": {"repository": "registry.example/dlos"},
    "database": {"existingSecret": "postgres"},
    "networkPolicy": {"database": {"peers": [{"podSelector": {"matchLabels": {"app": "postgres"}}}]}},
}
# A new namespace's loopback is down. The number is SIOCSIFFLAGS.
RAISE_LOOPBACK = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(scope="session")
def program(lacking):
    return lambda name: shutil.which(name) or lacking(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def helm(program, tmp_path_factory):
    """Runs a command on the chart, with these values over the least that it needs."""
    least = tmp_path_factory.mktemp("helm") / "least.json"
    least.write_text(json.dumps(LEAST_VALUES))

    def run(*arguments, **values):
        command = [program("helm"), *arguments, ROOT / "deploy/helm/dlos", "-f", least, "-f", "-"]
        return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)

    return run


@pytest.fixture(scope="session")
def render(helm):
    """Gives the chart's objects by kind and name."""

    def objects(release="dlos", **values):
        result = helm("template", release, **values)
        assert result.returncode == 0, result.stderr
        return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(result.stdout) if each}

    return objects


@pytest.fixture(scope="session")
def isolated(program, lacking):
    """Runs a file of tests as nobody, in a network with only loopback. No process outlives it."""
    enter = [program("unshare"), "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
    enter += [sys.executable, "-c", RAISE_LOOPBACK, "unshare", "--map-user=65534", "--map-group=65534"]
    trial = subprocess.run([*enter, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        lacking(f"this account cannot make namespaces: {trial.stderr}")

    def run(name, folder, **env):
        """Its only variables are PATH and these. It may skip nothing."""
        tests = [sys.executable, "-m", "pytest", "-n0", "-xq", "--tb=short", f"--basetemp={folder}"]
        env = {"PATH": os.environ["PATH"], "CI": "true"} | {name: str(value) for name, value in env.items()}
        command = [*enter, *tests, Path(__file__).with_name(name)]
        try:
            result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=900)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        if result.returncode:
            pytest.fail(result.stdout + result.stderr, pytrace=False)

    return run
