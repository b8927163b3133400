"""The decision log."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

import sqlalchemy as sa

from dlos.core.errors import ConflictError, NotFoundError
from dlos.store.conversations import Change
from dlos.store.database import Database, timestamp_of
from dlos.store.tables import decisions, feedback
from dlos_sdk.v1.decision_pb2 import DecisionSummary, GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_INSERT = decisions.insert()
_SUMMARY = [decisions.c[name] for name in DecisionSummary.DESCRIPTOR.fields_by_name]
_IDS_AT_ONCE = 200


def latest(tenant: str, rule_set: str, *columns: sa.Column[Any]) -> sa.Select[Any]:
    query = sa.select(*columns).filter_by(tenant=tenant, rule_set=rule_set)
    return query.order_by(decisions.c.created_at.desc(), decisions.c.request_id.desc())


def read_records(connection: sa.Connection, tenant: str, ids: Sequence[str]) -> Iterator[GetDecisionResponse]:
    """One at a time, in any order."""
    query = sa.select(decisions.c.record).filter_by(tenant=tenant)
    for start in range(0, len(ids), _IDS_AT_ONCE):
        chosen = query.where(decisions.c.request_id.in_(ids[start : start + _IDS_AT_ONCE]))
        yield from map(GetDecisionResponse.FromString, connection.scalars(chosen))


def retry_key(request: ValidateRequest) -> str | None:
    named = f"{len(request.session_id)}:{request.session_id}{request.idempotency_key}"
    return hashlib.sha256(named.encode()).hexdigest() if request.idempotency_key else None


class DecisionLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, records: Sequence[GetDecisionResponse], key: str | None, change: Change | None) -> None:
        """A call's decisions and its change to the conversation land together, or ConflictError is raised."""
        rows = [
            {
                "tenant": record.tenant,
                "request_id": record.request_id,
                "created_at": record.created_at.ToDatetime(UTC),
                "session_id": record.request.session_id,
                "rule_set": record.response.rule_set,
                "rule_set_version": record.response.rule_set_version,
                "decision": record.response.decision,
                "hri": record.response.hri,
                "record": record.SerializeToString(),
                "retry_key": None if number else key,
            }
            for number, record in enumerate(records)
        ]

        def write(connection: sa.Connection) -> None:
            if change:
                change(connection)
            connection.execute(_INSERT, rows)

        try:
            await self._database.transact(write)
        except sa.exc.IntegrityError:
            raise ConflictError("another call stored the same key first") from None

    async def get(self, tenant: str, request_id: str) -> GetDecisionResponse:
        if record := await self._find(tenant=tenant, request_id=request_id):
            return record
        raise NotFoundError("request_id: no decision has this id")

    async def find_first_try(self, tenant: str, key: str) -> GetDecisionResponse | None:
        return await self._find(tenant=tenant, retry_key=key)

    async def page(self, tenant: str, rule_set: str, limit: int, after: str) -> list[DecisionSummary]:
        query = latest(tenant, rule_set, *_SUMMARY).limit(limit)
        if after:
            since = (await self.get(tenant, after)).created_at.ToDatetime(UTC)
            query = query.where(sa.tuple_(decisions.c.created_at, decisions.c.request_id) < (since, after))
        return await self._summaries(query)

    async def unlabelled(self, tenant: str, rule_set: str, limit: int) -> list[DecisionSummary]:
        labelled = sa.exists().where(feedback.c.tenant == tenant, feedback.c.request_id == decisions.c.request_id)
        return await self._summaries(latest(tenant, rule_set, *_SUMMARY).where(~labelled).limit(limit))

    async def _summaries(self, query: sa.Select[Any]) -> list[DecisionSummary]:
        def read(connection: sa.Connection) -> list[DecisionSummary]:
            rows = [row._asdict() for row in connection.execute(query)]
            return [DecisionSummary(created_at=timestamp_of(row.pop("created_at")), **row) for row in rows]

        return await self._database.read(read)

    async def _find(self, **columns: str) -> GetDecisionResponse | None:
        query = sa.select(decisions.c.record).filter_by(**columns)
        record = await self._database.transact(lambda connection: connection.scalar(query))
        return None if record is None else GetDecisionResponse.FromString(record)
