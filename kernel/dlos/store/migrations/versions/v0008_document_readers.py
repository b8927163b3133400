"""Which reader read each document of a collection."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("knowledge_documents", sa.Column("reader", sa.Integer, nullable=False, server_default="0"))
