"""The collections on disk, by tenant and name, and what is kept in memory to search them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache
from pydantic import TypeAdapter, ValidationError

from dlos.core.errors import BadRequestError, DlosError, NotFoundError, RefusedError, UnavailableError
from dlos.core.schema import Name, suggestion
from dlos.knowledge.collection_file import Change, Snapshot, State, changing, reading
from dlos.knowledge.excerpts import Excerpt
from dlos.knowledge.graph.claims import Graph
from dlos.knowledge.search import Indexes
from dlos_sdk.v1.knowledge_pb2 import Collection

FOLDER = "knowledge"
_OPEN_COLLECTIONS = 32
_NAME: TypeAdapter[str] = TypeAdapter(Name)


@dataclass(frozen=True)
class Opened:
    name: str
    snapshot: Snapshot
    indexes: Indexes
    graph: Graph | None

    def excerpt(self, number: int) -> Excerpt | None:
        found = self.snapshot.chunk(number)
        return Excerpt(self.name, found[0], number, found[1]) if found else None


class Library:
    """Every method blocks. Another process may change a collection at any time."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._loaded: LRUCache[Path, tuple[str, Indexes, Graph | None]] = LRUCache(_OPEN_COLLECTIONS)
        self._loading: dict[Path, threading.Lock] = {}
        self._lock = threading.Lock()

    def collections(self, tenant: str) -> Iterator[Collection]:
        for path in sorted((self._data / FOLDER / tenant).glob("*.db")):
            try:
                with reading(path) as snapshot:
                    if snapshot:
                        yield snapshot.state.as_collection(path.stem)
            except DlosError as error:
                yield Collection(name=path.stem, fault=str(error))

    def state(self, tenant: str, name: str) -> State | None:
        with reading(self._path(tenant, name)) as snapshot:
            return snapshot.state if snapshot else None

    def missing(self, tenant: str, name: str, others: tuple[str, ...] = ()) -> str:
        names = [*(collection.name for collection in self.collections(tenant)), *others]
        return f"there is no collection {name!r}; {suggestion(name, names)}"

    @contextmanager
    def snapshot(self, tenant: str, name: str) -> Iterator[Snapshot]:
        with reading(self._path(tenant, name)) as snapshot:
            if snapshot is None:
                raise NotFoundError(self.missing(tenant, name))
            yield snapshot

    @contextmanager
    def open(self, tenant: str, name: str, model: str) -> Iterator[Opened]:
        """`model` is the version of the one that embeds the queries."""
        path = self._path(tenant, name)
        with self.snapshot(tenant, name) as snapshot:
            state = snapshot.state
            if state.model != model:
                cause = "was embedded by another model; add any of its files again to renew all of it"
                raise RefusedError(f"the collection {name} {cause}")
            with self._loading.setdefault(path, threading.Lock()):
                with self._lock:
                    loaded = self._loaded.get(path)
                if not loaded or loaded[0] != state.edition:
                    loaded = state.edition, Indexes(snapshot), Graph(snapshot.graphs()) if state.triples else None
                    with self._lock:
                        self._loaded[path] = loaded
            yield Opened(name, snapshot, *loaded[1:])

    @contextmanager
    def change(self, tenant: str, name: str) -> Iterator[Change]:
        path = self._path(tenant, name)
        try:
            for folder in (self._data, self._data / FOLDER, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UnavailableError(f"{error.filename}: cannot hold collections: {error.strerror}") from None
        with changing(path) as change:
            yield change
        with self._lock:
            self._loaded.pop(path, None)

    def _path(self, tenant: str, name: str) -> Path:
        try:
            return self._data / FOLDER / tenant / f"{_NAME.validate_python(name)}.db"
        except ValidationError as error:
            raise BadRequestError("collection", error.errors()[0]["msg"].removeprefix("Value error, ")) from None
