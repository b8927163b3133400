"""How `extends` merges rule files into rule sets."""

from collections.abc import Mapping
from typing import Any

from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import Table, parse_table, suggestion

Document = dict[str, Any]


class RuleFile(Table):
    """A rule set as written: before its parents are merged in."""

    source: str
    document: Document


def resolve(files: Mapping[str, RuleFile], shipped: Mapping[str, RuleFile]) -> dict[str, RuleSet]:
    """Merge each rule set with those that it extends. A file may replace a shipped rule set, and extend it.

    An ancestor that two parents share is merged once, so a pack does not undo what `strict` changed in `default`.
    """
    lineages: dict[str, dict[str, RuleFile]] = {}
    rule_sets: dict[str, RuleSet] = {}

    def lineage(name: str, scope: Mapping[str, RuleFile], chain: tuple[str, ...]) -> dict[str, RuleFile]:
        file = scope[name]
        if file.source in chain:
            raise SetupError(f"{file.source}: extends itself, through {' and '.join(chain)}")
        if file.source not in lineages:
            ancestors: dict[str, RuleFile] = {}
            for parent in _parents(file):
                from_files = scope is files and parent in files and not (parent == name and name in shipped)
                if not from_files and parent not in shipped:
                    known = {*files, *shipped}
                    raise SetupError(
                        f"{file.source}: extends: unknown rule set {parent!r}; {suggestion(parent, known)}"
                    )
                ancestors |= lineage(parent, files if from_files else shipped, (*chain, file.source))
            lineages[file.source] = ancestors | {file.source: file}
            document: Document = {}
            for each in lineages[file.source].values():
                document = _overlay(document, each.document)
            document |= {"name": name, "extends": [], "test": file.document.get("test", [])}
            rule_sets[file.source] = parse_table(RuleSet, document, file.source)
        return lineages[file.source]

    scopes = dict.fromkeys(shipped, shipped) | dict.fromkeys(files, files)
    for name, scope in scopes.items():
        lineage(name, scope, ())
    return {name: rule_sets[scope[name].source] for name, scope in scopes.items()}


def _parents(file: RuleFile) -> list[str]:
    parents = file.document.get("extends", "default")
    parents = [parents] if isinstance(parents, str) else parents
    if not isinstance(parents, list) or not all(isinstance(parent, str) for parent in parents):
        raise SetupError(f"{file.source}: extends: must be a name or a list of names")
    return parents


def _overlay(base: Document, top: Document) -> Document:
    """Tables merge key by key, and policy rules by id. A flow, like any other value, is replaced whole."""
    document = _merge_tables(base, top)
    if "flow" in top:
        document["flow"] = top["flow"]
    if isinstance(rules := top.get("policy"), list):
        replaced = [rule.get("id") for rule in rules if isinstance(rule, dict)]
        document["policy"] = rules + [rule for rule in base.get("policy", []) if rule["id"] not in replaced]
    return document


def _merge_tables(base: Document, top: Document) -> Document:
    return base | {key: _merged(key, base.get(key), value) for key, value in top.items()}


def _merged(key: str, base: Any, top: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(top, dict):
        return top
    # Or numbers for one generation of a checker would pass for another's.
    is_unlike = key == "calibration" and base.get("generation") != top.get("generation")
    return top if is_unlike else _merge_tables(base, top)
