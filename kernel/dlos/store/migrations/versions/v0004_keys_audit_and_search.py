"""API keys and their usage, the audit trail, and the index that decisions are searched by."""

import sqlalchemy as sa
from alembic import op

from dlos.store.search import index_row
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("tenant", sa.String(64), nullable=False),
        sa.Column("key_hash", sa.String(64), nullable=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "key_usage",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("key_id", sa.String(64), primary_key=True),
        *(
            sa.Column(name, sa.BigInteger, nullable=False, server_default="0")
            for name in ("calls", "limited", "decisions", "characters")
        ),
    )
    op.create_table(
        "audit_trail",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("actor", sa.String(64), nullable=False),
        sa.Column("subject", sa.String(160), nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("hash", sa.String(64), nullable=False),
    )
    op.create_table("probes", sa.Column("filler", sa.LargeBinary, nullable=False))
    index = op.create_table(
        "decision_index",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("request_id", sa.String(64), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("rule_set", sa.String(64), nullable=False),
        sa.Column("decision", sa.SmallInteger, nullable=False),
        sa.Column("key_id", sa.String(64), nullable=False),
        sa.Column("elapsed_ms", sa.Double, nullable=False),
        sa.Column("session_hash", sa.String(64)),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("quoted", sa.Text, nullable=False),
        sa.Column("excerpt", sa.Text),
        sa.Column("words", sa.Text),
    )
    by_time, with_text = ["tenant", "created_at", "request_id", "rule_set", "decision"], sa.text("excerpt IS NOT NULL")
    op.create_index("decision_index_by_time", "decision_index", by_time)
    op.create_index("decision_index_by_session", "decision_index", ["tenant", "session_hash"])
    op.create_index(
        "decision_index_with_text", "decision_index", by_time[:2], sqlite_where=with_text, postgresql_where=with_text
    )
    # Only SQLite has older decisions, and it reads them one by one.
    connection = op.get_bind()
    for records in connection.scalars(sa.text("SELECT record FROM decisions")).partitions(200):
        logged = map(GetDecisionResponse.FromString, records)
        connection.execute(index.insert(), [index_row(r, r.request.session_id, has_text=True) for r in logged])
