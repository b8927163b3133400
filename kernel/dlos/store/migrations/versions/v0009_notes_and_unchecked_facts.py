"""Sealed notes between calls, and which decisions left their facts unchecked."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("decision_index", sa.Column("facts_unchecked", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "notes",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("name_hash", sa.String(64), primary_key=True),
        sa.Column("request_id", sa.String(64), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_index("notes_by_decision", "notes", ["tenant", "request_id"])
    op.create_index("notes_by_time", "notes", ["expires_at"])
