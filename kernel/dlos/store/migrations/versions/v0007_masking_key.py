"""The masking key, and what is sealed with it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table("masking_key", sa.Column("key", sa.LargeBinary, nullable=False))
    op.add_column("conversations", sa.Column("sealed", sa.LargeBinary))
    op.add_column("decisions", sa.Column("retry_seal", sa.LargeBinary))
    # Rejections are now found by another text. A vector of no known model is made again at the next start.
    op.execute("UPDATE feedback SET model = '' WHERE vector IS NOT NULL")
