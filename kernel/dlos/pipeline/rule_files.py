"""Reads the shipped rule sets and the operator's files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dlos.config import read_toml
from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleFile, RuleSet, resolve

_SHIPPED = Path(__file__).parent.parent / "rule_sets"


def load_rule_sets(paths: Iterable[Path]) -> dict[str, RuleSet]:
    return resolve(_read(paths), _read([_SHIPPED]))


def _read(paths: Iterable[Path]) -> dict[str, RuleFile]:
    files: dict[str, RuleFile] = {}
    for path in dict.fromkeys(_toml_files(paths)):
        document = read_toml(path)
        if not document:
            raise SetupError(f"{path}: is empty; a rule set needs at least a name or extends")
        name = document.get("name", path.stem)
        if not isinstance(name, str):
            raise SetupError(f"{path}: name: must be a string")
        if name in files:
            raise SetupError(f"{path}: the rule set {name!r} is also in {files[name].source}")
        files[name] = RuleFile(source=str(path), document=document)
    return files


def _toml_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == ".toml"):
            yield from found
        else:
            raise SetupError(f"{path}: the folder has no .toml file")
