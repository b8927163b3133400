"""Conversations, feedback and idempotency keys."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("retry_key", sa.String(64)))
    op.create_index("decisions_by_retry_key", "decisions", ["tenant", "retry_key"], unique=True)
    op.create_table(
        "conversations",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("session_hash", sa.String(64), primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("request_id", sa.String(64), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("conversation", sa.LargeBinary, nullable=False),
    )
    op.create_index("conversations_by_time", "conversations", ["updated_at"])
    op.create_table(
        "feedback",
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("tenant", sa.String(64), nullable=False),
        sa.Column("rule_set", sa.String(64), nullable=False),
        sa.Column("request_id", sa.String(64), nullable=False),
        sa.Column("source", sa.String(256), nullable=False),
        sa.Column("accepted", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("feedback", sa.LargeBinary, nullable=False),
        sa.Column("rejection", sa.LargeBinary),
        sa.Column("vector", sa.LargeBinary),
        sa.Column("model", sa.String(512)),
        sqlite_autoincrement=True,
    )
    op.create_index("feedback_by_decision", "feedback", ["tenant", "request_id"])
