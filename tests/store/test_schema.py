import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dlos.core.errors import SetupError
from dlos.knowledge.postgres.tables import metadata as knowledge_metadata
from dlos.store.database import Database
from dlos.store.tables import metadata


def test_the_migrations_give_the_declared_schema(tmp_path, database_url):
    database = Database(tmp_path, database_url)
    with database.reader.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), [metadata, knowledge_metadata]) == []
    database.close()


def test_a_database_from_a_newer_release_is_left_alone(tmp_path, database_url):
    database = Database(tmp_path, database_url)
    with database.reader.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    database.close()
    with pytest.raises(SetupError, match="newer DLOS"):
        Database(tmp_path, database_url)


def test_replicas_that_start_together_migrate_one_at_a_time(postgres):
    program = "import sys, pathlib, dlos.store.database as d; print(flush=True); input()"
    program += "; d.Database(pathlib.Path(), sys.argv[1])"
    command = [sys.executable, "-c", program, postgres.new_database()]
    replicas = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.write(b"\n")
        replica.stdin.close()
    assert [replica.wait(60) for replica in replicas] == [0, 0, 0]
