"""The decision log."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any, NamedTuple

import sqlalchemy as sa

from dlos.core.errors import ConflictError, NotFoundError
from dlos.store.audit import Event, digest_of, note
from dlos.store.conversations import Change
from dlos.store.database import Database, timestamp_of
from dlos.store.feedback import read_given
from dlos.store.keys import add_usage
from dlos.store.search import index_row
from dlos.store.tables import decision_index, decisions, feedback
from dlos_sdk.v1.decision_pb2 import DecisionSummary, GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_INSERT, _INDEX = decisions.insert(), decision_index.insert()
DIGESTED = [
    decisions.c[name] for name in ("request_id", "created_at", "rule_set", "rule_set_version", "decision", "hri")
]
_SUMMARY = [*DIGESTED, decisions.c.session_id]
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


class Candidate(NamedTuple):
    summary: DecisionSummary
    words: int
    """A hash of its output, prompt and tool calls."""


def unlabelled(connection: sa.Connection, tenant: str, rule_set: str, limit: int) -> Iterator[Candidate]:
    """The latest that have text, but for those with the same words as a recently labelled one."""

    def words_of(table: sa.Table) -> sa.Label[Any]:
        own = sa.select(decision_index.c.words).filter_by(tenant=tenant, request_id=table.c.request_id)
        return own.scalar_subquery().label("words")

    def rows(query: sa.Select[Any]) -> sa.CursorResult[Any]:
        return connection.execute(query.limit(limit).execution_options(yield_per=_IDS_AT_ONCE))

    standing = feedback.c.tenant == tenant, ~feedback.c.withdrawn
    labels = sa.select(words_of(feedback)).where(*standing, feedback.c.rule_set == rule_set)
    known = {hash(words) for (words,) in rows(labels.order_by(feedback.c.revision.desc()))}
    labelled = sa.exists().where(*standing, feedback.c.request_id == decisions.c.request_id)
    for row in rows(latest(tenant, rule_set, *_SUMMARY).add_columns(words_of(decisions)).where(~labelled)):
        fields = row._asdict()
        if (words := fields.pop("words")) is not None and hash(words) not in known:
            yield Candidate(DecisionSummary(created_at=timestamp_of(fields.pop("created_at")), **fields), hash(words))


def retry_key(request: ValidateRequest, *, with_content: bool = False) -> str | None:
    """`with_content` is for a log with no text, by which another request under the same key could be known."""
    if not request.idempotency_key:
        return None
    named = f"{len(request.session_id)}:{request.session_id}{request.idempotency_key}".encode()
    return hashlib.sha256(named + retried_content(request) if with_content else named).hexdigest()


def retried_content(request: ValidateRequest) -> bytes:
    """What a retry must repeat. Metadata may hold a trace id or a time, which differ between tries."""
    content = ValidateRequest()
    content.CopyFrom(request)
    content.ClearField("metadata")
    return content.SerializeToString(deterministic=True)


def decision_digest(row: Mapping[Any, Any]) -> str:
    """Of what erasure leaves as it is."""
    return digest_of(*(row[column.name] for column in DIGESTED))


@dataclass(frozen=True)
class Commit:
    """All that one call writes."""

    records: Sequence[GetDecisionResponse]
    session_id: str = ""
    retry_key: str | None = None
    change: Change | None = None
    characters: int = 0
    has_text: bool = True
    blocked_by: str = ""
    """The actor, if the call ended in a BLOCK that belongs in the trail."""
    retry_seal: bytes | None = None


class DecisionLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, commit: Commit) -> None:
        """All of it lands together, or ConflictError is raised."""
        rows: list[dict[str, Any]] = [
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
                "retry_key": None if number else commit.retry_key,
                "retry_seal": None if number else commit.retry_seal,
            }
            for number, record in enumerate(commit.records)
        ]
        indexed = [index_row(record, commit.session_id, has_text=commit.has_text) for record in commit.records]
        last = commit.records[-1]

        def write(connection: sa.Connection) -> None:
            if commit.change:
                commit.change(connection)
            connection.execute(_INSERT, rows)
            connection.execute(_INDEX, indexed)
            # These two lock rows that other calls want, so they come last.
            if actor := commit.blocked_by:
                note(connection, last.tenant, Event.BLOCKED, actor, last.request_id, decision_digest(rows[-1]))
            if last.key_id:
                counts = {"decisions": len(rows), "characters": commit.characters}
                add_usage(connection, last.tenant, rows[-1]["created_at"].date(), last.key_id, counts)

        try:
            await self._database.transact(write)
        except sa.exc.IntegrityError:
            raise ConflictError("another call stored the same key first") from None

    async def get(self, tenant: str, request_id: str, rule_sets: Collection[str] = ()) -> GetDecisionResponse:
        """If `rule_sets` names any, another's decision does not exist."""
        found = await self._database.transact(lambda connection: list(read_records(connection, tenant, [request_id])))
        record = found[0] if found else None
        if record and (not rule_sets or record.response.rule_set in rule_sets):
            return record
        raise NotFoundError("request_id: no decision has this id")

    async def with_feedback(self, tenant: str, request_id: str, rule_sets: Collection[str]) -> GetDecisionResponse:
        record = await self.get(tenant, request_id, rule_sets)
        record.feedback.extend(await self._database.transact(lambda c: read_given(c, tenant, request_id)))
        return record

    async def find_first_try(self, tenant: str, key: str) -> tuple[GetDecisionResponse, bytes | None] | None:
        """With its seal."""
        query = sa.select(decisions.c.record, decisions.c.retry_seal).filter_by(tenant=tenant, retry_key=key)
        row = await self._database.transact(lambda connection: connection.execute(query).first())
        return None if row is None else (GetDecisionResponse.FromString(row.record), row.retry_seal)
