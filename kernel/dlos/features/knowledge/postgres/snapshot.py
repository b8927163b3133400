"""Reads a collection in one repeatable transaction. Each method takes one round trip."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from dlos.features.knowledge.chunk import Chunk
from dlos.features.knowledge.collection import Known, Row, Size, Snapshot, State, Wanted, reader_column, stored_document
from dlos.features.knowledge.postgres.catalogue import Layout, outdated
from dlos.features.knowledge.postgres.connections import ANSWER_SECONDS, Connection
from dlos.features.knowledge.postgres.tables import chunk_of, from_halfvec, indexed, key_of
from dlos_sdk.v1.knowledge_pb2 import StoredDocument

BEGIN = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    f"SET LOCAL statement_timeout = '{ANSWER_SECONDS}s'",
    # Compiling a statement, or starting workers for it, takes longer than running it.
    "SET LOCAL jit = off",
    "SET LOCAL max_parallel_workers_per_gather = 0",
    "SET LOCAL hnsw.ef_search = 100",
    # The index also holds removed passages, and those of a change that is under way.
    "SET LOCAL hnsw.iterative_scan = relaxed_order",
)


class PostgresSnapshot(Snapshot):
    def __init__(self, connection: Connection, layout: Layout, state: State) -> None:
        self._connection = connection
        self._layout = layout
        self._chunks: dict[int, tuple[str, Chunk] | None] = {}
        self.state = state

    def documents(self, after: str, limit: int) -> list[StoredDocument]:
        query = f"""SELECT name, origin, sha256, {reader_column(self._layout.format)}, passages, triples
        FROM knowledge_documents WHERE collection = %s AND name > %s ORDER BY name LIMIT %s"""
        return [
            stored_document(name.decode(), Known(origin.decode(), sha256, "", reader), Size(*size))
            for name, origin, sha256, reader, *size in self._connection.rows(
                query, self._layout.id, after.encode(), limit
            )
        ]

    def outdated(self) -> int:
        return outdated(self._connection, self._layout)

    def graphs(self) -> Iterator[tuple[str, bytes]]:
        query = "SELECT name, graph FROM knowledge_documents WHERE collection = %s AND triples > 0 ORDER BY name"
        return ((name.decode(), graph) for name, graph in self._connection.rows(query, self._layout.id))

    def vector_index(self) -> Callable[[Self, bytes, int], list[int]]:
        return PostgresSnapshot._nearest

    def frequencies(self, terms: Sequence[str]) -> list[int]:
        query = """SELECT coalesce((SELECT passages FROM knowledge_terms WHERE collection = %s AND key = wanted), 0)
        FROM unnest(%s::bigint[]) WITH ORDINALITY AS keys (wanted, place) ORDER BY place"""
        return [passages for (passages,) in self._connection.rows(query, self._layout.id, list(map(key_of, terms)))]

    def having(self, wanted: Sequence[Wanted]) -> list[list[int]]:
        # Each part is planned for its own terms: rare ones by their index, common ones by reading in order.
        parts = [
            f"""ARRAY(SELECT id FROM {self._layout.table} WHERE keys @> '{{{",".join(str(key_of(t)) for t in terms)}}}'
            AND id BETWEEN {first:d} AND {last:d} ORDER BY id LIMIT {"ALL" if limit is None else limit})"""
            for terms, (first, last), limit in wanted
        ]
        return list(self._connection.rows(f"SELECT {', '.join(parts)}")[0]) if parts else []

    def extents(self, documents: Sequence[int]) -> list[tuple[int, int]]:
        query = "SELECT id, first_passage, passages FROM knowledge_documents WHERE collection = %s AND id = ANY(%s)"
        rows = self._connection.rows(query, self._layout.id, list(documents)) if documents else []
        found = {document: (first, first + passages - 1) for document, first, passages in rows}
        return [found[document] for document in documents]

    def rows(self, ids: Iterable[int]) -> list[Row]:
        query = f"SELECT id, document, terms, halfvec_send(vector) FROM {self._layout.table} WHERE id = ANY(%s)"
        found = self._connection.rows(query, numbers) if (numbers := list(ids)) else []
        return [Row(row[0], row[1], frozenset(row[2].decode().split()), from_halfvec(row[3])) for row in found]

    def chunk(self, number: int) -> tuple[str, Chunk] | None:
        self.foresee([number])
        return self._chunks[number]

    def foresee(self, ids: Iterable[int]) -> None:
        if not (new := set(ids) - self._chunks.keys()):
            return
        query = f"""SELECT id, (SELECT name FROM knowledge_documents d WHERE collection = %s AND d.id = document),
        text, headings, page, lead FROM {self._layout.table} WHERE id = ANY(%s)"""
        rows = self._connection.rows(query, self._layout.id, list(new))
        self._chunks |= dict.fromkeys(new) | {row[0]: (row[1].decode(), chunk_of(*row[2:])) for row in rows}

    def _nearest(self, vector: bytes, count: int) -> list[int]:
        if not self.state.passages:
            return []
        table, dimensions = self._layout.table, self._layout.dimensions
        written = str(np.frombuffer(vector, np.int8).tolist())
        distance = f"{indexed('vector', dimensions)} <=> {indexed('%s::halfvec', dimensions)}"
        rows = self._connection.rows(f"SELECT id FROM {table} ORDER BY {distance} LIMIT %s", written, count)
        if len(rows) < min(count, self.state.passages):
            # The index gave up among rows that this snapshot cannot see.
            exact = f"SELECT id FROM {table} ORDER BY vector <=> %s::halfvec, id LIMIT %s"
            rows = self._connection.rows(exact, written, count)
        return [number for (number,) in rows]
