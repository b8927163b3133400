import asyncio
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from dlos.calls.caller import Caller
from dlos.core.errors import SetupError
from dlos.features.audit.auditor import Auditor
from dlos.features.knowledge.postgres.tables import metadata as knowledge_metadata
from dlos.store.database import Database
from dlos.store.tables import metadata
from dlos_sdk.v1.conversation_pb2 import EraseConversationRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse, ListDecisionsRequest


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


def test_decisions_from_before_the_index_can_be_found_and_erased(tmp_path):
    record = GetDecisionResponse(request_id="a" * 32, tenant="default", request={"output": "Old.", "session_id": "c"})
    record.response.rule_set = "default"
    with sa.create_engine(f"sqlite:///{tmp_path}/dlos.db").begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "dlos.store:migrations")
        command.upgrade(config, "0003")
        row = "'default', :id, '1970-01-01 00:00:00.000000', 'c', 'default', 'v', 1, 0, :record, NULL"
        values = {"id": record.request_id, "record": record.SerializeToString()}
        connection.execute(sa.text(f"INSERT INTO decisions VALUES ({row})"), values)

    async def use(records):
        found = await records.search(Caller(), ListDecisionsRequest(text="old"))
        assert [(each.request_id, each.session_id) for each in found.decisions] == [(record.request_id, "c")]
        assert (await records.erase(Caller(), EraseConversationRequest(session_id="c"))).decisions == 1

    asyncio.run(use(Auditor(Database(tmp_path), "default")))
