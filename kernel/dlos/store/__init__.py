"""The decision log and the rule-set versions, through SQLAlchemy and Alembic."""
