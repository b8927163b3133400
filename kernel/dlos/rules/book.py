"""The active rule sets. One becomes active only once its checkers run and its models are there."""

import asyncio
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import sqlalchemy as sa
from cachetools import LRUCache

from dlos.calls.caller import DEFAULT_TENANT, Caller
from dlos.core.errors import BadRequestError, NotFoundError, SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.inference.catalog import EMBEDDING, roles_for
from dlos.inference.models import Models
from dlos.inference.scheduler import Grant, Scheduler
from dlos.rules.files import with_rule_checkers
from dlos.rules.plugin_settings import check_files, check_settings, needed_models
from dlos.rules.policy import examples_of, rules_of, vet_request
from dlos.store.database import Database
from dlos.store.rule_sets import Pointers, Shelf, feed, keep_draft, lock_rules, pointers
from dlos.supervisor.supervisor import Supervisor
from dlos_sdk.plugin import MAX_ITEMS_PER_CALL
from dlos_sdk.v1.rules_pb2 import Rules
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_CACHED_VERSIONS = 256


@dataclass(frozen=True)
class ActiveRuleSet:
    rule_set: RuleSet
    rules: Rules

    @classmethod
    def of(cls, rule_set: RuleSet) -> Self:
        complete = with_rule_checkers(rule_set)
        # A stored version may leave the checker of its rules unsaid, and must keep its name.
        vars(complete)["content"] = rule_set.content
        return cls(complete, rules_of(rule_set))


def _unchecked(rule_set: RuleSet) -> str:
    return f"no checker of the rule set {rule_set.name} checks rules; enable one that does"


def _outdated(connection: sa.Connection, from_files: Mapping[str, RuleSet]) -> set[str]:
    """Those of which another replica has loaded later files. Each load reaches the default tenant first."""
    return {
        name
        for name in from_files.keys() & pointers(connection, [DEFAULT_TENANT])[DEFAULT_TENANT].keys()
        if Shelf(DEFAULT_TENANT, name).head(connection).file_version != from_files[name].version
    }


class RuleBook:
    def __init__(
        self,
        default: str,
        database: Database,
        supervisor: Supervisor,
        models: Models,
        scheduler: Scheduler,
        *,
        serving: bool,
    ) -> None:
        self._serving = serving
        self._default = default
        self._database = database
        self._supervisor = supervisor
        self._models = models
        self._scheduler = scheduler
        self._active: dict[str, dict[str, ActiveRuleSet]] = {}
        self._shadows: dict[str, dict[str, ActiveRuleSet]] = {}
        self._pointers: dict[str, Pointers] = {}
        self._from_files: Mapping[str, RuleSet] = {}
        self._distinct: dict[int, RuleSet] = {}
        self._named: Collection[str] = ()
        self._feeding = asyncio.Lock()
        # A version is the hash of its content, so tenants can share one.
        self._versions: LRUCache[str, ActiveRuleSet] = LRUCache(_CACHED_VERSIONS)
        self._following = asyncio.Lock()
        supervisor.vet = lambda manifest: check_settings(self._all_rule_sets(), manifest)

    def get(self, tenant: str, name: str) -> ActiveRuleSet:
        active, name = self._active[tenant], name or self._default
        if name not in active:
            raise BadRequestError("rule_set", f"there is no rule set {name!r}; {suggestion(name, active)}")
        return active[name]

    def chosen(self, caller: Caller, name: str) -> ActiveRuleSet:
        """For a name that a caller gave, whose key may be pinned."""
        return self.get(caller.tenant, caller.rule_set(name, self._default))

    def shelf(self, caller: Caller, name: str) -> Shelf:
        return Shelf(caller.tenant, self.chosen(caller, name).rule_set.name, caller.actor)

    def names(self, caller: Caller) -> list[str]:
        """Those that it may use, its default first."""
        active = self._active[caller.tenant]
        return [name for name in dict.fromkeys(caller.pins or (self._default, *sorted(active))) if name in active]

    @property
    def tenants(self) -> list[str]:
        return list(self._active)

    def shadow(self, tenant: str, name: str) -> ActiveRuleSet | None:
        return self._shadows[tenant].get(name)

    def rule_sets(self, tenant: str) -> list[RuleSet]:
        return [each.rule_set for each in self._active[tenant].values()]

    def optional_plugins(self, names: Iterable[str]) -> list[str]:
        """Those that some active rule set does without."""
        rule_sets = self._all_rule_sets()
        return [name for name in names if any(name not in each.active_checkers for each in rule_sets)]

    def rule_checkers(self, rule_set: RuleSet) -> list[str]:
        """Those of its checkers that judge by policy and flow. One that has never started might."""
        manifests = self._supervisor.manifests
        return [name for name in rule_set.active_checkers if name not in manifests or manifests[name].checks_rules]

    def checks_rules(self, rule_set: RuleSet) -> bool:
        return bool(self.rule_checkers(rule_set))

    def vet(self, request: ValidateRequest, rule_set: RuleSet) -> None:
        """The policy is looked at again, since a plugin may have changed after its rule set was loaded."""
        if (request.constraints or rule_set.policy) and not self.checks_rules(rule_set):
            raise BadRequestError("constraints" if request.constraints else "rule_set", _unchecked(rule_set))
        vet_request(request, rule_set)

    async def version(self, tenant: str, name: str, version: str) -> ActiveRuleSet:
        if not (found := self._versions.get(version)):
            stored = await self._database.read(lambda connection: Shelf(tenant, name).version(connection, version))
            found = self._versions[version] = ActiveRuleSet.of(stored)
        return found

    async def find(self, tenant: str, name: str, wanted: str, field: str = "version") -> ActiveRuleSet:
        """By its first characters, or as `active`, `shadow` or `file`."""
        shelf, wanted = Shelf(tenant, name), wanted.strip().lower()
        if wanted in ("active", "shadow", "file"):
            found = list(filter(None, [getattr(await self._database.read(shelf.head), f"{wanted}_version")]))
        elif re.fullmatch("[0-9a-f]{6,64}", wanted):
            found = await self._database.read(lambda connection: shelf.starting_with(connection, wanted))
        else:
            raise BadRequestError(field, "must be six or more characters of a version, or active, shadow or file")
        if not found:
            raise NotFoundError(f"{field}: the rule set {name} has no version {wanted}")
        if len(found) > 1:
            raise BadRequestError(field, f"several versions start with {wanted}")
        return await self.version(tenant, name, found[0])

    async def activate(self, from_files: Mapping[str, RuleSet], named: Collection[str]) -> None:
        """Give every tenant these rule sets, or raise. `named` are those of the operator's files.

        A command that opens a server's data finds that server's rule sets. It may add to them, but replaces none.
        """
        if self._default not in from_files:
            raise SetupError(f"there is no rule set {self._default!r}; {suggestion(self._default, from_files)}")
        await self._add_plugins(DEFAULT_TENANT, list(from_files.values()))
        await self.make_ready(DEFAULT_TENANT, list(from_files.values()), {self._default, *named})
        for manifest in self._supervisor.manifests.values():
            check_files(from_files.values(), manifest)
        async with self._feeding:
            self._from_files, self._named = from_files, named
            for tenant in self.tenants or [DEFAULT_TENANT]:
                await self._feed(tenant)

    async def enter(self, tenant: str) -> None:
        """Every tenant has the files' rule sets, and above them what it alone has learned."""
        if tenant not in self._active:
            async with self._feeding:
                if tenant not in self._active:
                    await self._feed(tenant)

    async def drafts(self, tenant: str) -> list[RuleSet]:
        """The rule sets of a command's own files that are not what the server's files gave."""
        named = [self._from_files[name] for name in sorted(self._named)]
        return await self._database.read(
            lambda c: [each for each in named if Shelf(tenant, each.name).head(c).file_version != each.version]
        )

    async def try_out(self, tenant: str, draft: RuleSet) -> None:
        """This kernel alone judges by it from now on."""
        version = await self._database.transact(
            lambda connection: keep_draft(connection, tenant, draft, self.checks_rules)
        )
        await self._supervisor.start(set(version.active_checkers))
        self._active[tenant][draft.name] = ActiveRuleSet.of(version)

    async def make_ready(self, tenant: str, rule_sets: list[RuleSet], used: Collection[str] | None = None) -> None:
        """Starts their checkers. A server also gets the models of those that are `used`, by default all."""
        prepared = [each for each in rule_sets if self._serving and (used is None or each.name in used)]
        preparing = asyncio.create_task(self._prepare_profiles(prepared))
        try:
            names = {name for each in rule_sets for name in each.active_checkers}
            await self._supervisor.start(names)
            for name in sorted(names):
                if manifest := self._supervisor.pools[name].manifest:
                    check_settings(rule_sets, manifest)
            for rule_set in rule_sets:
                if rule_set.policy and not self.checks_rules(rule_set):
                    raise SetupError(f"policy: {_unchecked(rule_set)}")
            await preparing
            await self._prepare_for_plugins(tenant, prepared)
        finally:
            preparing.cancel()

    async def change(self, tenant: str, work: Callable[[sa.Connection], None]) -> None:
        """What `work` does to the pointers is in force when this returns."""

        def alone(connection: sa.Connection) -> None:
            lock_rules(connection, tenant)
            work(connection)

        await self._database.transact(alone)
        await self.follow([tenant])

    async def follow(self, tenants: Collection[str]) -> None:
        """Takes over the database's pointers, which another kernel or a command may have moved."""
        async with self._following:
            for tenant, stored in (await self._database.transact(lambda c: pointers(c, tenants))).items():
                served = {name: pair for name, pair in stored.items() if not self._serving or name in self._from_files}
                if served != self._pointers.get(tenant):
                    await self._take(tenant, served)

    async def _take(self, tenant: str, stored: Pointers) -> None:
        active, shadows = [
            {name: await self.version(tenant, name, version) for name, pair in stored.items() if (version := pair[n])}
            for n in range(2)
        ]
        needed = {name for each in (*active.values(), *shadows.values()) for name in each.rule_set.active_checkers}
        if not needed <= self._supervisor.pools.keys():
            await self._supervisor.start(needed)
        self._active[tenant], self._shadows[tenant], self._pointers[tenant] = active, shadows, stored
        self._distinct = {id(each): each.rule_set for own in self._active.values() for each in own.values()}

    async def _feed(self, tenant: str) -> None:
        from_files = self._from_files
        if_new = set() if self._serving else set(from_files)

        def work(connection: sa.Connection) -> None:
            outdated = set() if tenant == DEFAULT_TENANT else _outdated(connection, from_files)
            feed(connection, tenant, from_files.values(), if_new | outdated, self.checks_rules)

        await self.change(tenant, work)

    def _all_rule_sets(self) -> list[RuleSet]:
        return list(self._distinct.values())

    async def _add_plugins(self, tenant: str, rule_sets: list[RuleSet]) -> None:
        """A rule set that is in use gains a plugin only once that works, or all its calls would fail."""
        active, pools = self._active.get(tenant, {}), self._supervisor.pools
        for rule_set in (each for each in rule_sets if each.name in active):
            for name in sorted(rule_set.active_checkers.keys() - active[rule_set.name].rule_set.active_checkers.keys()):
                if name not in pools or pools[name].obstacle:
                    await self._supervisor.reload(name, partial(check_settings, rule_sets))

    async def _prepare_profiles(self, rule_sets: list[RuleSet]) -> None:
        """It needs no manifest, so it runs while the plugins start."""
        await self._models.pull(needed_models(rule_sets, {}))
        for rule_set in rule_sets:
            if rule_set.name == self._default:
                for role in roles_for(rule_set.profile, rule_set.languages[:1]):
                    await self._models.get(role)

    async def _prepare_for_plugins(self, tenant: str, rule_sets: list[RuleSet]) -> None:
        manifests = self._supervisor.manifests
        await self._models.pull(needed_models(rule_sets, manifests))
        for rule_set in rule_sets:
            embeds = any(
                EMBEDDING in manifests[name].models for name in self.rule_checkers(rule_set) if name in manifests
            )
            examples = examples_of(rules_of(rule_set)) if embeds else []
            for start in range(0, len(examples), MAX_ITEMS_PER_CALL):
                batch = examples[start : start + MAX_ITEMS_PER_CALL]
                await self._scheduler.embed(Grant(tenant, rule_set.profile, math.inf), batch)
