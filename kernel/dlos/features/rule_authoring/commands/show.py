"""`dlos rules show`: a rule set with all that it extends merged in, and its flow as a Mermaid diagram."""

import re
from argparse import Namespace
from pathlib import Path

from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.policy import Flow
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.rules.files import merge_files, read_rule_file, toml_files
from dlos.rules.toml_text import as_toml

_PLAIN_NAME = re.compile(
    r"(?!(?i:state|note|end|class|classDef|style|direction|default|click|scale|s\d+)$)[A-Za-z]\w*", re.ASCII
)
_SYNTAX = re.compile(r"[^\w .,=()!'?/*+-]")


async def run(options: Namespace, config: Config) -> int:
    rule_set = _chosen(options.name, config)
    if options.only == "mermaid" and not rule_set.flow:
        raise SetupError(f"the rule set {rule_set.name} has no flow")
    if options.only != "mermaid":
        print(f"# Version {rule_set.version}\n{as_toml(rule_set)}")
    if options.only != "toml" and rule_set.flow:
        print(mermaid(rule_set.flow))
    return 0


def mermaid(flow: Flow) -> str:
    ids = {name: name if _PLAIN_NAME.fullmatch(name) else f"s{n}" for n, name in enumerate(flow.states)}
    lines = [f'state "{_label(name)}" as {alias}' for name, alias in ids.items() if alias != name]
    lines.append(f"[*] --> {ids[flow.initial]}")
    for name, state in flow.states.items():
        for target in state.next:
            when = flow.states[target].when
            lines.append(f"{ids[name]} --> {ids[target]}" + (f": {_label(when)}" if when else ""))
        if not state.next:
            lines.append(f"{ids[name]} --> [*]")
    return "\n    ".join(["stateDiagram-v2", *lines])


def _label(text: str) -> str:
    return _SYNTAX.sub(lambda mark: f"#{ord(mark[0])};", " ".join(text.split()))


def _chosen(name: str | None, config: Config) -> RuleSet:
    named = [Path(name)] if name and (name.lower().endswith(".toml") or Path(name).is_file()) else []
    files = {path.resolve(): read_rule_file(path) for path in toml_files([*config.rules, *named])}
    rule_sets = merge_files(files.values())
    if named or (not name and len(files) == 1):
        name = files[named[0].resolve() if named else next(iter(files))].document["name"]
    name = name or config.default_rule_set
    if name not in rule_sets:
        raise SetupError(f"there is no rule set {name!r}; {suggestion(name, rule_sets)}")
    return rule_sets[name]
