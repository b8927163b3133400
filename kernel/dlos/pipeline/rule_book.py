"""The active rule sets. One becomes active only once its checkers run and its models are there."""

import asyncio
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from google.protobuf.json_format import MessageToDict

from dlos.core.errors import BadRequestError, SetupError
from dlos.core.rule_set import STATE_CHECKER, RuleSet
from dlos.core.schema import suggestion
from dlos.inference.catalog import EMBEDDING, MEANING, roles_for
from dlos.inference.models import Models
from dlos.inference.scheduler import Grant, Scheduler
from dlos.pipeline.rules import examples_of, rules_of
from dlos.store.database import Database
from dlos.store.rule_sets import feed_rule_sets
from dlos.supervisor.pool import CheckerPool
from dlos.supervisor.supervisor import Supervisor
from dlos_sdk.plugin import MAX_ITEMS_PER_CALL
from dlos_sdk.v1.rules_pb2 import Rules


@dataclass(frozen=True)
class ActiveRuleSet:
    rule_set: RuleSet
    rules: Rules


def needed_models(rule_sets: Iterable[RuleSet]) -> set[str]:
    """The state checker's are among them before any rule uses them, since a promise can come at any time."""
    return {
        role
        for rule_set in rule_sets
        for role in roles_for(rule_set.profile, rule_set.languages)
        | ({EMBEDDING, MEANING} if STATE_CHECKER in rule_set.active_checkers else set())
    }


class RuleBook:
    def __init__(
        self, default: str, database: Database, supervisor: Supervisor, models: Models, scheduler: Scheduler
    ) -> None:
        self._default = default
        self._database = database
        self._supervisor = supervisor
        self._models = models
        self._scheduler = scheduler
        self._active: dict[str, dict[str, ActiveRuleSet]] = {}

    def get(self, tenant: str, name: str) -> ActiveRuleSet:
        active, name = self._active[tenant], name or self._default
        if name not in active:
            raise BadRequestError("rule_set", f"there is no rule set {name!r}; {suggestion(name, active)}")
        return active[name]

    async def activate(self, tenant: str, from_files: Mapping[str, RuleSet], prepared: Iterable[str] = ()) -> None:
        """Replace the tenant's rule sets, or raise and change nothing. The `prepared` ones get their models first."""
        if self._default not in from_files:
            raise SetupError(f"there is no rule set {self._default!r}; {suggestion(self._default, from_files)}")
        preparing = asyncio.create_task(self._prepare(tenant, [from_files[name] for name in prepared]))
        try:
            await self._supervisor.start(name for each in from_files.values() for name in each.active_checkers)
            for rule_set in from_files.values():
                _check_settings(rule_set, self._supervisor.pools)
            await preparing
        finally:
            preparing.cancel()
        stored = await feed_rule_sets(self._database, tenant, from_files.values())
        self._active[tenant] = {name: ActiveRuleSet(each, rules_of(each)) for name, each in stored.items()}

    async def _prepare(self, tenant: str, rule_sets: list[RuleSet]) -> None:
        await self._models.pull(needed_models(rule_sets))
        for rule_set in rule_sets:
            if rule_set.name == self._default:
                for role in roles_for(rule_set.profile, rule_set.languages[:1]):
                    await self._models.get(role)
            examples = examples_of(rules_of(rule_set)) if STATE_CHECKER in rule_set.active_checkers else []
            for start in range(0, len(examples), MAX_ITEMS_PER_CALL):
                batch = examples[start : start + MAX_ITEMS_PER_CALL]
                await self._scheduler.embed(Grant(tenant, rule_set.profile, math.inf), batch)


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
