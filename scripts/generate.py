"""Generate the SDK's code from `proto/`, and the comments for OpenAPI. With --check, fail if they are stale."""

import argparse
import json
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "clients/python/dlos_sdk/v1"
COMMENTS = ROOT / "kernel/dlos/app/contract_comments.json"


def generate() -> dict[Path, str]:
    scripts = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", "-Iproto"),
                *(f"--plugin={scripts / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")),
                *(f"--{name}_out={folder}" for name in ("python", "grpc_python")),
                *(f"--{name}_out=quiet:{folder}" for name in ("mypy", "mypy_grpc")),
                *(f"--descriptor_set_out={folder}/descriptors", "--include_source_info"),
                *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("proto/dlos/v1/*.proto")),
            ],
            cwd=ROOT,
            check=True,
        )
        code = {TARGET / path.name: move_to_sdk(path.read_text("utf-8")) for path in Path(folder, "dlos/v1").iterdir()}
        descriptors = FileDescriptorSet.FromString(Path(folder, "descriptors").read_bytes())
    return code | {COMMENTS: json.dumps(dict(comments(descriptors)), indent=1, ensure_ascii=False) + "\n"}


def move_to_sdk(code: str) -> str:
    """Change Python's module paths only. Descriptors keep the names that other languages see."""
    code = code.replace("from dlos.v1 import", "from dlos_sdk.v1 import")
    return re.sub(r"\bdlos\.v1\.(\w+_pb2)\b", r"dlos_sdk.v1.\1", code)


def comments(descriptors: FileDescriptorSet) -> Iterator[tuple[str, str]]:
    """Generated code drops them. A location's path is pairs of a descriptor's field number and an index in it."""
    for file in descriptors.file:
        for location in file.source_code_info.location:
            if location.leading_comments and len(location.path) % 2 == 0:
                element: Any = file
                names = [file.package]
                for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                    element = getattr(element, element.DESCRIPTOR.fields_by_number[number].name)[index]
                    names.append(element.name)
                paragraphs = location.leading_comments.split("\n\n")
                yield ".".join(names), "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    fresh = generate()
    present = {path: path.read_text("utf-8") for path in (*TARGET.glob("*_pb2*.py*"), COMMENTS) if path.exists()}
    stale = sorted(path for path in fresh.keys() | present.keys() if fresh.get(path) != present.get(path))
    if check and stale:
        print(f"Stale: {', '.join(path.name for path in stale)}. Run: python scripts/generate.py", file=sys.stderr)
        return 1
    for path in stale:
        if path in fresh:
            path.write_text(fresh[path], "utf-8")
        else:
            path.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
