"""API keys, by their hashes, and their usage. Every function is a step of the caller's transaction."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

import sqlalchemy as sa

from dlos.core.errors import NotFoundError, RefusedError
from dlos.store.audit import Event, digest_of, note
from dlos.store.database import timestamp_of
from dlos.store.engines import add_counts
from dlos.store.tables import api_keys, audit_trail, key_usage
from dlos_sdk.v1.access_pb2 import Key, Usage

MAX_KEYS = 10_000
_OF_KEY = api_keys.c.id == key_usage.c.key_id


def key_digest(key_hash: str, serialised: bytes) -> str:
    return digest_of(key_hash, serialised.hex())


def add_key(connection: sa.Connection, key: Key, key_hash: str, actor: str) -> None:
    if connection.execute(sa.select(sa.func.count()).where(api_keys.c.tenant == key.tenant)).scalar_one() >= MAX_KEYS:
        raise RefusedError(f"a tenant has at most {MAX_KEYS:,} keys, revoked ones included")
    serialised = key.SerializeToString()
    connection.execute(api_keys.insert().values(id=key.id, tenant=key.tenant, key_hash=key_hash, key=serialised))
    note(connection, key.tenant, Event.KEY_CREATED, actor, key.id, key_digest(key_hash, serialised))


def revoke_key(connection: sa.Connection, tenant: str, key_id: str, actor: str) -> Key:
    statement = api_keys.update().filter_by(tenant=tenant, id=key_id, revoked_at=None)
    if connection.execute(statement.values(revoked_at=datetime.now(UTC))).rowcount:
        note(connection, tenant, Event.KEY_REVOKED, actor, key_id)
    for key in read_keys(connection, tenant=tenant, id=key_id).values():
        return key
    raise NotFoundError(f"id: the tenant {tenant} has no such key")


def read_keys(connection: sa.Connection, **columns: str) -> dict[str, Key]:
    """By their hashes."""
    keys = {}
    for row in connection.execute(api_keys.select().filter_by(**columns)):
        keys[row.key_hash] = Key.FromString(row.key)
        if row.revoked_at:
            keys[row.key_hash].revoked_at.CopyFrom(timestamp_of(row.revoked_at))
    return keys


def count_made_and_revoked(connection: sa.Connection) -> tuple[int, ...]:
    """Keys are only made and revoked, so this changes with each change."""
    return tuple(connection.execute(sa.select(sa.func.count(), sa.func.count(api_keys.c.revoked_at))).one())


def tenants(connection: sa.Connection) -> list[str]:
    """Those with a key or a trail."""
    return sorted(connection.scalars(sa.union(sa.select(api_keys.c.tenant), sa.select(audit_trail.c.tenant))))


def add_usage(connection: sa.Connection, tenant: str, day: date, key_id: str, counts: Mapping[str, int]) -> None:
    add_counts(connection, key_usage, {"tenant": tenant, "day": day, "key_id": key_id}, counts)


def read_usage(connection: sa.Connection, tenant: str, since: date, until: date) -> list[Usage]:
    query = sa.select(key_usage, api_keys.c.key).join(api_keys, _OF_KEY).order_by(key_usage.c.day, key_usage.c.key_id)
    query = query.where(key_usage.c.tenant == tenant, key_usage.c.day.between(since, until))
    rows = (row._asdict() for row in connection.execute(query))
    return [Usage(day=row.pop("day").isoformat(), key_name=Key.FromString(row.pop("key")).name, **row) for row in rows]
