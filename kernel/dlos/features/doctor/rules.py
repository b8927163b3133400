"""The rule files, and the plugins that they name."""

from dlos.api.trouble import Trouble, error
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.rules.files import merge_files, read_rule_file, toml_files
from dlos.rules.plugin_settings import check_settings, needed_models
from dlos.supervisor.supervisor import Supervisor


def examine_rules(config: Config) -> tuple[list[Trouble], list[RuleSet]]:
    """Also returns the rule sets that a server prepares: the default one, and those of the files."""
    remedy = "mend the file; `dlos rules check` also runs its tests"
    troubles, files = [], []
    try:
        for path in toml_files(config.rules):
            try:
                files.append(read_rule_file(path))
            except SetupError as cause:
                troubles.append(error(cause, remedy))
        if troubles:
            return troubles, []
        rule_sets = merge_files(files)
    except SetupError as cause:
        return [error(line, remedy) for line in str(cause).splitlines()], []
    if (default := config.default_rule_set) not in rule_sets:
        missing = f"default_rule_set: there is no rule set {default!r}; {suggestion(default, rule_sets)}"
        troubles.append(error(missing, "mend the name, or add its file to rules"))
    used = {default, *(file.document["name"] for file in files)}
    return troubles, [rule_set for name, rule_set in rule_sets.items() if name in used]


async def examine_plugins(config: Config, rule_sets: list[RuleSet]) -> tuple[list[Trouble], set[str]]:
    """Only starting a plugin tells whether it works, and which models it needs. It also returns all that are needed."""
    supervisor = Supervisor(lambda: config.plugins)
    troubles = []
    try:
        await supervisor.start(name for rule_set in rule_sets for name in rule_set.active_checkers)
        for name, pool in sorted(supervisor.pools.items()):
            if pool.obstacle or not pool.manifest:
                remedy = f"install or mend it, or set checkers.{name}.enabled = false in the rule sets that name it"
                troubles.append(error(f"{name}: {pool.obstacle}", remedy))
                continue
            try:
                check_settings(rule_sets, pool.manifest)
            except SetupError as cause:
                troubles.append(error(cause, "mend the settings; `dlos plugin list --json` shows their schema"))
        for rule_set in (each for each in rule_sets if each.policy and not troubles):
            if not any(supervisor.manifests[name].checks_rules for name in rule_set.active_checkers):
                troubles.append(error(f"no checker of {rule_set.name} checks its policy", "enable one that does"))
    finally:
        await supervisor.close()
    return troubles, needed_models(rule_sets, supervisor.manifests)
