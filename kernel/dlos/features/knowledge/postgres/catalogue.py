"""Each collection's row in `knowledge_collections`, which names its table and says what state it is in."""

from dataclasses import astuple, dataclass, replace

from psycopg import errors

from dlos.features.knowledge.collection import FORMAT, READER, State, check_format, reader_column
from dlos.features.knowledge.postgres.connections import Connection
from dlos.features.knowledge.postgres.tables import passages_table

_FIELDS = "id, generation, dimensions, last_passage, format, version, model, documents, passages, triples, edition"


@dataclass
class Layout:
    id: int
    generation: int = 0
    dimensions: int = 0
    last_passage: int = 0
    format: int = FORMAT

    @property
    def table(self) -> str:
        return passages_table(self.id, self.generation)


def entries(connection: Connection, tenant: str, name: str | None = None) -> dict[str, tuple[Layout, State]]:
    query = f"SELECT name, {_FIELDS} FROM knowledge_collections WHERE tenant = %s AND name = coalesce(%s, name)"
    try:
        rows = connection.rows(query, tenant, name)
    except errors.UndefinedTable:
        # `dlos check` may read a database that no server has set up yet.
        return {}
    return {row[0]: (Layout(*row[1:6]), State(*row[6:])) for row in rows}


def entry(connection: Connection, tenant: str, name: str) -> tuple[Layout, State] | None:
    if found := entries(connection, tenant, name).get(name):
        check_format(name, found[0].format)
    return found


def outdated(connection: Connection, layout: Layout) -> int:
    query = f"SELECT count(*) FROM knowledge_documents WHERE collection = %s AND {reader_column(layout.format)} < %s"
    return int(connection.rows(query, layout.id, READER)[0][0])


def write(connection: Connection, tenant: str, name: str, layout: Layout, state: State) -> None:
    strike(connection, tenant, name)
    values = (tenant, name, *astuple(replace(layout, format=FORMAT)), *astuple(state))
    slots = ", ".join(["%s"] * len(values))
    connection.rows(f"INSERT INTO knowledge_collections (tenant, name, {_FIELDS}) VALUES ({slots})", *values)


def strike(connection: Connection, tenant: str, name: str) -> None:
    connection.rows("DELETE FROM knowledge_collections WHERE tenant = %s AND name = %s", tenant, name)
