"""`dlos models pull`, `export` and `import`."""

from argparse import Namespace
from collections.abc import Iterable

from dlos.config import Config, ModelSettings
from dlos.core.errors import SetupError
from dlos.inference.bundle import export_bundle, import_bundle
from dlos.inference.catalog import FAST, MULTILINGUAL_LANGUAGES, PINNED, roles_for
from dlos.inference.models import Models


async def run(options: Namespace, config: Config) -> int:
    await {"pull": _pull, "export": _export, "import": _import}[options.action](options, config)
    return 0


async def _pull(options: Namespace, config: Config) -> None:
    roles = _roles(options.names) or await _in_use(config)
    models = await _fetched(roles, config.models, offline=config.offline)
    for role in sorted(roles):
        print(f"{role}: {models.folder(role)}")


async def _in_use(config: Config) -> set[str]:
    """Only a running plugin says which models it needs."""
    # Slow to import, and a bundle needs none of them.
    from dlos.rules.files import load_rule_sets
    from dlos.rules.plugin_settings import needed_models
    from dlos.supervisor.supervisor import Supervisor

    rule_sets, supervisor = load_rule_sets(config.rules).values(), Supervisor(lambda: config.plugins)
    try:
        await supervisor.start(name for rule_set in rule_sets for name in rule_set.active_checkers)
        return needed_models(rule_sets, supervisor.manifests)
    finally:
        await supervisor.close()


async def _export(options: Namespace, config: Config) -> None:
    roles = _roles(options.names)
    # Before a download that may take minutes.
    if not options.file.parent.is_dir() or (options.file.exists() and not options.file.is_file()):
        raise SetupError(f"{options.file}: must name a file in a folder that exists")
    if options.file.name in (*PINNED, "all"):
        raise SetupError(
            f"{options.file} is a model; name the file first: dlos models export models.tar {options.file}"
        )
    # A bundle holds the pinned models, even where the operator's own stand in for them.
    await _fetched(roles, ModelSettings(cache=config.models.cache), offline=config.offline)
    print(f"{export_bundle(options.file, config.models.cache, roles)}  {options.file}")


async def _import(options: Namespace, config: Config) -> None:
    for role, outcome in import_bundle(options.file, config.models.cache, options.sha256).items():
        print(f"{role}: {outcome}, {config.models.cache / PINNED[role].version}")


async def _fetched(roles: Iterable[str], settings: ModelSettings, *, offline: bool) -> Models:
    models = Models(settings, offline=offline)
    try:
        await models.pull(roles)
    finally:
        await models.close()
    return models


def _roles(names: Iterable[str]) -> set[str]:
    roles: set[str] = set()
    for name in names:
        if name in MULTILINGUAL_LANGUAGES:
            roles |= roles_for(FAST, [name])
        elif name == "all" or name in PINNED:
            roles.update(role for role in PINNED if name in (role, "all"))
        else:
            raise SetupError(f"there is no model {name!r}; name {', '.join(PINNED)}, all, or a language such as zh")
    return roles
