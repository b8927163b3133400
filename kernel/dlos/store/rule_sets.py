"""Rule-set versions, which never change, the pointer to each rule set's active one, and the history of that pointer."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from dlos.core.errors import ConflictError
from dlos.core.learned_layer import carried
from dlos.core.rule_set import RuleSet
from dlos.store.audit import KERNEL, Event, digest_of, note
from dlos.store.database import timestamp_of
from dlos.store.engines import lock
from dlos.store.tables import activations
from dlos.store.tables import rule_set_heads as heads
from dlos.store.tables import rule_set_versions as versions
from dlos_sdk.v1.versions_pb2 import ACTIVATION_KIND_FILE, Activation

_FILES = "rule files"

ChecksRules = Callable[[RuleSet], bool]
"""Whether a rule set has a checker for the rules that were learned."""
Pointers = dict[str, tuple[str, str | None]]
"""Each rule set's active version, and its shadow."""


@dataclass(frozen=True)
class Head:
    active_version: str
    file_version: str
    shadow_version: str | None
    tests: list[dict[str, Any]]


@dataclass(frozen=True)
class Shelf:
    """One rule set's rows. Each method is a step of the caller's transaction."""

    tenant: str
    name: str
    actor: str = KERNEL
    """Whom the trail names for its changes."""

    @property
    def key(self) -> dict[str, str]:
        return {"tenant": self.tenant, "name": self.name}

    def head(self, connection: sa.Connection) -> Head:
        row = connection.execute(heads.select().filter_by(**self.key)).one()
        return Head(row.active_version, row.file_version, row.shadow_version, json.loads(row.tests or "[]"))

    def version(self, connection: sa.Connection, version: str) -> RuleSet:
        query = sa.select(versions.c.content).filter_by(**self.key, version=version)
        return RuleSet.model_validate_json(connection.execute(query).scalar_one())

    def base_of(self, connection: sa.Connection, version: str) -> RuleSet:
        query = sa.select(versions.c.base_version).filter_by(**self.key, version=version)
        return self.version(connection, connection.execute(query).scalar_one())

    def starting_with(self, connection: sa.Connection, start: str) -> list[str]:
        query = sa.select(versions.c.version).filter_by(**self.key)
        return list(connection.scalars(query.where(versions.c.version.startswith(start, autoescape=True)).limit(2)))

    def keep(self, connection: sa.Connection, rule_set: RuleSet, base_version: str) -> None:
        """A version that is reached again lies above the later files."""
        key = self.key | {"version": rule_set.version}
        if not connection.execute(versions.update().filter_by(**key).values(base_version=base_version)).rowcount:
            row = {"content": rule_set.content, "base_version": base_version, "created_at": datetime.now(UTC)}
            connection.execute(versions.insert().values(key | row))

    def history(self, connection: sa.Connection, limit: int) -> list[Activation]:
        return [
            Activation(
                version=row.version,
                kind=row.kind,
                author=row.author,
                reason=row.reason,
                created_at=timestamp_of(row.created_at),
            )
            for row in connection.execute(self._activations().limit(limit))
        ]

    def has_been_active(self, connection: sa.Connection, version: str) -> bool:
        return connection.execute(self._activations().filter_by(version=version).limit(1)).first() is not None

    def way_back(self, connection: sa.Connection) -> tuple[str, int | None] | None:
        """The version that a rollback gives, and the activation that the next one would go back to."""
        latest = connection.execute(self._activations().limit(1)).one()
        row = connection.execute(self._activations().filter_by(number=latest.earlier)).first()
        return (row.version, row.earlier) if row else None

    def move(self, connection: sa.Connection, expected: str, activation: Activation) -> None:
        """Raises ConflictError unless `expected` is still the active version."""
        latest = connection.scalar(self._activations().limit(1))
        self.move_back(connection, expected, activation, latest)

    def move_back(self, connection: sa.Connection, expected: str, activation: Activation, earlier: int | None) -> None:
        pointer = heads.update().filter_by(**self.key, active_version=expected)
        if not connection.execute(pointer.values(active_version=activation.version)).rowcount:
            raise ConflictError("another version became active meanwhile; try again")
        shadowed = heads.update().filter_by(**self.key, shadow_version=activation.version)
        connection.execute(shadowed.values(shadow_version=None))
        activation.created_at.GetCurrentTime()
        row = {name: getattr(activation, name) for name in ("version", "kind", "author", "reason")}
        row |= {"created_at": activation.created_at.ToDatetime(UTC), "earlier": earlier}
        connection.execute(activations.insert().values(self.key | row))
        particulars = digest_of(expected, activation.kind, activation.author, activation.reason)
        self.note(connection, Event.ACTIVATED, activation.version, particulars)

    def note(self, connection: sa.Connection, event: Event, version: str, digest: str = "") -> None:
        note(connection, self.tenant, event, self.actor, f"{self.name}@{version}", digest)

    def _activations(self) -> sa.Select[Any]:
        return activations.select().filter_by(**self.key).order_by(activations.c.number.desc())


def lock_rules(connection: sa.Connection, tenant: str) -> None:
    """So that two replicas change a tenant's rule sets one after the other."""
    lock(connection, "rules", tenant)


def pointers(connection: sa.Connection, tenants: Collection[str]) -> dict[str, Pointers]:
    query = sa.select(heads.c.tenant, heads.c.name, heads.c.active_version, heads.c.shadow_version)
    found: dict[str, Pointers] = {tenant: {} for tenant in tenants}
    for tenant, name, active, shadow in connection.execute(query.where(heads.c.tenant.in_(found))):
        found[tenant][name] = active, shadow
    return found


def feed(
    connection: sa.Connection,
    tenant: str,
    from_files: Iterable[RuleSet],
    if_new: Collection[str],
    checks_rules: ChecksRules,
) -> None:
    """Store what the files say. Those named in `if_new` leave a stored rule set as it is."""
    stored = pointers(connection, [tenant])[tenant]
    for rule_set in from_files:
        shelf = Shelf(tenant, rule_set.name)
        if rule_set.name not in stored:
            connection.execute(heads.insert().values(**shelf.key, active_version="", file_version=""))
        elif rule_set.name in if_new:
            continue
        head = shelf.head(connection)
        if head.file_version != rule_set.version:
            _follow_file(connection, shelf, head, rule_set, checks_rules)
        row = {"file_version": rule_set.version, "tests": json.dumps(rule_set.test)}
        connection.execute(heads.update().filter_by(**shelf.key).values(row))


def keep_draft(connection: sa.Connection, tenant: str, from_file: RuleSet, checks_rules: ChecksRules) -> RuleSet:
    """The version that the file would make active. It is stored for the decisions that name it; no pointer moves."""
    lock_rules(connection, tenant)
    shelf = Shelf(tenant, from_file.name)
    active = shelf.head(connection).active_version
    layered = carried(
        shelf.base_of(connection, active),
        shelf.version(connection, active),
        from_file,
        with_rules=checks_rules(from_file),
    )
    for rule_set in (from_file, layered):
        if not shelf.starting_with(connection, rule_set.version):
            shelf.keep(connection, rule_set, from_file.version)
    return layered


def _follow_file(
    connection: sa.Connection, shelf: Shelf, head: Head, from_file: RuleSet, checks_rules: ChecksRules
) -> None:
    layered, reason = from_file, "The files were loaded."
    if head.active_version:
        base, active = shelf.base_of(connection, head.active_version), shelf.version(connection, head.active_version)
        layered, reason = carried(base, active, from_file, with_rules=checks_rules(from_file)), "The files changed."
        if active.version != base.version:
            kept = "What was learned stays where they left it alone." if layered.version != from_file.version else ""
            reason += " " + (kept or "They replace what was learned.")
    for rule_set in (from_file, layered):
        shelf.keep(connection, rule_set, from_file.version)
    if layered.version != head.active_version:
        activation = Activation(version=layered.version, kind=ACTIVATION_KIND_FILE, author=_FILES, reason=reason)
        shelf.move(connection, head.active_version, activation)
