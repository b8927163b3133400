"""A collection, wherever it is kept: what can be read from it, and what a change does to its sizes and its version."""

import hashlib
import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from dlos.core.errors import ConflictError, RefusedError
from dlos.features.knowledge.chunk import Chunk, Content, index_terms
from dlos.features.knowledge.graph.triples import count
from dlos_sdk.v1.knowledge_pb2 import Collection, StoredDocument

T = TypeVar("T")
# Raise it, with a migration, when either engine's tables change.
FORMAT = 2
# Raise it when a file gives other passages or terms than it did. Format 1 has no such number, and counts as 0.
READER = 1
MAX_PASSAGES = MAX_TRIPLES = 1_000_000
WAIT_SECONDS = 2
"""How long a change waits for the one before it."""


@dataclass(frozen=True, slots=True)
class State:
    version: str
    model: str
    documents: int
    passages: int
    triples: int
    edition: str = ""
    """New with each change. Two editions of one version may number their passages differently."""

    def as_collection(self, name: str, outdated: int) -> Collection:
        return Collection(
            name=name,
            version=self.version,
            documents=self.documents,
            passages=self.passages,
            triples=self.triples,
            outdated_documents=outdated,
        )


@dataclass(frozen=True, slots=True)
class Known:
    """A stored document."""

    origin: str
    """The path that it was read from, if it was."""
    sha256: str
    omission: str
    reader: int = READER

    @property
    def is_outdated(self) -> bool:
        return self.reader < READER

    @property
    def fingerprint(self) -> str:
        return f"{self.sha256}/{self.reader}" if self.reader else self.sha256


class Size(NamedTuple):
    passages: int = 0
    triples: int = 0


@dataclass(frozen=True, slots=True)
class Row:
    id: int
    document: int
    terms: frozenset[str]
    vector: bytes = b""


class Wanted(NamedTuple):
    """The first passages with all of some terms."""

    terms: Sequence[str]
    within: tuple[int, int]
    limit: int | None = None


class Indexed(NamedTuple):
    """A passage on its way in."""

    chunk: Chunk
    terms: str
    """With spaces between them."""
    vector: bytes


def quantised(vector: bytes) -> bytes:
    """Only its direction counts, so it may fill the range of a byte."""
    values = np.frombuffer(vector, "<f4")
    return bytes(np.round(values * (127 / np.abs(values).max())).astype(np.int8).tobytes())


def stored_document(name: str, known: Known, size: Size) -> StoredDocument:
    return StoredDocument(
        name=name,
        sha256=known.sha256,
        passages=size.passages,
        triples=size.triples,
        origin=known.origin,
        outdated=known.is_outdated,
    )


def reader_column(stored_format: int) -> str:
    """What stands for a document's reader in a query."""
    return "reader" if stored_format > 1 else "0"


def being_changed(name: str) -> ConflictError:
    return ConflictError(f"the collection {name} is being changed; try again when that has ended")


def check_format(name: str, stored: int) -> None:
    if stored > FORMAT:
        raise RefusedError(f"the collection {name} was written by a newer DLOS; upgrade this one")


class Snapshot(ABC):
    """The collection as it was at one moment. Questions come in lists, since each call may cross a network."""

    state: State

    @abstractmethod
    def documents(self, after: str, limit: int) -> list[StoredDocument]:
        """In the order of their names' code points."""

    @abstractmethod
    def outdated(self) -> int:
        """How many documents an older reader read."""

    @abstractmethod
    def graphs(self) -> Iterable[tuple[str, bytes]]: ...

    @abstractmethod
    def vector_index(self) -> Callable[[Self, bytes, int], list[int]]:
        """Finds so many passages near a vector. It may be slow to get, and serves every snapshot of this edition."""

    @abstractmethod
    def frequencies(self, terms: Sequence[str]) -> list[int]:
        """How many passages have each."""

    @abstractmethod
    def having(self, wanted: Sequence[Wanted]) -> list[list[int]]: ...

    @abstractmethod
    def extents(self, documents: Sequence[int]) -> list[tuple[int, int]]:
        """The ids of each one's first and last passage. Those between are its too, and no id is used twice."""

    @abstractmethod
    def rows(self, ids: Iterable[int]) -> list[Row]: ...

    @abstractmethod
    def chunk(self, number: int) -> tuple[str, Chunk] | None:
        """With its document's name."""

    @abstractmethod
    def foresee(self, ids: Iterable[int]) -> None:
        """Says which chunks are likely to be asked for next."""


class Change(ABC):
    """Nothing changes unless `commit` or `drop` is called. Readers go on meanwhile, and other changes are refused."""

    def __init__(self, state: State | None, documents: Iterable[tuple[str, Known, Size]]) -> None:
        self.state = state
        self.known: dict[str, Known] = {}
        self._sizes: dict[str, Size] = {}
        self._was_put = False
        for name, known, size in documents:
            self.known[name], self._sizes[name] = known, size
        self._passages, self._triples = (state.passages, state.triples) if state else (0, 0)

    def outdated(self) -> int:
        return sum(known.is_outdated for known in self.known.values())

    def check_room(self, name: str, content: Content) -> None:
        old = self._sizes.get(name, Size())
        if self._passages - old.passages + len(content.chunks) > MAX_PASSAGES:
            raise RefusedError(f"{name}: a collection holds at most {MAX_PASSAGES:,} passages; nothing was changed")
        if self._triples - old.triples + count(content.triples) > MAX_TRIPLES:
            raise RefusedError(f"{name}: a collection holds at most {MAX_TRIPLES:,} triples; nothing was changed")

    def put(self, name: str, known: Known, content: Content, vectors: Sequence[bytes]) -> None:
        self.remove(name)
        size, stem = Size(len(content.chunks), count(content.triples)), Path(name).stem
        passages = (
            Indexed(chunk, " ".join(index_terms(f"{stem}. {chunk.wording}")), vector)
            for chunk, vector in zip(content.chunks, vectors, strict=True)
        )
        self._insert(name, known, size, content.triples, passages)
        self._was_put = True
        self.known[name], self._sizes[name] = known, size
        self._passages, self._triples = self._passages + size.passages, self._triples + size.triples

    def move(self, name: str, origin: str) -> None:
        self._set_origin(name, origin)
        self.known[name] = replace(self.known[name], origin=origin)

    def remove(self, name: str) -> None:
        if name in self.known:
            self._delete(name)
            del self.known[name]
            size = self._sizes.pop(name)
            self._passages, self._triples = self._passages - size.passages, self._triples - size.triples

    def prepare(self, model: str) -> State:
        """Brings the indexes and the version up to date. It may take long, and still changes nothing."""
        listing = json.dumps([1, model, sorted((name, known.fingerprint) for name, known in self.known.items())])
        version = hashlib.sha256(listing.encode()).hexdigest()[:16]
        if self.state and self.state.version == version and not self._was_put:
            return self.state
        state = State(version, model, len(self.known), self._passages, self._triples, uuid.uuid4().hex)
        self._finish(state)
        return state

    @abstractmethod
    def renew(self) -> None:
        """Says that every document will be put again, with the vectors of another model. Nothing was put so far."""

    @abstractmethod
    def content(self, name: str) -> tuple[Content, list[bytes]]:
        """A stored document, and the vectors of its chunks."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def drop(self) -> None:
        """Removes the whole collection, at once."""

    @abstractmethod
    def _insert(self, name: str, known: Known, size: Size, graph: bytes, passages: Iterator[Indexed]) -> None: ...

    @abstractmethod
    def _set_origin(self, name: str, origin: str) -> None: ...

    @abstractmethod
    def _delete(self, name: str) -> None: ...

    @abstractmethod
    def _finish(self, state: State) -> None: ...


class Shelf(Protocol):
    """Where every tenant's collections are kept. Tenants and names are valid as `Name`."""

    def collections(self, tenant: str) -> Iterable[Collection]: ...

    def state(self, tenant: str, name: str) -> State | None: ...

    def reading(self, tenant: str, name: str) -> AbstractContextManager[Snapshot | None]:
        """None if there is no such collection."""

    def changing(self, tenant: str, name: str) -> AbstractContextManager[Change]: ...

    async def read(self, work: Callable[[], T]) -> T:
        """Runs work that reads collections off the event loop."""

    def close(self) -> None: ...
