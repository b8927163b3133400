"""Conversations by session id. A call's changes land only if no other call's have since it read them."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from dlos.core.errors import ConflictError, NotFoundError
from dlos.store.database import Database, timestamp_of
from dlos.store.tables import conversations
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.conversation_pb2 import DeleteConversationResponse, GetConversationResponse

_UNKNOWN = "session_id: no conversation has this id; it may have expired, or have had no output that passed"

Change = Callable[[sa.Connection], None]


class ConversationStore:
    def __init__(self, database: Database, lifetime: timedelta) -> None:
        self._database = database
        self._lifetime = lifetime

    async def find(self, tenant: str, session_id: str) -> GetConversationResponse | None:
        query = conversations.select().filter_by(**_key(tenant, session_id)).where(self._alive())
        row = await self._database.transact(lambda connection: connection.execute(query).first())
        if row is None:
            return None
        return GetConversationResponse(
            session_id=session_id,
            conversation=Conversation.FromString(row.conversation),
            version=row.version,
            request_id=row.request_id,
            updated_at=timestamp_of(row.updated_at),
            expires_at=timestamp_of(row.updated_at + self._lifetime),
        )

    async def get(self, tenant: str, session_id: str) -> GetConversationResponse:
        if found := await self.find(tenant, session_id):
            return found
        raise NotFoundError(_UNKNOWN)

    async def delete(self, tenant: str, session_id: str) -> DeleteConversationResponse:
        statement = conversations.delete().filter_by(**_key(tenant, session_id)).where(self._alive())
        if not await self._database.transact(lambda connection: connection.execute(statement).rowcount):
            raise NotFoundError(_UNKNOWN)
        return DeleteConversationResponse()

    def change(
        self,
        tenant: str,
        session_id: str,
        read: GetConversationResponse | None,
        after: Conversation | None,
        request_id: str,
    ) -> Change:
        """For the decision's own transaction. With nothing to store, it still checks that `read` is current."""
        key = _key(tenant, session_id)
        # The request id tells a conversation from a namesake that was begun after it was deleted.
        seen = key | {"version": read.version, "request_id": read.request_id} if read else key

        def apply(connection: sa.Connection) -> None:
            values = {"version": read.version if read else 0}
            row = after and {
                "version": values["version"] + 1,
                "request_id": request_id,
                "updated_at": datetime.now(UTC),
                "conversation": after.SerializeToString(),
            }
            if read:
                current = connection.execute(conversations.update().filter_by(**seen).values(row or values)).rowcount
            else:
                connection.execute(conversations.delete().filter_by(**key).where(~self._alive()))
                current = connection.scalar(sa.select(conversations.c.version).filter_by(**key)) is None
                if current and row:
                    connection.execute(conversations.insert().values(key | row))
            if not current:
                raise ConflictError("the conversation changed meanwhile")

        return apply

    async def sweep(self) -> None:
        """An expired conversation is unreadable at once; this frees its text."""
        await self._database.transact(lambda c: c.execute(conversations.delete().where(~self._alive())))

    def _alive(self) -> sa.ColumnElement[bool]:
        return conversations.c.updated_at > datetime.now(UTC) - self._lifetime


def session_hash(session_id: str) -> str:
    """People use e-mail addresses and account numbers as session ids."""
    return hashlib.sha256(session_id.encode()).hexdigest()


def _key(tenant: str, session_id: str) -> dict[str, str | int]:
    return {"tenant": tenant, "session_hash": session_hash(session_id)}
