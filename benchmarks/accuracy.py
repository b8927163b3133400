"""Accuracy through a real server, on the groups of each file that nothing was fitted on.

python -m benchmarks.accuracy FILE... [--profile accurate] [--extends strict] [--run]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.server import DLOS, Server
from training.cases import Part, part_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--profile", choices=["fast", "accurate"], default="fast")
    parser.add_argument("--extends", default="default", help="the shipped rule set to measure")
    parser.add_argument("--whole", action="store_true", help="use every group: for files that were not fitted on")
    parser.add_argument("--run", action="store_true", help="measure what repair lets reach the user")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in options.files:
            lines = path.read_text("utf-8").splitlines(keepends=True)
            kept = (line for line in lines if options.whole or part_of(json.loads(line)["group"]) is Part.HELD_OUT)
            (folder / path.name).write_text("".join(kept), "utf-8")
        (folder / "default.toml").write_text(f'extends = "{options.extends}"\nprofile = "{options.profile}"')
        with Server(folder, rules=[folder / "default.toml"]) as server:
            files = [str(folder / path.name) for path in options.files]
            return subprocess.call([*DLOS, "eval", *files, "--server", server.grpc, *["--run"] * options.run])


if __name__ == "__main__":
    sys.exit(main())
