"""Conversations by session id. A call's changes land only if no other call's have since it read them."""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from dlos.core.errors import ConflictError, NotFoundError
from dlos.store.database import Database, timestamp_of
from dlos.store.notes import NoteStore
from dlos.store.tables import conversations
from dlos.store.vault import Vault
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.conversation_pb2 import DeleteConversationResponse, GetConversationResponse

_UNKNOWN = "session_id: no conversation has this id; it may have expired, or have had no output that passed"

Change = Callable[[sa.Connection], None]


@dataclass(frozen=True)
class Remembered:
    """A conversation as the checkers get it."""

    conversation: Conversation
    personal: Collection[str]
    """The values in it that the log hides."""
    version: int
    request_id: str


@dataclass(frozen=True)
class Revision:
    conversation: Conversation
    shown: Conversation
    """With placeholders for `personal`."""
    personal: Collection[str] = ()


class ConversationStore:
    def __init__(self, database: Database, vault: Vault, lifetime: timedelta) -> None:
        self._database = database
        self._vault = vault
        self._lifetime = lifetime
        self.notes = NoteStore(database, vault, lifetime)

    async def find(self, tenant: str, session_id: str) -> Remembered | None:
        if (row := await self._row(tenant, session_id)) is None:
            return None
        # After a change of the masking key, it goes on with the placeholders.
        opened = row.sealed and self._vault.unseal(tenant, session_id.encode(), row.sealed)
        personal, serialised = opened.split(b"\n", 1) if opened else (b"[]", row.conversation)
        return Remembered(Conversation.FromString(serialised), json.loads(personal), row.version, row.request_id)

    async def get(self, tenant: str, session_id: str) -> GetConversationResponse:
        if (row := await self._row(tenant, session_id)) is None:
            raise NotFoundError(_UNKNOWN)
        return GetConversationResponse(
            session_id=session_id,
            conversation=Conversation.FromString(row.conversation),
            version=row.version,
            request_id=row.request_id,
            updated_at=timestamp_of(row.updated_at),
            expires_at=timestamp_of(row.updated_at + self._lifetime),
        )

    async def delete(self, tenant: str, session_id: str) -> DeleteConversationResponse:
        statement = conversations.delete().filter_by(**_key(tenant, session_id)).where(self._alive())
        if not await self._database.transact(lambda connection: connection.execute(statement).rowcount):
            raise NotFoundError(_UNKNOWN)
        return DeleteConversationResponse()

    def change(
        self,
        tenant: str,
        session_id: str,
        read: Remembered | None,
        after: Revision | None,
        request_id: str,
    ) -> Change:
        """For the decision's own transaction. With nothing to store, it still checks that `read` is current."""
        key = _key(tenant, session_id)
        # The request id tells a conversation from a namesake that was begun after it was deleted.
        seen = key | {"version": read.version, "request_id": read.request_id} if read else key
        sealed = None
        if after and after.personal:
            content = json.dumps(sorted(after.personal)).encode() + b"\n" + after.conversation.SerializeToString()
            sealed = self._vault.seal(tenant, session_id.encode(), content)

        def apply(connection: sa.Connection) -> None:
            values = {"version": read.version if read else 0}
            row = after and {
                "version": values["version"] + 1,
                "request_id": request_id,
                "updated_at": datetime.now(UTC),
                "conversation": after.shown.SerializeToString(),
                "sealed": sealed,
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
        await self.notes.sweep()

    async def _row(self, tenant: str, session_id: str) -> sa.Row[Any] | None:
        query = conversations.select().filter_by(**_key(tenant, session_id)).where(self._alive())
        return await self._database.transact(lambda connection: connection.execute(query).first())

    def _alive(self) -> sa.ColumnElement[bool]:
        return conversations.c.updated_at > datetime.now(UTC) - self._lifetime


def session_hash(session_id: str) -> str:
    """People use e-mail addresses and account numbers as session ids."""
    return hashlib.sha256(session_id.encode()).hexdigest()


def _key(tenant: str, session_id: str) -> dict[str, str | int]:
    return {"tenant": tenant, "session_hash": session_hash(session_id)}
