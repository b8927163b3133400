"""The decision log."""

from datetime import UTC

import sqlalchemy as sa

from dlos.core.errors import NotFoundError
from dlos.store.database import Database
from dlos.store.tables import decisions
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

_INSERT = decisions.insert()


class DecisionLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, record: GetDecisionResponse) -> None:
        row = {
            "tenant": record.tenant,
            "request_id": record.request_id,
            "created_at": record.created_at.ToDatetime(UTC),
            "session_id": record.request.session_id,
            "rule_set": record.response.rule_set,
            "rule_set_version": record.response.rule_set_version,
            "decision": record.response.decision,
            "hri": record.response.hri,
            "record": record.SerializeToString(),
        }
        await self._database.transact(lambda connection: connection.execute(_INSERT, row))

    async def get(self, tenant: str, request_id: str) -> GetDecisionResponse:
        query = sa.select(decisions.c.record).filter_by(tenant=tenant, request_id=request_id)
        record = await self._database.transact(lambda connection: connection.scalar(query))
        if record is None:
            raise NotFoundError("request_id: no decision has this id")
        return GetDecisionResponse.FromString(record)
