"""Decisions, conversations, feedback and rule-set versions, through SQLAlchemy and Alembic."""
