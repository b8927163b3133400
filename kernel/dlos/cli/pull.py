"""`dlos models pull`."""

from argparse import Namespace

from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.inference.catalog import FAST, MULTILINGUAL_LANGUAGES, PINNED, role_for
from dlos.inference.models import Models
from dlos.pipeline.rule_book import needed_models
from dlos.pipeline.rule_files import load_rule_sets


async def run(options: Namespace, config: Config) -> int:
    roles = {role for name in options.names for role in _roles(name)}
    roles = roles or needed_models(load_rule_sets(config.rules).values())
    models = Models(config.models, offline=config.offline)
    try:
        await models.pull(roles)
    finally:
        await models.close()
    for role in sorted(roles):
        print(f"{role}: {models.folder(role)}")
    return 0


def _roles(name: str) -> list[str]:
    if name in MULTILINGUAL_LANGUAGES:
        return [role_for(FAST, name)]
    if name != "all" and name not in PINNED:
        raise SetupError(f"there is no model {name!r}; name {', '.join(PINNED)}, all, or a language such as zh")
    return [role for role in PINNED if name in (role, "all")]
