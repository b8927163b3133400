import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def dlos(plugin_env):
    """Runs a command, with the test plugins installed unless `env` says otherwise."""

    def run(*arguments, cwd=None, env=plugin_env):
        command = [sys.executable, "-m", "dlos", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, encoding="utf-8")

    return run
