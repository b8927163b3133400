"""Names the code and word lists that a verdict depends on, which change more often than the release's number."""

import hashlib
from pathlib import Path
from types import ModuleType

import dlos.core
import dlos.text
import dlos_sdk


def code_version(package: ModuleType) -> str:
    """Call it at import, since an upgrade may replace the files under a running kernel."""
    digest, folder = hashlib.sha256(), Path(package.__path__[0])
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".toml", ".json")):
        digest.update(path.relative_to(folder).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:8]


CODE_VERSIONS = {package.__name__: code_version(package) for package in (dlos.core, dlos.text, dlos_sdk)}
