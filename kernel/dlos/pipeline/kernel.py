"""Starts the kernel's parts, and stops them in the reverse order."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from google.protobuf.json_format import MessageToDict

from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.inference.catalog import roles_for
from dlos.inference.host import HostService
from dlos.inference.models import Models
from dlos.inference.scheduler import Scheduler
from dlos.pipeline.rule_files import load_rule_sets
from dlos.pipeline.validate import DEFAULT_TENANT, Validator
from dlos.store.database import Database
from dlos.store.decisions import DecisionLog
from dlos.store.rule_sets import feed_rule_sets
from dlos.supervisor.pool import CheckerPool
from dlos.supervisor.supervisor import Supervisor
from dlos.text.grammar import Grammar


@dataclass(frozen=True)
class Kernel:
    validator: Validator
    decisions: DecisionLog
    models: Models


def needed_models(rule_sets: Iterable[RuleSet]) -> set[str]:
    return {role for rule_set in rule_sets for role in roles_for(rule_set.profile, rule_set.languages)}


@asynccontextmanager
async def running_kernel(config: Config, *, prepare_models: bool) -> AsyncIterator[Kernel]:
    """With `prepare_models`, the rule sets' models are fetched first, and the one that most calls need is loaded."""
    from_files = load_rule_sets(config.rules)
    if config.default_rule_set not in from_files:
        name = config.default_rule_set
        raise SetupError(f"there is no rule set {name!r}; {suggestion(name, from_files)}")
    async with AsyncExitStack() as stack:
        database = Database(config.data)
        stack.callback(database.close)
        rule_sets = await feed_rule_sets(database, DEFAULT_TENANT, from_files.values())
        models = Models(config.models, offline=config.offline)
        stack.push_async_callback(models.close)
        scheduler = Scheduler(models, config.models)
        stack.callback(scheduler.close)
        supervisor = Supervisor(config.plugins)
        stack.push_async_callback(supervisor.close)
        host = HostService(scheduler)
        stack.push_async_callback((await host.listen(supervisor.host_address)).stop, None)

        async def prepare() -> None:
            if prepare_models:
                await models.pull(needed_models(rule_sets.values()))
                usual = rule_sets[config.default_rule_set]
                for role in roles_for(usual.profile, usual.languages[:1]):
                    await models.get(role)

        steps = (
            asyncio.create_task(
                supervisor.start(name for rules in rule_sets.values() for name in rules.active_checkers)
            ),
            asyncio.create_task(prepare()),
            asyncio.create_task(asyncio.to_thread(Grammar, config.models.spacy)),
        )
        for step in steps:
            stack.callback(step.cancel)
        *_, grammar = await asyncio.gather(*steps)
        for rule_set in rule_sets.values():
            _check_settings(rule_set, supervisor.pools)

        decisions = DecisionLog(database)
        validator = Validator(
            {DEFAULT_TENANT: rule_sets}, config.default_rule_set, grammar, supervisor, host, decisions
        )
        yield Kernel(validator, decisions, models)


def _check_settings(rule_set: RuleSet, pools: Mapping[str, CheckerPool]) -> None:
    for name, rule in rule_set.active_checkers.items():
        manifest = pools[name].manifest
        if manifest and manifest.settings_schema and (rule.settings or "required" in manifest.settings_schema):
            # Imported here because most starts have no settings to check.
            import jsonschema

            try:
                jsonschema.validate(rule.settings, MessageToDict(manifest.settings_schema))
            except jsonschema.ValidationError as error:
                place = ".".join(["checkers", name, "settings", *map(str, error.absolute_path)])
                raise SetupError(f"rule set {rule_set.name}: {place}: {error.message}") from None
            except jsonschema.SchemaError as error:
                raise SetupError(f"plugin {name}: its settings schema is invalid: {error.message}") from None
