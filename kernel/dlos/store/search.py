"""The index of decisions: what goes into it, and how it is searched."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from dlos.core.errors import NotFoundError
from dlos.store.conversations import session_hash
from dlos.store.database import timestamp_of
from dlos.store.tables import decision_index as index
from dlos.store.tables import decisions
from dlos.store.textless import quoted_rejections
from dlos_sdk.plugin import FACTS
from dlos_sdk.v1.decision_pb2 import DecisionSummary, GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK, ValidateResponse

_EXCERPT_CHARACTERS, _SEARCHED_CHARACTERS = 200, 10_000
_LATEST_FIRST = (index.c.created_at.desc(), index.c.request_id.desc())
_SHOWN = ("request_id", "created_at", "rule_set", "decision", "key_id", "elapsed_ms", "rules", "excerpt")


@dataclass(frozen=True)
class Search:
    """What is empty does not narrow it."""

    tenant: str
    rule_sets: Collection[str] = ()
    decision: int = 0
    session_id: str = ""
    rule_id: str = ""
    key_id: str = ""
    text: str = ""
    since: datetime | None = None
    before: datetime | None = None
    placeholder: str = ""
    """What the log has for `text`, should that be a personal value."""


def index_row(record: GetDecisionResponse, session_id: str, *, has_text: bool) -> dict[str, Any]:
    request, response, delivery = record.request, record.response, record.delivery
    blocked = delivery.decision == DECISION_BLOCK and delivery.request_ids[-1:] == [record.request_id]
    calls = " ".join(f"{call.name} {call.arguments}" for call in request.tool_calls)
    words = "\n".join(text[:_SEARCHED_CHARACTERS] for text in (request.output, request.prompt, calls)).casefold()
    return {
        "tenant": record.tenant,
        "request_id": record.request_id,
        "created_at": record.created_at.ToDatetime(UTC),
        "rule_set": response.rule_set,
        "decision": DECISION_BLOCK if blocked else response.decision,
        "key_id": record.key_id,
        "elapsed_ms": max((check.elapsed_ms for check in response.checks), default=0),
        "session_hash": session_hash(session_id) if session_id else None,
        "rules": listed(finding.rule_id for finding in response.findings),
        "quoted": listed(sorted(quoted_rejections(record))),
        "facts_unchecked": has_unchecked_facts(response),
        "excerpt": (request.output or calls)[:_EXCERPT_CHARACTERS] if has_text else None,
        "words": words if has_text else None,
    }


def has_unchecked_facts(response: ValidateResponse) -> bool:
    return any(each.part == FACTS for each in response.unchecked)


def listed(names: Iterable[str]) -> str:
    """So that one can be looked for whole."""
    lines = "\n".join(dict.fromkeys(name.replace("\n", " ") for name in names if name))
    return lines and f"\n{lines}\n"


def find(connection: sa.Connection, search: Search, limit: int, after: str = "") -> list[DecisionSummary]:
    query = sa.select(*(index.c[name] for name in _SHOWN)).where(*_conditions(search))
    if after:
        since = connection.scalar(sa.select(index.c.created_at).filter_by(tenant=search.tenant, request_id=after))
        if since is None:
            raise NotFoundError("after: no decision has this id")
        query = query.where(sa.tuple_(index.c.created_at, index.c.request_id) < (since, after))
    rows = [row._asdict() for row in connection.execute(query.order_by(*_LATEST_FIRST).limit(limit))]
    rest = sa.select(decisions.c.request_id, decisions.c.rule_set_version, decisions.c.hri, decisions.c.session_id)
    rest = rest.filter_by(tenant=search.tenant).where(decisions.c.request_id.in_([row["request_id"] for row in rows]))
    more = {row.request_id: row._asdict() for row in connection.execute(rest)}
    return [
        DecisionSummary(
            created_at=timestamp_of(row.pop("created_at")),
            rule_ids=filter(None, row.pop("rules").split("\n")),
            **row | more.get(row["request_id"], {}),
        )
        for row in rows
    ]


def count_by_decision(connection: sa.Connection, search: Search) -> dict[int, int]:
    query = sa.select(index.c.decision, sa.func.count()).where(*_conditions(search)).group_by(index.c.decision)
    return {row[0]: row[1] for row in connection.execute(query)}


def latest_traits(connection: sa.Connection, search: Search, limit: int) -> list[tuple[float, list[str], bool]]:
    """Each one's time, the rules that fired, and whether its facts went unchecked."""
    query = sa.select(index.c.elapsed_ms, index.c.rules, index.c.facts_unchecked).where(*_conditions(search))
    rows = connection.execute(query.order_by(*_LATEST_FIRST).limit(limit))
    return [(elapsed, rules.split("\n")[1:-1], unchecked) for elapsed, rules, unchecked in rows]


def _conditions(search: Search) -> list[sa.ColumnElement[bool]]:
    exact = {"tenant": search.tenant, "decision": search.decision, "key_id": search.key_id}
    conditions = [index.c[name] == value for name, value in exact.items() if value]
    words = [index.c.words.contains(word, autoescape=True) for word in search.text.casefold().split()]
    hidden = index.c.words.contains(search.placeholder, autoescape=True)
    conditions += [sa.or_(word, hidden) for word in words] if search.placeholder else words
    if search.rule_sets:
        conditions.append(index.c.rule_set.in_(search.rule_sets))
    if search.session_id:
        # As a subquery, since SQLite would rather walk the whole log in order than sort a few rows.
        own = sa.select(index.c.request_id).filter_by(
            tenant=search.tenant, session_hash=session_hash(search.session_id)
        )
        conditions.append(index.c.request_id.in_(own.correlate(None)))
    if search.rule_id:
        # SQLite's LIKE would ignore the letter case.
        name = sa.literal(listed([search.rule_id]), index.c.rules.type)
        conditions.append(sa.func.replace(index.c.rules, name, "") != index.c.rules)
    if search.since:
        conditions.append(index.c.created_at >= search.since)
    if search.before:
        conditions.append(index.c.created_at < search.before)
    return conditions
