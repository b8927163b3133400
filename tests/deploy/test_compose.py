"""`config` reads the file, and needs no container engine."""

import json
import subprocess
from pathlib import Path

import pytest

from dlos.config import load_config
from dlos.rules.files import load_rule_sets

FOLDER = Path(__file__).parents[2] / "deploy/compose"


@pytest.fixture
def compose(program):
    command = [program("docker-compose"), "--env-file", "/dev/null", "--profile", "*", "config", "--format", "json"]
    return lambda **env: subprocess.run(command, cwd=FOLDER, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("env", [{}, {"POSTGRES_PASSWORD": ""}])
def test_it_does_not_start_without_a_password(compose, env):
    result = compose(**env)
    assert result.returncode
    assert "there is no default password" in result.stderr


def test_it_publishes_only_on_loopback_and_its_files_are_sound(compose):
    services = json.loads(compose(POSTGRES_PASSWORD="p@ss/word").stdout)["services"]
    published = {name: {port["host_ip"] for port in each.get("ports", [])} for name, each in services.items()}
    assert published == {"dlos": {"127.0.0.1"}, "postgres": set(), "prometheus": {"127.0.0.1"}}
    assert services["dlos"]["environment"]["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"]

    volumes = [volume for each in services.values() for volume in each["volumes"] if volume["type"] == "bind"]
    mounted = {Path(volume["target"]): Path(volume["source"]) for volume in volumes}
    assert all(source.exists() for source in mounted.values())
    file = Path(services["dlos"]["environment"]["DLOS_CONFIG"])
    config = load_config(mounted[file.parent] / file.name)
    assert "default" in load_rule_sets(config.rules)
    assert config.drain_seconds < int(services["dlos"]["stop_grace_period"].removesuffix("s"))
