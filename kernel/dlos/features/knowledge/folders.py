"""Finds the files under the paths that an operator names, and gives each the name that findings cite."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from dlos.features.knowledge.adding import File
from dlos.features.knowledge.collection import Known
from dlos_sdk.v1.knowledge_pb2 import DocumentFault


def find_files(paths: Sequence[Path], known: Mapping[str, Known], faults: list[DocumentFault]) -> list[File]:
    """A file keeps its name. A new one is named from the folder given, or from higher up if that is taken."""
    names = {Path(document.origin): name for name, document in known.items() if document.origin}
    files: dict[str, File] = {}
    seen: set[Path] = set()
    for root in map(_absolute, paths):
        for path in _walk(root, faults) if root.is_dir() else [root]:
            if path in seen:
                continue
            seen.add(path)
            if not str(path).isprintable() and _shown(path) != str(path):
                faults.append(DocumentFault(name=_shown(path), cause="its name is not UTF-8; rename it"))
                continue
            choices = [path.relative_to(top).as_posix() for top in root.parents or [root]] + [str(path)]
            free = (name for name in choices if name not in files and (name not in known or _is_gone(known[name])))
            name = names.get(path) or next(free, str(path))
            files[name] = File(name, path, str(path))
    return list(files.values())


def vanished(paths: Sequence[Path], known: Mapping[str, Known]) -> list[str]:
    """The documents from these folders, or from where they stood before a move, whose files are gone."""
    folders = [path for path in map(_absolute, paths) if path.is_dir()]
    return sorted(
        name
        for name, document in known.items()
        if document.origin
        and any(Path(document.origin).is_relative_to(top) or name.startswith(f"{top.name}/") for top in folders)
        and _is_gone(document)
    )


def _is_gone(document: Known) -> bool:
    """A file that only cannot be reached is still there."""
    try:
        Path(document.origin or "\N{NULL}").lstat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return True
    except OSError:
        pass
    return False


def _absolute(path: Path) -> Path:
    # A link keeps its own name, which the operator knows.
    return Path(os.path.normpath(path.absolute()))


def _shown(path: object) -> str:
    return str(path).encode(errors="replace").decode()


def _walk(root: Path, faults: list[DocumentFault]) -> Iterator[Path]:
    """Without hidden files and the lock files of Word."""

    def note(error: OSError) -> None:
        faults.append(DocumentFault(name=_shown(error.filename), cause=error.strerror or ""))

    visited: set[Path] = set()
    for folder, folders, names in os.walk(root, onerror=note, followlinks=True):
        real = Path(folder).resolve()
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        if real not in visited:
            yield from (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        visited.add(real)
