"""Changes a collection in one transaction, which also makes its table and its indexes."""

import json
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

import psycopg
from psycopg import errors

from dlos.core.errors import ConflictError
from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.collection import WAIT_SECONDS, Change, Indexed, Known, Size, State, being_changed
from dlos.features.knowledge.postgres import catalogue, tables
from dlos.features.knowledge.postgres.catalogue import Layout
from dlos.features.knowledge.postgres.connections import Connection
from dlos.postgres import lock_number

T = TypeVar("T")
_STEP_SECONDS, _INDEXING_SECONDS = 60, 24 * 3600
_WRITTEN_AT_ONCE, _READ_AT_ONCE = 256, 10_000
_SETTINGS = {
    "lock_timeout": f"{WAIT_SECONDS}s",
    # A change lasts as long as its embedding does.
    "idle_in_transaction_session_timeout": "0",
    "transaction_timeout": "0",
    "statement_timeout": "0",
    # So that a changer that was killed, or whose machine vanished, soon gives up the collection.
    "client_connection_check_interval": "1s",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    # Parallel workers need more shared memory than a container has by default.
    "max_parallel_maintenance_workers": "0",
}
_TYPES = ("int8", "int8", "int4", "int8[]", "bytea", "bytea", "bytea", "text", "bytea")


class PostgresChange(Change):
    def __init__(self, connection: Connection, tenant: str, name: str) -> None:
        self._connection, self._tenant, self._name = connection, tenant, name
        self._begin()
        self._layout, state = catalogue.entry(connection, tenant, name) or (Layout(secrets.randbits(63)), None)
        self._former_table, self._last_old_id = self._layout.table, self._layout.last_passage
        self._is_new_table = not state
        self._dimensions = self._layout.dimensions
        self._counts: Counter[int] = Counter()
        """By how many passages each term's count changes."""
        if not state:
            connection.run(tables.PASSAGES.format(table=self._layout.table))
        query = """SELECT name, id, first_passage, origin, sha256, omission, passages, triples, reader
        FROM knowledge_documents WHERE collection = %s ORDER BY id"""
        rows = connection.rows(query, self._layout.id)
        self._places = {row[0].decode(): (row[1], range(row[2], row[2] + row[6])) for row in rows}
        """Each document's id, and those of its passages."""
        self._last_document = rows[-1][1] if rows else 0
        known = (
            (row[0].decode(), Known(row[3].decode(), row[4], row[5].decode(), row[8]), Size(*row[6:8])) for row in rows
        )
        super().__init__(state, known)

    def renew(self) -> None:
        """Readers keep the former table meanwhile. Its index could not take vectors of another length."""
        self._layout.generation += 1
        self._layout.dimensions, self._is_new_table = 0, True
        self._connection.run(tables.PASSAGES.format(table=self._layout.table))

    def content(self, name: str) -> tuple[Content, list[bytes]]:
        number, ids = self._places[name]
        query = "SELECT graph FROM knowledge_documents WHERE collection = %s AND id = %s"
        ((graph,),) = self._ask(query, self._layout.id, number)
        query = "SELECT text, headings, page, lead, halfvec_send(vector) FROM {} WHERE id BETWEEN %s AND %s ORDER BY id"
        rows = list(self._over(ids, query))
        chunks = [tables.chunk_of(*row[:4]) for row in rows]
        return Content(chunks, graph, self.known[name].omission), [tables.from_halfvec(row[4]) for row in rows]

    def commit(self) -> None:
        with self._connection.waiting(_STEP_SECONDS):
            self._connection.commit()
        if self._layout.generation:
            # A backup may hold a former table. The next change tries again.
            with suppress(psycopg.Error):
                self._connection.run(f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'", self._dropping(current=False))

    def drop(self) -> None:
        with self._connection.waiting(_INDEXING_SECONDS):
            for table in ("knowledge_terms", "knowledge_documents"):
                self._connection.rows(f"DELETE FROM {table} WHERE collection = %s", self._layout.id)
        catalogue.strike(self._connection, self._tenant, self._name)
        try:
            self._connection.run(self._dropping(current=True), "COMMIT")
        except errors.LockNotAvailable:
            cause = "is being read, perhaps by a backup; try again when that has ended"
            raise ConflictError(f"the collection {self._name} {cause}") from None

    def _insert(self, name: str, known: Known, size: Size, graph: bytes, passages: Iterator[Indexed]) -> None:
        self._last_document += 1
        number, first = self._last_document, self._layout.last_passage + 1
        self._layout.last_passage += size.passages
        self._places[name] = number, range(first, first + size.passages)
        fields = (name.encode(), known.origin.encode(), known.sha256, known.omission.encode(), first, *size, graph)
        query = "INSERT INTO knowledge_documents VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)"
        self._ask(query, self._layout.id, number, *fields, known.reader)
        copying = f"COPY {self._layout.table} FROM STDIN (FORMAT binary)".encode()
        for batch in _batches(enumerate(passages, first), _WRITTEN_AT_ONCE):
            with self._connection.waiting(_STEP_SECONDS), self._connection.cursor().copy(copying) as copy:
                copy.set_types(_TYPES)
                for passage, (chunk, terms, vector) in batch:
                    keys = sorted(set(map(tables.key_of, terms.split())))
                    texts = terms.encode(), chunk.text.encode(), json.dumps(chunk.headings), chunk.lead.encode()
                    copy.write_row((passage, number, chunk.page, keys, tables.to_halfvec(vector), *texts))
                    self._counts.update(keys)
                    self._dimensions = len(vector)

    def _set_origin(self, name: str, origin: str) -> None:
        query = "UPDATE knowledge_documents SET origin = %s WHERE collection = %s AND id = %s"
        self._ask(query, origin.encode(), self._layout.id, self._places[name][0])

    def _delete(self, name: str) -> None:
        number, ids = self._places.pop(name)
        self._ask("DELETE FROM knowledge_documents WHERE collection = %s AND id = %s", self._layout.id, number)
        for (keys,) in self._over(ids, "DELETE FROM {} WHERE id BETWEEN %s AND %s RETURNING keys"):
            self._counts.subtract(keys)

    def _finish(self, state: State) -> None:
        self._write_counts()
        table = self._layout.table
        # An index is built far sooner over all of its rows than row by row.
        statements = [tables.WORD_INDEX.format(table=table)] if self._is_new_table else []
        if state.passages and not self._layout.dimensions:
            self._layout.dimensions = self._dimensions
            vector = tables.indexed("vector", self._dimensions)
            statements.append(tables.VECTOR_INDEX.format(table=table, vector=vector))
        with self._connection.waiting(_INDEXING_SECONDS):
            self._connection.run(*statements, f"ANALYZE (SKIP_LOCKED) {table} (id, keys)")
        catalogue.write(self._connection, self._tenant, self._name, self._layout, state)

    def _begin(self) -> None:
        self._connection.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        # Older servers lack some of them.
        query = """SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS wanted (name, value)
        WHERE current_setting(name, true) IS NOT NULL"""
        self._connection.rows(query, list(_SETTINGS), list(_SETTINGS.values()))
        number = lock_number("collection", self._tenant, self._name)
        try:
            self._connection.rows("SELECT pg_advisory_xact_lock(%s::bigint)", number)
        except errors.LockNotAvailable:
            raise being_changed(self._name) from None

    def _write_counts(self) -> None:
        adding = """INSERT INTO knowledge_terms AS terms SELECT %s, * FROM unnest(%b::bigint[], %b::integer[])
        ON CONFLICT (collection, key) DO UPDATE SET passages = terms.passages + excluded.passages"""
        clearing = "DELETE FROM knowledge_terms WHERE collection = %s AND key = ANY(%b::bigint[]) AND passages = 0"
        for keys in _batches(sorted(filter(self._counts.get, self._counts)), _READ_AT_ONCE):
            self._ask(adding, self._layout.id, keys, [self._counts[key] for key in keys])
            if fewer := [key for key in keys if self._counts[key] < 0]:
                self._ask(clearing, self._layout.id, fewer)
        self._counts.clear()

    def _over(self, ids: range, query: str) -> Iterator[tuple[Any, ...]]:
        """Runs the query on a document's passages, a part at a time."""
        table = self._former_table if ids.start <= self._last_old_id else self._layout.table
        for first in ids[::_READ_AT_ONCE]:
            yield from self._ask(query.format(table), first, min(first + _READ_AT_ONCE, ids.stop) - 1)

    def _ask(self, query: str, *values: object) -> Sequence[tuple[Any, ...]]:
        with self._connection.waiting(_STEP_SECONDS):
            return self._connection.rows(query, *values)

    def _dropping(self, *, current: bool) -> str:
        generations = range(self._layout.generation + current)
        return f"DROP TABLE IF EXISTS {', '.join(tables.passages_table(self._layout.id, n) for n in generations)}"


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
