"""Reads the shipped rule sets and the operator's files."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from dlos.config import read_toml
from dlos.core.errors import SetupError
from dlos.core.merging import RuleFile, resolve
from dlos.core.rule_set import NO_CHECKER, RuleSet
from dlos.rules.policy import expression_faults

SHIPPED = Path(__file__).parent.parent / "rule_sets"


def load_rule_sets(paths: Iterable[Path]) -> dict[str, RuleSet]:
    return merge_files(map(read_rule_file, toml_files(paths)))


def read_rule_file(path: Path) -> RuleFile:
    document = read_toml(path)
    if not document:
        raise SetupError(f"{path}: is empty; a rule set needs at least a name or extends")
    if not isinstance(document.setdefault("name", path.stem), str):
        raise SetupError(f"{path}: name: must be a string")
    return RuleFile(source=str(path), document=document)


def merge_files(files: Iterable[RuleFile]) -> dict[str, RuleSet]:
    """The files' rule sets, and the shipped ones that they do not replace."""
    by_name = _by_name(files)
    rule_sets = {name: with_rule_checkers(each) for name, each in resolve(by_name, _shipped()).items()}
    faults: list[tuple[str, ...]] = [
        (file.source, *fault) for file in by_name.values() for fault in expression_faults(file.document)
    ]
    faults += [(file.source, NO_CHECKER) for name, file in by_name.items() if not rule_sets[name].active_checkers]
    if faults:
        raise SetupError("\n".join(map(": ".join, faults)))
    return rule_sets


def with_rule_checkers(rule_set: RuleSet) -> RuleSet:
    """With the checkers that `for-rules.toml` gives to a policy or a flow. It is the same object if it lacks none."""
    if not (rule_set.policy or rule_set.flow) or _for_rules().keys() <= rule_set.checkers.keys():
        return rule_set
    document = rule_set.model_dump()
    return RuleSet.model_validate(document | {"checkers": _for_rules() | document["checkers"], "test": rule_set.test})


def toml_files(paths: Iterable[Path]) -> list[Path]:
    def listed() -> Iterator[Path]:
        for path in paths:
            if not path.is_dir():
                yield path
            elif found := sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == ".toml"):
                yield from found
            else:
                raise SetupError(f"{path}: the folder has no .toml file")

    return list(dict.fromkeys(listed()))


@cache
def _for_rules() -> dict[str, Any]:
    return dict(read_toml(SHIPPED / "parts/for-rules.toml")["checkers"])


@cache
def _shipped() -> Mapping[str, RuleFile]:
    return _by_name(map(read_rule_file, toml_files([SHIPPED, SHIPPED / "packs"])))


def _by_name(files: Iterable[RuleFile]) -> dict[str, RuleFile]:
    by_name: dict[str, RuleFile] = {}
    for file in files:
        name = file.document["name"]
        if name in by_name:
            raise SetupError(f"{file.source}: the rule set {name!r} is also in {by_name[name].source}")
        by_name[name] = file
    return by_name
