"""The models that the rule sets need: whether each loads, or else can be had."""

import shutil

from dlos.api.trouble import Trouble, Troubles, error, warning
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.doctor.folders import nearest_existing, obstacle_to_writing
from dlos.inference.catalog import PINNED
from dlos.inference.models import Models, weights_on_disk
from dlos.text.grammar import Grammar


async def examine_models(config: Config, roles: set[str]) -> list[Trouble]:
    troubles, missing = [], []
    for role in sorted(roles):
        # One for each, so that only one model is in memory at a time.
        models = Models(config.models, offline=True)
        folder = models.folder(role)
        is_pinned = folder == config.models.cache / PINNED[role].version
        if is_pinned and not folder.exists():
            missing.append(role)
            continue
        try:
            await models.get(role)
        except SetupError as cause:
            remedy = "delete that folder, and pull or import the model again" if is_pinned else f"mend models.{role}"
            troubles.append(error(f"the {role} model: {cause}", remedy))
    if config.models.spacy:
        try:
            Grammar(config.models.spacy)
        except SetupError as cause:
            troubles.append(error(cause, "install that pipeline, or unset models.spacy"))
    return troubles + list(_missing(config, missing) if missing else ())


def _missing(config: Config, roles: list[str]) -> Troubles:
    cache = config.models.cache
    for role in roles:
        if config.offline and not weights_on_disk(role):
            remedy = "run `dlos models export` where there is a network, and `dlos models import` here"
            yield error(f"the {role} model is not in {cache}, and offline = true forbids its download", remedy)
        else:
            yield warning(f"the {role} model is not in {cache}, so the start waits for it", "run `dlos models pull`")
    needed = sum(PINNED[role].megabytes for role in roles)
    if cause := obstacle_to_writing(cache):
        yield error(f"models.cache: {cause}", "name a folder that holds the models, or that can be written to")
    elif (free := shutil.disk_usage(nearest_existing(cache)).free // 10**6) < needed:
        yield error(f"models.cache: its disk has {free} MB free, and the models take about {needed}", "free some space")
