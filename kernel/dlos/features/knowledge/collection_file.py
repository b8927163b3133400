"""One collection, as one SQLite file. It holds the vector index too, so that one commit changes all or nothing."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from dlos.core.errors import DlosError, UnavailableError
from dlos.features.knowledge.chunk import Chunk, Content
from dlos.features.knowledge.collection import (
    READER,
    WAIT_SECONDS,
    Change,
    Indexed,
    Known,
    Row,
    Size,
    Snapshot,
    State,
    Wanted,
    being_changed,
    check_format,
    reader_column,
    stored_document,
)
from dlos.sqlite import sqlite3
from dlos.store.data_folder import COLLECTIONS
from dlos_sdk.v1.knowledge_pb2 import Collection, StoredDocument

if TYPE_CHECKING:
    from usearch.index import Index

T = TypeVar("T")
# Past this share of changed passages, a new index is better than a mended one.
_REBUILD_SHARE = 0.25
_BATCH = 4096
_TABLES = (
    """CREATE TABLE state (version TEXT NOT NULL, model TEXT NOT NULL, documents INTEGER NOT NULL,
    passages INTEGER NOT NULL, triples INTEGER NOT NULL, edition TEXT NOT NULL)""",
    "CREATE TABLE vector_index (content BLOB NOT NULL)",
    """CREATE TABLE documents (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, origin TEXT NOT NULL,
    sha256 TEXT NOT NULL, omission TEXT NOT NULL, passages INTEGER NOT NULL, triples INTEGER NOT NULL,
    graph BLOB NOT NULL)""",
    """CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER NOT NULL, text TEXT NOT NULL,
    headings TEXT NOT NULL, page INTEGER NOT NULL, lead TEXT NOT NULL, terms TEXT NOT NULL, vector BLOB NOT NULL)""",
    "CREATE INDEX passages_of_document ON passages (document)",
    """CREATE VIRTUAL TABLE words USING fts5 (terms, content=passages, content_rowid=id,
    tokenize="ascii tokenchars '.'")""",
    "CREATE VIRTUAL TABLE word_counts USING fts5vocab (words, row)",
)
# From each format to the next. They run in a change, so a collection that is only read stays as it is.
_STEPS = (_TABLES, ("ALTER TABLE documents ADD reader INTEGER NOT NULL DEFAULT 0", "PRAGMA user_version = 2"))


class FileShelf:
    def __init__(self, data: Path) -> None:
        self._data = data

    def tenants(self) -> list[str]:
        return sorted({path.parent.name for path in (self._data / COLLECTIONS).glob("*/*.db")})

    def collections(self, tenant: str) -> Iterator[Collection]:
        with _usable_folder():
            paths = sorted((self._data / COLLECTIONS / tenant).glob("*.db"))
        for path in paths:
            try:
                with self.reading(tenant, path.stem) as snapshot:
                    found = [snapshot.state.as_collection(path.stem, snapshot.outdated())] if snapshot else []
                yield from found
            except DlosError as error:
                yield Collection(name=path.stem, fault=str(error))

    def state(self, tenant: str, name: str) -> State | None:
        with self.reading(tenant, name) as snapshot:
            return snapshot.state if snapshot else None

    @contextmanager
    def reading(self, tenant: str, name: str) -> Iterator[Snapshot | None]:
        path = self._path(tenant, name)
        with _usable_folder():
            exists = path.exists()
        if not exists:
            yield None
            return
        with _connected(path, "rw") as db:
            db.execute("BEGIN")
            state = _state(db)
            yield _Snapshot(db, state) if state else None

    @contextmanager
    def changing(self, tenant: str, name: str) -> Iterator[Change]:
        path = self._path(tenant, name)
        with _usable_folder():
            for folder in (self._data, self._data / COLLECTIONS, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _connected(path, "rwc") as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE")
            state = _state(db)
            for statement in chain(*_STEPS[_format(db) :]):
                db.execute(statement)
            yield _Change(db, state)

    @contextmanager
    def copying(self, tenant: str, name: str) -> Iterator[Change | None]:
        """Only for its `known` and `content`. It writes nothing, so the file may be a backup's."""
        with _connected(self._path(tenant, name), "rw") as db:
            db.execute("PRAGMA query_only = ON")
            db.execute("BEGIN")
            yield _Change(db, state) if (state := _state(db)) else None

    async def read(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    def close(self) -> None:
        """No file stays open between calls."""

    def _path(self, tenant: str, name: str) -> Path:
        return self._data / COLLECTIONS / tenant / f"{name}.db"


@contextmanager
def _usable_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"{error.filename}: cannot hold collections: {error.strerror}") from None


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)) as db:
            check_format(path.stem, _format(db))
            yield db
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            raise being_changed(path.stem) from None
        damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        advice = f"; restore or delete {'/'.join(path.parts[-3:])} in the data folder" if damaged else ""
        raise UnavailableError(f"the collection {path.stem} failed: {error}{advice}") from None


def _format(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _state(db: sqlite3.Connection) -> State | None:
    return State(*db.execute("SELECT * FROM state").fetchone()) if _format(db) else None


def _documents(db: sqlite3.Connection, which: str = "", *values: object) -> Iterator[tuple[str, Known, Size]]:
    query = f"SELECT name, origin, sha256, omission, {reader_column(_format(db))}, passages, triples FROM documents"
    return ((row[0], Known(*row[1:5]), Size(*row[5:])) for row in db.execute(f"{query} {which}", values))


def _index_type() -> "type[Index]":
    # Imported here because it is slow to import, and a kernel may have no collection.
    from usearch.index import Index

    return Index


def _index(db: sqlite3.Connection) -> "Index | None":
    row = db.execute("SELECT content FROM vector_index").fetchone()
    return _index_type().restore(row[0]) if row else None


def _chunk(text: str, headings: str, page: int, lead: str) -> Chunk:
    return Chunk(text, tuple(json.loads(headings)), page, lead)


class _Snapshot(Snapshot):
    def __init__(self, db: sqlite3.Connection, state: State) -> None:
        self._db = db
        self.state = state

    def documents(self, after: str, limit: int) -> list[StoredDocument]:
        found = _documents(self._db, "WHERE name > ? ORDER BY name LIMIT ?", after, limit)
        return [stored_document(*document) for document in found]

    def outdated(self) -> int:
        query = f"SELECT count(*) FROM documents WHERE {reader_column(_format(self._db))} < ?"
        return int(self._db.execute(query, (READER,)).fetchone()[0])

    def graphs(self) -> Iterable[tuple[str, bytes]]:
        return self._db.execute("SELECT name, graph FROM documents WHERE triples ORDER BY name")

    def vector_index(self) -> Callable[[Self, bytes, int], list[int]]:
        index, lock = _index(self._db), threading.Lock()

        def nearest(_: Self, vector: bytes, count: int) -> list[int]:
            if index is None:
                return []
            with lock:
                return list(map(int, index.search(np.frombuffer(vector, np.int8), count, threads=1).keys))

        return nearest

    def frequencies(self, terms: Sequence[str]) -> list[int]:
        rows = (self._db.execute("SELECT doc FROM word_counts WHERE term = ?", (term,)).fetchone() for term in terms)
        return [int(row[0]) if row else 0 for row in rows]

    def having(self, wanted: Sequence[Wanted]) -> list[list[int]]:
        query = """SELECT json_group_array(rowid) FROM
        (SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid LIMIT coalesce(?, -1))"""
        found = []
        for terms, within, limit in wanted:
            # Quoted, so that no term is an operator.
            expression = " AND ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
            found.append(json.loads(self._db.execute(query, (expression, *within, limit)).fetchone()[0]))
        return found

    def extents(self, documents: Sequence[int]) -> list[tuple[int, int]]:
        query = "SELECT (SELECT min(id) FROM passages WHERE document = ?), passages FROM documents WHERE id = ?"
        rows = (self._db.execute(query, (document, document)).fetchone() for document in documents)
        return [(first, first + passages - 1) for first, passages in rows]

    def rows(self, ids: Iterable[int]) -> list[Row]:
        query = "SELECT id, document, terms, vector FROM passages WHERE id IN (SELECT value FROM json_each(?))"
        found = self._db.execute(query, (json.dumps(sorted(ids)),))
        return [Row(number, document, frozenset(terms.split()), vector) for number, document, terms, vector in found]

    def chunk(self, number: int) -> tuple[str, Chunk] | None:
        query = """SELECT name, text, headings, page, lead FROM passages JOIN documents ON documents.id = document
        WHERE passages.id = ?"""
        row = self._db.execute(query, (number,)).fetchone()
        return (row[0], _chunk(*row[1:])) if row else None

    def foresee(self, ids: Iterable[int]) -> None:
        """One at a time is as quick."""


class _Change(Change):
    def __init__(self, db: sqlite3.Connection, state: State | None) -> None:
        self._db = db
        self._last_old_id = db.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()[0]
        self._removed: list[int] = []
        super().__init__(state, _documents(db))

    def renew(self) -> None:
        self._db.execute("DELETE FROM vector_index")

    def content(self, name: str) -> tuple[Content, list[bytes]]:
        number, graph = self._db.execute("SELECT id, graph FROM documents WHERE name = ?", (name,)).fetchone()
        query = "SELECT text, headings, page, lead, vector FROM passages WHERE document = ? ORDER BY id"
        rows = self._db.execute(query, (number,)).fetchall()
        return Content([_chunk(*row[:4]) for row in rows], graph, self.known[name].omission), [row[4] for row in rows]

    def commit(self) -> None:
        self._db.execute("COMMIT")
        # A long change leaves a log as large as the collection.
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def drop(self) -> None:
        """Leaves an empty file, which readers that have it open can follow."""
        for table in ("word_counts", "words", "passages", "documents", "vector_index", "state"):
            self._db.execute(f"DROP TABLE {table}")
        self._db.execute("PRAGMA user_version = 0")
        self.commit()
        self._db.execute("VACUUM")

    def _insert(self, name: str, known: Known, size: Size, graph: bytes, passages: Iterator[Indexed]) -> None:
        fields = (name, known.origin, known.sha256, known.omission, *size, graph, known.reader)
        number = self._db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", fields).lastrowid
        for chunk, terms, vector in passages:
            row = (number, chunk.text, json.dumps(chunk.headings), chunk.page, chunk.lead, terms, vector)
            made = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            self._db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (made, terms))

    def _set_origin(self, name: str, origin: str) -> None:
        self._db.execute("UPDATE documents SET origin = ? WHERE name = ?", (origin, name))

    def _delete(self, name: str) -> None:
        (number,) = self._db.execute("SELECT id FROM documents WHERE name = ?", (name,)).fetchone()
        old = self._db.execute("SELECT id, terms FROM passages WHERE document = ?", (number,)).fetchall()
        self._db.executemany("INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)", old)
        self._db.execute("DELETE FROM passages WHERE document = ?", (number,))
        self._db.execute("DELETE FROM documents WHERE id = ?", (number,))
        self._removed += [passage for passage, _ in old if passage <= self._last_old_id]

    def _finish(self, state: State) -> None:
        # Merged, the full-text index is quicker, and keeps no word of a removed document.
        self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self._renew_index()
        self._db.execute("DELETE FROM state")
        self._db.execute("INSERT INTO state VALUES (?, ?, ?, ?, ?, ?)", astuple(state))

    def _renew_index(self) -> None:
        index = None if len(self._removed) > _REBUILD_SHARE * self._passages else _index(self._db)
        if index is not None and self._removed:
            index.remove(np.array(self._removed, np.uint64))
        since = 0 if index is None else self._last_old_id
        new = self._db.execute("SELECT id, vector FROM passages WHERE id > ?", (since,))
        while batch := new.fetchmany(_BATCH):
            vectors = np.array([np.frombuffer(vector, np.int8) for _, vector in batch])
            if index is None:
                index = _index_type()(ndim=vectors.shape[1], metric="cos", dtype="i8")
            # With one thread, the same documents give the same index.
            index.add(np.array([number for number, _ in batch], np.uint64), vectors, threads=1)
        self._db.execute("DELETE FROM vector_index")
        if index is not None and self._passages:
            self._db.execute("INSERT INTO vector_index VALUES (?)", (index.save(),))
