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
    # The version from files that it lies above. What it has beyond that one was learned.
    sa.Column("base_version", sa.String(64)),
)

rule_set_heads = sa.Table(
    "rule_set_heads",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("active_version", sa.String(64), nullable=False),
    # What the files gave last. The pointer follows the files only when this changes.
    sa.Column("file_version", sa.String(64), nullable=False),
    # The files' tests, as JSON. They are no part of a version.
    sa.Column("tests", sa.Text),
    sa.Column("shadow_version", sa.String(64)),
    # Who holds the right to evolve it, and until when.
    sa.Column("run_token", sa.String(64)),
    sa.Column("run_until", sa.DateTime(timezone=True)),
    # When the last run ended, and the last feedback that it saw.
    sa.Column("ran_at", sa.DateTime(timezone=True)),
    sa.Column("ran_revision", sa.Integer),
)

activations = sa.Table(
    "activations",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("tenant", sa.String(64), nullable=False),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("version", sa.String(64), nullable=False),
    # A dlos.v1.ActivationKind.
    sa.Column("kind", sa.SmallInteger, nullable=False),
    sa.Column("author", sa.String(256), nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    # The activation that a rollback from this one goes back to.
    sa.Column("earlier", sa.Integer),
    sa.Index("activations_by_rule_set", "tenant", "name", "number"),
    sqlite_autoincrement=True,
)

proposals = sa.Table(
    "proposals",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("version", sa.String(64), primary_key=True),
    # A dlos.v1.ProposalStatus, and a serialised dlos.v1.Proposal.
    sa.Column("status", sa.SmallInteger, nullable=False),
    sa.Column("proposal", sa.LargeBinary, nullable=False),
)

shadow_decisions = sa.Table(
    "shadow_decisions",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("version", sa.String(64), primary_key=True),
    sa.Column("request_id", sa.String(64), primary_key=True),
    sa.Column("given", sa.SmallInteger, nullable=False),
    sa.Column("shadowed", sa.SmallInteger, nullable=False),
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
    # A hash of the session id and the idempotency key.
    sa.Column("retry_key", sa.String(64)),
    sa.Index("decisions_by_time", "tenant", "created_at"),
    sa.Index("decisions_by_rule_set", "tenant", "rule_set", "created_at", "request_id"),
    sa.Index("decisions_by_retry_key", "tenant", "retry_key", unique=True),
)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("tenant", sa.String(64), primary_key=True),
    sa.Column("session_hash", sa.String(64), primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("request_id", sa.String(64), nullable=False),
    sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    # A serialised dlos.v1.Conversation.
    sa.Column("conversation", sa.LargeBinary, nullable=False),
    sa.Index("conversations_by_time", "updated_at"),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("revision", sa.Integer, primary_key=True),
    sa.Column("tenant", sa.String(64), nullable=False),
    sa.Column("rule_set", sa.String(64), nullable=False),
    sa.Column("request_id", sa.String(64), nullable=False),
    sa.Column("source", sa.String(256), nullable=False),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    # A serialised dlos.v1.FeedbackRequest, and dlos.v1.Rejection.
    sa.Column("feedback", sa.LargeBinary, nullable=False),
    sa.Column("rejection", sa.LargeBinary),
    # That of the rejection's first statement, and the version of the model that gave it.
    sa.Column("vector", sa.LargeBinary),
    sa.Column("model", sa.String(512)),
    sa.Index("feedback_by_decision", "tenant", "request_id"),
    sa.Index("feedback_by_rule_set", "tenant", "rule_set", "revision"),
    sqlite_autoincrement=True,
)
