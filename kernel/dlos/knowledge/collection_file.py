"""One collection, as one SQLite file. It holds the vector index too, so that one commit changes all or nothing."""

import hashlib
import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dlos.core.errors import ConflictError, RefusedError, UnavailableError
from dlos.knowledge.chunk import Chunk, Content, index_terms
from dlos.knowledge.graph.triples import count
from dlos_sdk.v1.knowledge_pb2 import Collection, StoredDocument

if TYPE_CHECKING:
    from usearch.index import Index

# Raise it, with a migration, when the tables or `index_terms` change.
FORMAT = 1
MAX_PASSAGES = MAX_TRIPLES = 1_000_000
_WAIT_SECONDS = 2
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
    # A document's passages have consecutive ids, and no id is used twice.
    """CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER NOT NULL, text TEXT NOT NULL,
    headings TEXT NOT NULL, page INTEGER NOT NULL, lead TEXT NOT NULL, terms TEXT NOT NULL, vector BLOB NOT NULL)""",
    "CREATE INDEX passages_of_document ON passages (document)",
    """CREATE VIRTUAL TABLE words USING fts5 (terms, content=passages, content_rowid=id,
    tokenize="ascii tokenchars '.'")""",
    "CREATE VIRTUAL TABLE word_counts USING fts5vocab (words, row)",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True, slots=True)
class State:
    version: str
    model: str
    documents: int
    passages: int
    triples: int
    edition: str = ""
    """New with each change. Two editions of one version may number their passages differently."""

    def as_collection(self, name: str) -> Collection:
        return Collection(
            name=name, version=self.version, documents=self.documents, passages=self.passages, triples=self.triples
        )


@dataclass(frozen=True, slots=True)
class Known:
    """A stored document."""

    origin: str
    """The path that it was read from, if it was."""
    sha256: str
    omission: str


@dataclass(frozen=True, slots=True)
class Row:
    id: int
    document: int
    terms: frozenset[str]
    vector: bytes = b""


def quantised(vector: bytes) -> bytes:
    """Only its direction counts, so it may fill the range of a byte."""
    values = np.frombuffer(vector, "<f4")
    return bytes(np.round(values * (127 / np.abs(values).max())).astype(np.int8).tobytes())


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(
            sqlite3.connect(uri, _WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        ) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise RefusedError(f"the collection {path.stem} was written by a newer DLOS; upgrade this one")
            yield db
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            raise ConflictError(f"the collection {path.stem} is being changed; try again when that has ended") from None
        damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        advice = f"; restore or delete {'/'.join(path.parts[-3:])} in the data folder" if damaged else ""
        raise UnavailableError(f"the collection {path.stem} failed: {error}{advice}") from None


@contextmanager
def reading(path: Path) -> Iterator["Snapshot | None"]:
    """None if there is no such collection."""
    if not path.exists():
        yield None
        return
    with _connected(path, "rw") as db:
        db.execute("BEGIN")
        state = _state(db)
        yield Snapshot(db, state) if state else None


@contextmanager
def changing(path: Path) -> Iterator["Change"]:
    """Nothing changes unless `commit` is called. Readers go on meanwhile."""
    with _connected(path, "rwc") as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE")
        yield Change(db)


def _state(db: sqlite3.Connection) -> State | None:
    made = db.execute("PRAGMA user_version").fetchone()[0]
    return State(*db.execute("SELECT * FROM state").fetchone()) if made else None


def _index_type() -> "type[Index]":
    # Imported here because it is slow to import, and a kernel may have no collection.
    from usearch.index import Index

    return Index


def _index(db: sqlite3.Connection) -> "Index | None":
    row = db.execute("SELECT content FROM vector_index").fetchone()
    return _index_type().restore(row[0]) if row else None


def _chunk(text: str, headings: str, page: int, lead: str) -> Chunk:
    return Chunk(text, tuple(json.loads(headings)), page, lead)


class Snapshot:
    """The collection as it was at one moment."""

    def __init__(self, db: sqlite3.Connection, state: State) -> None:
        self._db = db
        self.state = state

    def documents(self, after: str, limit: int) -> list[StoredDocument]:
        query = "SELECT name, sha256, passages, triples FROM documents WHERE name > ? ORDER BY name LIMIT ?"
        rows = self._db.execute(query, (after, limit))
        return [StoredDocument(name=name, sha256=sha256, passages=p, triples=t) for name, sha256, p, t in rows]

    def graphs(self) -> Iterable[tuple[str, bytes]]:
        return self._db.execute("SELECT name, graph FROM documents WHERE triples ORDER BY name")

    def vector_index(self) -> "Index | None":
        return _index(self._db)

    def frequency(self, term: str) -> int:
        """How many passages have it."""
        row = self._db.execute("SELECT doc FROM word_counts WHERE term = ?", (term,)).fetchone()
        return int(row[0]) if row else 0

    def having(self, terms: Sequence[str], within: tuple[int, int], limit: int = -1) -> list[int]:
        """The passages with all of the terms."""
        # Quoted, so that no term is an operator.
        expression = " AND ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
        query = """SELECT json_group_array(rowid) FROM
        (SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid LIMIT ?)"""
        return json.loads(self._db.execute(query, (expression, *within, limit)).fetchone()[0]) if terms else []

    def extent(self, document: int) -> tuple[int, int]:
        """The ids of its first and last passage."""
        query = "SELECT (SELECT min(id) FROM passages WHERE document = ?), passages FROM documents WHERE id = ?"
        first, passages = self._db.execute(query, (document, document)).fetchone()
        return first, first + passages - 1

    def rows(self, ids: Iterable[int]) -> list[Row]:
        query = "SELECT id, document, terms, vector FROM passages WHERE id IN (SELECT value FROM json_each(?))"
        found = self._db.execute(query, (json.dumps(sorted(ids)),))
        return [Row(number, document, frozenset(terms.split()), vector) for number, document, terms, vector in found]

    def chunk(self, number: int) -> tuple[str, Chunk] | None:
        """With its document's name."""
        query = """SELECT name, text, headings, page, lead FROM passages JOIN documents ON documents.id = document
        WHERE passages.id = ?"""
        row = self._db.execute(query, (number,)).fetchone()
        return (row[0], _chunk(*row[1:])) if row else None


class Change:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.state = _state(db)
        for statement in () if self.state else _TABLES:
            db.execute(statement)
        self._last_old_id = db.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()[0]
        self._removed: list[int] = []
        self._passages, self._triples = (self.state.passages, self.state.triples) if self.state else (0, 0)
        rows = db.execute("SELECT name, origin, sha256, omission FROM documents")
        self.known = {name: Known(*fields) for name, *fields in rows}

    def content(self, name: str) -> tuple[Content, list[bytes]]:
        """A stored document, and the vectors of its chunks."""
        number, graph = self._db.execute("SELECT id, graph FROM documents WHERE name = ?", (name,)).fetchone()
        query = "SELECT text, headings, page, lead, vector FROM passages WHERE document = ? ORDER BY id"
        rows = self._db.execute(query, (number,)).fetchall()
        return Content([_chunk(*row[:4]) for row in rows], graph, self.known[name].omission), [row[4] for row in rows]

    def check_room(self, name: str, content: Content) -> None:
        old = self._db.execute("SELECT passages, triples FROM documents WHERE name = ?", (name,)).fetchone() or (0, 0)
        if self._passages - old[0] + len(content.chunks) > MAX_PASSAGES:
            raise RefusedError(f"{name}: a collection holds at most {MAX_PASSAGES:,} passages; nothing was changed")
        if self._triples - old[1] + count(content.triples) > MAX_TRIPLES:
            raise RefusedError(f"{name}: a collection holds at most {MAX_TRIPLES:,} triples; nothing was changed")

    def put(self, name: str, known: Known, content: Content, vectors: Sequence[bytes]) -> None:
        self.remove(name)
        sizes = len(content.chunks), count(content.triples)
        fields = (name, known.origin, known.sha256, known.omission, *sizes, content.triples)
        number = self._db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", fields).lastrowid
        stem = Path(name).stem
        for chunk, vector in zip(content.chunks, vectors, strict=True):
            terms = " ".join(index_terms(f"{stem}. {chunk.wording}"))
            row = (number, chunk.text, json.dumps(chunk.headings), chunk.page, chunk.lead, terms, vector)
            made = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            self._db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (made, terms))
        self.known[name] = known
        self._passages, self._triples = self._passages + sizes[0], self._triples + sizes[1]

    def move(self, name: str, origin: str) -> None:
        self._db.execute("UPDATE documents SET origin = ? WHERE name = ?", (origin, name))
        self.known[name] = Known(origin, self.known[name].sha256, self.known[name].omission)

    def remove(self, name: str) -> None:
        if not self.known.pop(name, None):
            return
        query = "SELECT id, passages, triples FROM documents WHERE name = ?"
        number, passages, triples = self._db.execute(query, (name,)).fetchone()
        old = self._db.execute("SELECT id, terms FROM passages WHERE document = ?", (number,)).fetchall()
        self._db.executemany("INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)", old)
        self._db.execute("DELETE FROM passages WHERE document = ?", (number,))
        self._db.execute("DELETE FROM documents WHERE id = ?", (number,))
        self._removed += [passage for passage, _ in old if passage <= self._last_old_id]
        self._passages, self._triples = self._passages - passages, self._triples - triples

    def prepare(self, model: str) -> State:
        """Brings the indexes and the version up to date. It may take long, and still changes nothing."""
        listing = json.dumps([FORMAT, model, sorted((name, known.sha256) for name, known in self.known.items())])
        version = hashlib.sha256(listing.encode()).hexdigest()[:16]
        if self.state and self.state.version == version:
            return self.state
        # Merged, the full-text index is quicker, and keeps no word of a removed document.
        self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self._renew_index()
        fields = (version, model, len(self.known), self._passages, self._triples, uuid.uuid4().hex)
        self._db.execute("DELETE FROM state")
        self._db.execute("INSERT INTO state VALUES (?, ?, ?, ?, ?, ?)", fields)
        return State(*fields)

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
