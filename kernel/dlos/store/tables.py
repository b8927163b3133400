"""The current schema. A change here needs a migration; a test holds the two together."""

import sqlalchemy as sa

metadata = sa.MetaData()


class _Words(sa.TypeDecorator[str]):
    """PostgreSQL refuses the NUL character, which a caller may send in any field."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, length: int | None = None) -> None:
        super().__init__()
        self.length = length

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[str]:
        return sa.String(self.length) if self.length else sa.Text()

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


rule_set_versions = sa.Table(
    "rule_set_versions",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("version", _Words(64), primary_key=True),
    sa.Column("name", _Words(64), nullable=False),
    sa.Column("content", _Words, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    # The version from files that it lies above. What it has beyond that one was learned.
    sa.Column("base_version", _Words(64)),
)

rule_set_heads = sa.Table(
    "rule_set_heads",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("name", _Words(64), primary_key=True),
    sa.Column("active_version", _Words(64), nullable=False),
    # What the files gave last. The pointer follows the files only when this changes.
    sa.Column("file_version", _Words(64), nullable=False),
    # The files' tests, as JSON. They are no part of a version.
    sa.Column("tests", _Words),
    sa.Column("shadow_version", _Words(64)),
    # Who holds the right to evolve it, and until when.
    sa.Column("run_token", _Words(64)),
    sa.Column("run_until", sa.DateTime(timezone=True)),
    # When the last run ended, and the last feedback that it saw.
    sa.Column("ran_at", sa.DateTime(timezone=True)),
    sa.Column("ran_revision", sa.Integer),
)

activations = sa.Table(
    "activations",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("tenant", _Words(64), nullable=False),
    sa.Column("name", _Words(64), nullable=False),
    sa.Column("version", _Words(64), nullable=False),
    # A dlos.v1.ActivationKind.
    sa.Column("kind", sa.SmallInteger, nullable=False),
    sa.Column("author", _Words(256), nullable=False),
    sa.Column("reason", _Words, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    # The activation that a rollback from this one goes back to.
    sa.Column("earlier", sa.Integer),
    sa.Index("activations_by_rule_set", "tenant", "name", "number"),
    sqlite_autoincrement=True,
)

proposals = sa.Table(
    "proposals",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("name", _Words(64), primary_key=True),
    sa.Column("version", _Words(64), primary_key=True),
    # A dlos.v1.ProposalStatus, and a serialised dlos.v1.Proposal.
    sa.Column("status", sa.SmallInteger, nullable=False),
    sa.Column("proposal", sa.LargeBinary, nullable=False),
)

shadow_decisions = sa.Table(
    "shadow_decisions",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("name", _Words(64), primary_key=True),
    sa.Column("version", _Words(64), primary_key=True),
    sa.Column("request_id", _Words(64), primary_key=True),
    sa.Column("given", sa.SmallInteger, nullable=False),
    sa.Column("shadowed", sa.SmallInteger, nullable=False),
)

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("request_id", _Words(64), primary_key=True),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("session_id", _Words(256), nullable=False),
    sa.Column("rule_set", _Words(64), nullable=False),
    sa.Column("rule_set_version", _Words(64), nullable=False),
    sa.Column("decision", sa.SmallInteger, nullable=False),
    sa.Column("hri", sa.Double, nullable=False),
    # A serialised dlos.v1.GetDecisionResponse.
    sa.Column("record", sa.LargeBinary, nullable=False),
    # A hash of the session id and the idempotency key.
    sa.Column("retry_key", _Words(64)),
    # Only the same request opens it. It holds the answer, if the log hides a part of that.
    sa.Column("retry_seal", sa.LargeBinary),
    sa.Index("decisions_by_time", "tenant", "created_at"),
    sa.Index("decisions_by_rule_set", "tenant", "rule_set", "created_at", "request_id"),
    sa.Index("decisions_by_retry_key", "tenant", "retry_key", unique=True),
)

# What lists and searches read. It is apart, so that they need not walk past the records.
decision_index = sa.Table(
    "decision_index",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("request_id", _Words(64), primary_key=True),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("rule_set", _Words(64), nullable=False),
    sa.Column("decision", sa.SmallInteger, nullable=False),
    sa.Column("key_id", _Words(64), nullable=False),
    sa.Column("elapsed_ms", sa.Double, nullable=False),
    # Of the session id as it was sent, since masking may have changed the logged one.
    sa.Column("session_hash", _Words(64)),
    # The rules that fired, and the rejected decisions that it quotes. Each stands between two line breaks.
    sa.Column("rules", _Words, nullable=False),
    sa.Column("quoted", _Words, nullable=False),
    # The start of the output, and the case-folded text to search in. Null once the record holds no text.
    sa.Column("excerpt", _Words),
    sa.Column("words", _Words),
    sa.Column("facts_unchecked", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("decision_index_by_time", "tenant", "created_at", "request_id", "rule_set", "decision"),
    sa.Index("decision_index_by_session", "tenant", "session_hash"),
    sa.Index(
        "decision_index_with_text",
        "tenant",
        "created_at",
        sqlite_where=sa.text("excerpt IS NOT NULL"),
        postgresql_where=sa.text("excerpt IS NOT NULL"),
    ),
)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("session_hash", _Words(64), primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("request_id", _Words(64), nullable=False),
    sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    # A serialised dlos.v1.Conversation.
    sa.Column("conversation", sa.LargeBinary, nullable=False),
    # The same with the personal values in the place of their placeholders, if it has any.
    sa.Column("sealed", sa.LargeBinary),
    sa.Index("conversations_by_time", "updated_at"),
)

notes = sa.Table(
    "notes",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("name_hash", _Words(64), primary_key=True),
    # The decision whose text it shares the fate of. Empty while there is none yet.
    sa.Column("request_id", _Words(64), nullable=False),
    sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Index("notes_by_decision", "tenant", "request_id"),
    sa.Index("notes_by_time", "expires_at"),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("revision", sa.Integer, primary_key=True),
    sa.Column("tenant", _Words(64), nullable=False),
    sa.Column("rule_set", _Words(64), nullable=False),
    sa.Column("request_id", _Words(64), nullable=False),
    sa.Column("source", _Words(256), nullable=False),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    # A serialised dlos.v1.FeedbackRequest, and dlos.v1.Rejection.
    sa.Column("feedback", sa.LargeBinary, nullable=False),
    sa.Column("rejection", sa.LargeBinary),
    # That of the rejection's first statement, and the version of the model that gave it.
    sa.Column("vector", sa.LargeBinary),
    sa.Column("model", _Words(512)),
    # The row stays, for the replay of decisions that were made while it was in force.
    sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("feedback_by_decision", "tenant", "request_id"),
    sa.Index("feedback_by_rule_set", "tenant", "rule_set", "revision"),
    sqlite_autoincrement=True,
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", _Words(64), primary_key=True),
    sa.Column("tenant", _Words(64), nullable=False),
    # The SHA-256 of the whole key, which is random enough to need no slow hash.
    sa.Column("key_hash", _Words(64), nullable=False),
    # A serialised dlos.v1.Key, as it was made.
    sa.Column("key", sa.LargeBinary, nullable=False),
    sa.Column("revoked_at", sa.DateTime(timezone=True)),
)

key_usage = sa.Table(
    "key_usage",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("key_id", _Words(64), primary_key=True),
    *(
        sa.Column(name, sa.BigInteger, nullable=False, server_default="0")
        for name in ("calls", "limited", "decisions", "characters")
    ),
)

audit_trail = sa.Table(
    "audit_trail",
    metadata,
    sa.Column("tenant", _Words(64), primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("kind", _Words(32), nullable=False),
    sa.Column("actor", _Words(64), nullable=False),
    sa.Column("subject", _Words(160), nullable=False),
    sa.Column("digest", _Words(64), nullable=False),
    sa.Column("hash", _Words(64), nullable=False),
)

# One row, unless the configuration gives the key.
masking_key = sa.Table("masking_key", metadata, sa.Column("key", sa.LargeBinary, nullable=False))

# Empty but for a moment, when a kernel tries whether it can write again.
probes = sa.Table("probes", metadata, sa.Column("filler", sa.LargeBinary, nullable=False))
