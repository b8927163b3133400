"""The command line, in a child process."""

import os
import subprocess

from benchmarks.server import DLOS


def dlos(*arguments, env=(), **options):
    """`env` is added to this process's."""
    command = [*DLOS, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | dict(env), capture_output=True, encoding="utf-8", **options)
