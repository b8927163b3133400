"""Counts of a rule set's decisions and labels, for each day and version."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from dlos.core.units import Decision
from dlos.store.engines import day_of
from dlos.store.feedback import in_force
from dlos.store.tables import decisions, feedback


def daily_counts(connection: sa.Connection, tenant: str, rule_set: str, since: datetime) -> Sequence[sa.RowMapping]:
    entries = in_force(tenant, rule_set)
    votes = (
        sa.select(feedback.c.request_id, sa.func.sum(sa.case((feedback.c.accepted, -1), else_=1)).label("lead"))
        .join(entries, entries.c.revision == feedback.c.revision)
        .group_by(feedback.c.request_id)
        .subquery()
    )
    flagged, rejected, accepted = decisions.c.decision != int(Decision.PASS), votes.c.lead > 0, votes.c.lead < 0
    conditions: dict[str, Any] = {
        "flagged": flagged,
        "blocked": decisions.c.decision == int(Decision.BLOCK),
        "labels": rejected | accepted,
        "rejected": rejected,
        "misses": rejected & ~flagged,
        "false_alarms": accepted & flagged,
    }
    day = day_of(connection, decisions.c.created_at).label("day")
    query = (
        sa.select(day, decisions.c.rule_set_version.label("version"), sa.func.count().label("decisions"))
        .add_columns(sa.func.sum(decisions.c.hri).label("hri"))
        .add_columns(*(sa.func.count().filter(condition).label(name) for name, condition in conditions.items()))
        .outerjoin(votes, votes.c.request_id == decisions.c.request_id)
        .where(decisions.c.tenant == tenant, decisions.c.rule_set == rule_set, decisions.c.created_at >= since)
        .group_by(day, decisions.c.rule_set_version)
        .order_by(day, sa.func.min(decisions.c.created_at))
    )
    return connection.execute(query).mappings().all()
