"""The decision log."""

import hashlib
from collections.abc import Sequence
from datetime import UTC

import sqlalchemy as sa

from dlos.core.errors import ConflictError, NotFoundError
from dlos.store.conversations import Change
from dlos.store.database import Database
from dlos.store.tables import decisions
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_INSERT = decisions.insert()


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

    async def _find(self, **columns: str) -> GetDecisionResponse | None:
        query = sa.select(decisions.c.record).filter_by(**columns)
        record = await self._database.transact(lambda connection: connection.scalar(query))
        return None if record is None else GetDecisionResponse.FromString(record)
