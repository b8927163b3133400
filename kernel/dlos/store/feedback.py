"""All feedback, in the order in which it came. A source's latest on a decision is the one in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from dlos.core.errors import NotFoundError
from dlos.store.database import Database, timestamp_of
from dlos.store.engines import lock
from dlos.store.tables import decision_index, feedback
from dlos_sdk.v1.decision_pb2 import GivenFeedback
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest
from dlos_sdk.v1.host_pb2 import Rejection

_PAGE_ROWS = 2000


@dataclass(frozen=True)
class FeedbackEntry:
    tenant: str
    rule_set: str
    feedback: FeedbackRequest
    rejection: Rejection | None
    vector: bytes | None = None
    model: str | None = None


class Standing(NamedTuple):
    """What an index needs of an entry. Only a rejection has a vector."""

    revision: int
    tenant: str
    rule_set: str
    request_id: str
    source: str
    vector: bytes | None
    model: str | None


def in_force(tenant: str, rule_set: str) -> sa.Subquery:
    """The revisions of each source's first and latest feedback on each decision."""
    revision = feedback.c.revision
    query = sa.select(sa.func.min(revision).label("first"), sa.func.max(revision).label("revision"), feedback.c.source)
    query = query.filter_by(tenant=tenant, rule_set=rule_set, withdrawn=False)
    return query.group_by(feedback.c.request_id, feedback.c.source).subquery()


def read_given(connection: sa.Connection, tenant: str, request_id: str) -> list[GivenFeedback]:
    query = sa.select(feedback.c.feedback, feedback.c.created_at).order_by(feedback.c.revision)
    latest = {}
    for row in connection.execute(query.filter_by(tenant=tenant, request_id=request_id, withdrawn=False)):
        given = FeedbackRequest.FromString(row.feedback)
        latest[given.source] = GivenFeedback(
            source=given.source,
            accepted=given.accepted,
            comment=given.comment,
            span=given.span if given.HasField("span") else None,
            created_at=timestamp_of(row.created_at),
        )
    return list(latest.values())


def read_feedback(connection: sa.Connection, tenant: str, rule_set: str, limit: int) -> list[FeedbackRequest]:
    """The latest of each source in turn, so that none crowds out another. It is given in the order of arrival."""
    entries = in_force(tenant, rule_set)
    turn = sa.func.row_number().over(partition_by=entries.c.source, order_by=entries.c.revision.desc()).label("turn")
    chosen = sa.select(entries, turn).order_by(turn, entries.c.revision.desc()).limit(limit).subquery()
    query = sa.select(feedback.c.feedback).join(chosen, chosen.c.revision == feedback.c.revision)
    return list(map(FeedbackRequest.FromString, connection.scalars(query.order_by(chosen.c.first))))


def lock_feedback(connection: sa.Connection) -> None:
    """Revisions must be committed in their order, or another replica's index would pass one by."""
    lock(connection, "feedback")


def textless(given: FeedbackRequest) -> dict[str, bytes | None]:
    """The columns that change when feedback loses its text."""
    bare = FeedbackRequest()
    bare.CopyFrom(given)
    bare.ClearField("comment")
    return {"feedback": bare.SerializeToString(), "rejection": None, "vector": None, "model": None}


class FeedbackLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, entry: FeedbackEntry) -> int:
        """Where the log holds no text of the decision, it takes none of the feedback either."""
        request_id = entry.feedback.request_id
        excerpt = sa.select(decision_index.c.excerpt).filter_by(tenant=entry.tenant, request_id=request_id)
        row = {
            "tenant": entry.tenant,
            "rule_set": entry.rule_set,
            "request_id": request_id,
            "source": entry.feedback.source,
            "accepted": entry.feedback.accepted,
            "created_at": datetime.now(UTC),
            "feedback": entry.feedback.SerializeToString(),
            "rejection": entry.rejection and entry.rejection.SerializeToString(),
            "vector": entry.vector,
            "model": entry.model,
        }

        def write(connection: sa.Connection) -> int:
            lock_feedback(connection)
            kept = row if connection.scalar(excerpt) is not None else row | textless(entry.feedback)
            key = connection.execute(feedback.insert(), kept).inserted_primary_key
            assert key, "one row was inserted"
            return int(key.revision)

        return await self._database.transact(write)

    async def withdraw(self, tenant: str, rule_set: str, request_id: str, source: str) -> None:
        """A last, empty entry tells each replica's index from which revision on a rejection is lifted."""
        own = {"tenant": tenant, "request_id": request_id, "source": source}
        last = {"rule_set": rule_set, "accepted": True, "feedback": b"", "withdrawn": True}

        def write(connection: sa.Connection) -> None:
            lock_feedback(connection)
            standing = feedback.update().filter_by(**own, withdrawn=False)
            if not connection.execute(standing.values(withdrawn=True)).rowcount:
                raise NotFoundError("source: it has no feedback in force on this decision")
            connection.execute(feedback.insert().values(**own, **last, created_at=datetime.now(UTC)))

        await self._database.transact(write)

    async def since(self, revision: int) -> list[Standing]:
        """The next page."""
        query = sa.select(*(feedback.c[name] for name in Standing._fields)).where(feedback.c.revision > revision)
        query = query.order_by(feedback.c.revision).limit(_PAGE_ROWS)
        return await self._database.transact(lambda connection: list(map(Standing._make, connection.execute(query))))

    async def rejections(self, tenant: str, revisions: Sequence[int]) -> list[Rejection]:
        """Those that were erased are left out, so none is in force on any replica from that moment."""
        query = sa.select(feedback.c.revision, feedback.c.rejection).filter_by(tenant=tenant)
        query = query.where(feedback.c.revision.in_(revisions))
        found = {row[0]: row[1] for row in await self._database.transact(lambda c: c.execute(query).all())}
        return [Rejection.FromString(found[revision]) for revision in revisions if found.get(revision)]

    async def replace_vector(self, revision: int, vector: bytes, model: str) -> None:
        statement = feedback.update().filter_by(revision=revision).where(feedback.c.rejection.is_not(None))
        statement = statement.values(vector=vector, model=model)
        await self._database.transact(lambda connection: connection.execute(statement))
