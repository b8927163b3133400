"""Names the code and word lists that a verdict depends on, which change more often than the release's number."""

import hashlib
from pathlib import Path

import dlos
import dlos_sdk

_FOLDERS = {"core": "core", "text": "text", "knowledge": "features/knowledge", "repair": "features/enforce/repair"}
_PACKAGES = {
    **{f"dlos.{name}": Path(dlos.__file__).parent / folder for name, folder in _FOLDERS.items()},
    "dlos_sdk": Path(dlos_sdk.__file__).parent,
}


def _hash_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".toml", ".json")):
        digest.update(path.relative_to(folder).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:8]


# Read at import, since an upgrade may replace the files under a running kernel.
CODE_VERSIONS = {name: _hash_of(folder) for name, folder in _PACKAGES.items()}
