"""Rule-set versions, which never change, and the pointer to each rule set's active one."""

from collections.abc import Iterable
from datetime import UTC, datetime

import sqlalchemy as sa

from dlos.core.rule_set import RuleSet
from dlos.store.database import Database
from dlos.store.tables import rule_set_heads as heads
from dlos.store.tables import rule_set_versions as versions


async def feed_rule_sets(database: Database, tenant: str, from_files: Iterable[RuleSet]) -> dict[str, RuleSet]:
    """Store what the files say, and return the active version of each of those rule sets."""
    return await database.transact(
        lambda connection: {rule_set.name: _feed(connection, tenant, rule_set) for rule_set in from_files}
    )


def _feed(connection: sa.Connection, tenant: str, rule_set: RuleSet) -> RuleSet:
    name, version = rule_set.name, rule_set.version
    if _content(connection, tenant, version) is None:
        row = {"tenant": tenant, "version": version, "name": name, "content": rule_set.content}
        connection.execute(versions.insert().values(**row, created_at=datetime.now(UTC)))
    head = connection.execute(heads.select().filter_by(tenant=tenant, name=name)).first()
    pointer = {"active_version": version, "file_version": version}
    if head is None:
        connection.execute(heads.insert().values(tenant=tenant, name=name, **pointer))
    elif head.file_version != version:
        connection.execute(heads.update().filter_by(tenant=tenant, name=name).values(**pointer))
    elif head.active_version != version:
        return RuleSet.model_validate_json(_content(connection, tenant, head.active_version) or "")
    return rule_set


def _content(connection: sa.Connection, tenant: str, version: str) -> str | None:
    content: str | None = connection.scalar(sa.select(versions.c.content).filter_by(tenant=tenant, version=version))
    return content
