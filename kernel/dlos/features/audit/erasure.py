"""Takes text out of the log: one conversation's, or what is past its time. The trail notes each such step."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from dlos.core.errors import NotFoundError
from dlos.store.audit import KERNEL, Event, digest_of, note
from dlos.store.conversations import session_hash
from dlos.store.database import Database
from dlos.store.decisions import read_records
from dlos.store.feedback import lock_feedback, textless
from dlos.store.proposals import drop_quoting
from dlos.store.search import listed
from dlos.store.tables import conversations, decisions, feedback, notes, shadow_decisions
from dlos.store.tables import decision_index as index
from dlos.store.textless import ERASED, strip_quotations, strip_text
from dlos_sdk.v1.conversation_pb2 import EraseConversationResponse
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest

# Few enough that the decisions behind them hardly wait.
_BATCH = 50
_BATCH_SECONDS = 120


async def erase_conversation(database: Database, tenant: str, session_id: str, actor: str) -> EraseConversationResponse:
    """In steps, each of which leaves the rest to be found by a second call."""
    return await _erase_session(database, tenant, session_hash(session_id), actor)


async def erase_decision(database: Database, tenant: str, request_id: str, actor: str) -> EraseConversationResponse:
    """With the other attempts of its call. Later turns repeat its text, so its whole conversation goes, if any."""
    report = EraseConversationResponse()

    def step(connection: sa.Connection) -> str | None:
        lock_feedback(connection)
        if not (records := list(read_records(connection, tenant, [request_id]))):
            raise NotFoundError("request_id: no decision has this id")
        query = sa.select(index.c.session_hash).filter_by(tenant=tenant, request_id=request_id)
        session: str | None = connection.scalar(query)
        if not session:
            _erase(connection, tenant, list(records[0].delivery.request_ids) or [request_id], "", actor, report)
        return session

    if session := await database.transact(step, _BATCH_SECONDS):
        return await _erase_session(database, tenant, session, actor)
    await database.empty_journal()
    return report


async def _erase_session(database: Database, tenant: str, session: str, actor: str) -> EraseConversationResponse:
    own = {"tenant": tenant, "session_hash": session}
    report = EraseConversationResponse()

    def step(connection: sa.Connection) -> bool:
        lock_feedback(connection)
        remembered = connection.execute(conversations.delete().filter_by(**own)).rowcount
        ids = list(connection.scalars(sa.select(index.c.request_id).filter_by(**own).limit(_BATCH)))
        if not ids and not remembered:
            return False
        _erase(connection, tenant, ids, session, actor, report)
        return True

    if not await _repeat(database, step):
        raise NotFoundError("session_id: nothing is stored under this id")
    return report


def _erase(
    connection: sa.Connection, tenant: str, ids: list[str], session: str, actor: str, report: EraseConversationResponse
) -> None:
    report.quotations += _strip_quotations(connection, tenant, ids, session)
    outputs = _strip(connection, tenant, ids, ERASED)
    dropped, kept = drop_quoting(connection, tenant, outputs)
    connection.execute(index.update().where(*_among(index, tenant, ids)).values(session_hash=None))
    note(connection, tenant, Event.ERASED, actor, str(len(ids)), digest_of(*sorted(ids)))
    report.decisions, report.proposals = report.decisions + len(ids), report.proposals + dropped
    report.quoting_versions[:] = sorted({*report.quoting_versions, *kept})


async def expire_text(database: Database, tenant: str, before: datetime) -> None:
    await _repeat(database, partial(_expire_text, tenant, before))


async def expire_decisions(database: Database, tenant: str, before: datetime) -> None:
    await _repeat(database, partial(_expire_decisions, tenant, before))


async def _repeat(database: Database, step: Callable[[sa.Connection], bool]) -> bool:
    worked = False
    while await database.transact(step, _BATCH_SECONDS):
        worked = True
    if worked:
        await database.empty_journal()
    return worked


def _oldest(connection: sa.Connection, tenant: str, before: datetime, *more: sa.ColumnElement[bool]) -> list[str]:
    lock_feedback(connection)
    query = sa.select(index.c.request_id).filter_by(tenant=tenant).where(index.c.created_at < before, *more)
    return sorted(connection.scalars(query.order_by(index.c.created_at).limit(_BATCH)))


def _expire_text(tenant: str, before: datetime, connection: sa.Connection) -> bool:
    if ids := _oldest(connection, tenant, before, index.c.excerpt.is_not(None)):
        _strip_quotations(connection, tenant, ids)
        _strip(connection, tenant, ids, "its text has expired")
        note(connection, tenant, Event.TEXT_EXPIRED, KERNEL, str(len(ids)), digest_of(*ids))
    return bool(ids)


def _expire_decisions(tenant: str, before: datetime, connection: sa.Connection) -> bool:
    if ids := _oldest(connection, tenant, before):
        _strip_quotations(connection, tenant, ids)
        for table in (decisions, index, feedback, notes, shadow_decisions):
            connection.execute(table.delete().where(*_among(table, tenant, ids)))
        note(connection, tenant, Event.DECISIONS_EXPIRED, KERNEL, str(len(ids)), digest_of(*ids))
    return bool(ids)


def _strip(connection: sa.Connection, tenant: str, ids: Sequence[str], reason: str) -> list[str]:
    """Returns the outputs that it took out."""
    outputs = []
    connection.execute(notes.delete().where(*_among(notes, tenant, ids)))
    for request_id in ids:
        for record in list(read_records(connection, tenant, [request_id])):
            outputs.append(record.request.output)
            strip_text(record, reason)
            row = {"record": record.SerializeToString(), "session_id": "", "retry_key": None, "retry_seal": None}
            connection.execute(decisions.update().where(*_among(decisions, tenant, [request_id])).values(row))
            rules = listed(finding.rule_id for finding in record.response.findings)
            bare = index.update().values(excerpt=None, words=None, quoted="", rules=rules)
            connection.execute(bare.where(*_among(index, tenant, [request_id])))
    given = sa.select(feedback.c.revision, feedback.c.feedback).where(*_among(feedback, tenant, ids))
    for revision, serialised in connection.execute(given).all():
        row_of_feedback = textless(FeedbackRequest.FromString(serialised))
        connection.execute(feedback.update().filter_by(revision=revision).values(row_of_feedback))
    return outputs


def _strip_quotations(connection: sa.Connection, tenant: str, ids: Sequence[str], own_session: str = "") -> int:
    rejections = sa.select(feedback.c.request_id).where(*_among(feedback, tenant, ids), ~feedback.c.accepted)
    if not (rejected := set(connection.scalars(rejections))):
        return 0
    query = sa.select(index.c.request_id).filter_by(tenant=tenant).where(index.c.quoted != "")
    query = query.where(index.c.session_hash.is_distinct_from(own_session))
    quoting = list(connection.scalars(query.where(sa.or_(*(index.c.quoted.contains(name) for name in rejected)))))
    for request_id in quoting:
        for record in list(read_records(connection, tenant, [request_id])):
            strip_quotations(record, rejected)
            # A sealed answer may hold the quotation too.
            changed = decisions.update().values(record=record.SerializeToString(), retry_seal=None)
            connection.execute(changed.where(*_among(decisions, tenant, [request_id])))
    return len(quoting)


def _among(table: sa.Table, tenant: str, ids: Sequence[str]) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.tenant == tenant, table.c.request_id.in_(ids)
