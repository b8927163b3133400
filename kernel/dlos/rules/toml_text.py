"""Writes rule sets as TOML: whole, as what was learned, or as the difference between two."""

import difflib
from typing import Any

import tomli_w

from dlos.core.rule_set import RuleSet


def as_toml(rule_set: RuleSet, tests: list[dict[str, Any]] | None = None) -> str:
    """Each rule is a table of its own, since none could be added below an inline list."""
    document = _document(rule_set)
    rules = "".join(f"\n[[policy]]\n{tomli_w.dumps(rule)}" for rule in document.pop("policy", []))
    return tomli_w.dumps(document | ({"test": tests} if tests else {})) + rules


def learned_toml(base: RuleSet, version: RuleSet) -> str:
    """As `extends` merges: calibrations by checker, rules by id, and a flow whole."""
    old, new = _document(base), _document(version)
    changed = {key: new[key] for key in ("weights", "thresholds", "flow") if new.get(key) != old.get(key)}
    changed["checkers"] = {
        name: {"calibration": rule.calibration.model_dump()}
        for name, rule in version.checkers.items()
        if name not in base.checkers or rule.calibration != base.checkers[name].calibration
    }
    changed["policy"] = [rule for rule in new.get("policy", []) if rule not in old.get("policy", [])]
    return tomli_w.dumps({key: value for key, value in changed.items() if value})


def diff_of(before: RuleSet, after: RuleSet) -> str:
    """Each hunk is headed by the table that it starts in."""
    old, new = (as_toml(RuleSet.model_validate_json(each.content)).splitlines() for each in (before, after))
    lines = []
    for line in difflib.unified_diff(old, new, before.version, after.version, lineterm=""):
        if line.startswith("@@"):
            above = old[: int(line.split()[1][1:].partition(",")[0]) - 1]
            line = f"{line} {next((each for each in reversed(above) if each.startswith('[')), '')}".rstrip()
        lines.append(f"{line}\n")
    return "".join(lines)


def _document(rule_set: RuleSet) -> dict[str, Any]:
    checkers = {name: rule.model_dump(exclude_defaults=True) for name, rule in rule_set.checkers.items()}
    document: dict[str, Any] = _without_blanks(rule_set.model_dump() | {"checkers": checkers})
    return {"name": rule_set.name, "extends": []} | document


def _without_blanks(value: Any) -> Any:
    """TOML has no null, and an empty list of examples is noise. A checker's settings stay as they are."""
    if isinstance(value, list):
        return list(map(_without_blanks, value))
    if not isinstance(value, dict):
        return value
    kept = {
        k: item for k, item in value.items() if item not in (None, "", []) or k in ("languages", "document_markers")
    }
    return {key: item if key == "settings" else _without_blanks(item) for key, item in kept.items()}
