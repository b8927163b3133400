"""The history of versions, proposals, shadow decisions, and what Evolve's runs need."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("rule_set_versions", sa.Column("base_version", sa.String(64)))
    op.execute("UPDATE rule_set_versions SET base_version = version")
    op.add_column("rule_set_heads", sa.Column("tests", sa.Text))
    op.add_column("rule_set_heads", sa.Column("shadow_version", sa.String(64)))
    op.add_column("rule_set_heads", sa.Column("run_token", sa.String(64)))
    op.add_column("rule_set_heads", sa.Column("run_until", sa.DateTime(timezone=True)))
    op.add_column("rule_set_heads", sa.Column("ran_at", sa.DateTime(timezone=True)))
    op.add_column("rule_set_heads", sa.Column("ran_revision", sa.Integer))
    op.create_index("decisions_by_rule_set", "decisions", ["tenant", "rule_set", "created_at", "request_id"])
    op.create_index("feedback_by_rule_set", "feedback", ["tenant", "rule_set", "revision"])
    op.create_table(
        "activations",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("tenant", sa.String(64), nullable=False),
        sa.Column("name", sa.String(64), nullable=False),
        sa.Column("version", sa.String(64), nullable=False),
        sa.Column("kind", sa.SmallInteger, nullable=False),
        sa.Column("author", sa.String(256), nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("earlier", sa.Integer),
        sqlite_autoincrement=True,
    )
    op.create_index("activations_by_rule_set", "activations", ["tenant", "name", "number"])
    op.execute(
        "INSERT INTO activations (tenant, name, version, kind, author, reason, created_at)"
        " SELECT h.tenant, h.name, h.active_version, 1, 'rule files', 'The files were loaded.', v.created_at"
        " FROM rule_set_heads h JOIN rule_set_versions v ON v.tenant = h.tenant AND v.version = h.active_version"
    )
    op.create_table(
        "proposals",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("version", sa.String(64), primary_key=True),
        sa.Column("status", sa.SmallInteger, nullable=False),
        sa.Column("proposal", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "shadow_decisions",
        sa.Column("tenant", sa.String(64), primary_key=True),
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("version", sa.String(64), primary_key=True),
        sa.Column("request_id", sa.String(64), primary_key=True),
        sa.Column("given", sa.SmallInteger, nullable=False),
        sa.Column("shadowed", sa.SmallInteger, nullable=False),
    )
