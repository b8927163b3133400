"""Generate the Python code of `proto/` into the SDK. With --check, fail if it is stale."""

import argparse
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "clients/python/dlos_sdk/v1"


def generate() -> dict[str, str]:
    scripts = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", "-Iproto"),
                *(f"--plugin={scripts / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")),
                *(f"--{name}_out={folder}" for name in ("python", "grpc_python")),
                *(f"--{name}_out=quiet:{folder}" for name in ("mypy", "mypy_grpc")),
                *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("proto/dlos/v1/*.proto")),
            ],
            cwd=ROOT,
            check=True,
        )
        return {path.name: move_to_sdk(path.read_text("utf-8")) for path in Path(folder, "dlos/v1").iterdir()}


def move_to_sdk(code: str) -> str:
    """Change Python's module paths only. Descriptors keep the names that other languages see."""
    code = code.replace("from dlos.v1 import", "from dlos_sdk.v1 import")
    return re.sub(r"\bdlos\.v1\.(\w+_pb2)\b", r"dlos_sdk.v1.\1", code)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    fresh = generate()
    present = {path.name: path.read_text("utf-8") for path in TARGET.glob("*_pb2*.py*")}
    stale = sorted(name for name in fresh.keys() | present.keys() if fresh.get(name) != present.get(name))
    if check and stale:
        print(f"Stale: {', '.join(stale)}. Run: python scripts/generate.py", file=sys.stderr)
        return 1
    for name in stale:
        if name in fresh:
            (TARGET / name).write_text(fresh[name], "utf-8")
        else:
            (TARGET / name).unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
