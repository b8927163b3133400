"""The current schema. A change here needs a migration; a test holds the two together."""

import sqlalchemy as sa

metadata = sa.MetaData()

rule_set_versions = sa.Table(
    "rule_set_versions",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("version", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
)

rule_set_heads = sa.Table(
    "rule_set_heads",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("active_version", sa.String(64), nullable=False),
    # What the files gave last. The pointer follows the files only when this changes.
    sa.Column("file_version", sa.String(64), nullable=False),
)

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("request_id", sa.String(64), primary_key=True),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("session_id", sa.String(256), nullable=False),
    sa.Column("rule_set", sa.String(64), nullable=False),
    sa.Column("rule_set_version", sa.String(64), nullable=False),
    sa.Column("decision", sa.SmallInteger, nullable=False),
    sa.Column("hri", sa.Double, nullable=False),
    # A serialised dlos.v1.GetDecisionResponse.
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Index("decisions_by_time", "tenant", "created_at"),
)
