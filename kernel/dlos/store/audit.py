"""The audit trail: one chain of hashes for each tenant. Every function is a step of the caller's transaction.

An entry holds ids and hashes only, so that erasing a text leaves the chain whole.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from dlos.store.database import in_utc, timestamp_of
from dlos.store.engines import lock
from dlos.store.tables import audit_trail as trail
from dlos_sdk.v1.audit_pb2 import AuditEntry

KERNEL = "kernel"
_PAGE_ROWS = 1000


class Event(StrEnum):
    KEY_CREATED = "key.created"
    KEY_REVOKED = "key.revoked"
    ACTIVATED = "rules.activated"
    SHADOWED = "rules.shadowed"
    DISMISSED = "rules.dismissed"
    BLOCKED = "decision.blocked"
    ERASED = "conversation.erased"
    TEXT_EXPIRED = "text.expired"
    DECISIONS_EXPIRED = "decisions.expired"


def digest_of(*values: str | int | float | datetime) -> str:
    """Of the values as one JSON array. `docs/audit.md` states this, so that others can check a trail."""
    plain = [f"{in_utc(value):%Y-%m-%dT%H:%M:%S.%fZ}" if isinstance(value, datetime) else value for value in values]
    return hashlib.sha256(json.dumps(plain, separators=(",", ":")).encode()).hexdigest()


def hash_of(previous: str, entry: Mapping[Any, Any]) -> str:
    names = ("tenant", "number", "created_at", "kind", "actor", "subject", "digest")
    return digest_of(previous, *(entry[name] for name in names))


def note(connection: sa.Connection, tenant: str, event: Event, actor: str, subject: str, digest: str = "") -> None:
    lock(connection, "audit", tenant)
    last = sa.select(trail.c.number, trail.c.hash).filter_by(tenant=tenant).order_by(trail.c.number.desc()).limit(1)
    number, previous = connection.execute(last).first() or (0, "")
    entry = {"tenant": tenant, "number": number + 1, "created_at": datetime.now(UTC), "kind": event.value}
    entry |= {"actor": actor, "subject": subject, "digest": digest}
    connection.execute(trail.insert(), entry | {"hash": hash_of(previous, entry)})


def read_entries(connection: sa.Connection, tenant: str, after: int, limit: int) -> list[AuditEntry]:
    rows = map(dict, _page(connection, tenant, after, limit))
    return [AuditEntry(created_at=timestamp_of(row.pop("created_at")), **row) for row in rows]


def pages(connection: sa.Connection, tenant: str) -> Iterator[list[sa.RowMapping]]:
    after = -(2**63)
    while page := _page(connection, tenant, after, _PAGE_ROWS):
        yield page
        after = page[-1]["number"]


def _page(connection: sa.Connection, tenant: str, after: int, limit: int) -> list[sa.RowMapping]:
    query = trail.select().filter_by(tenant=tenant).where(trail.c.number > after).order_by(trail.c.number).limit(limit)
    return list(connection.execute(query).mappings())
