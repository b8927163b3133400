"""The collections, by tenant and name, and what is kept in memory to search them."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from cachetools import LRUCache
from pydantic import TypeAdapter, ValidationError

from dlos.core.errors import BadRequestError, NotFoundError, RefusedError
from dlos.core.schema import Name, suggestion
from dlos.features.knowledge.collection import Change, Shelf, Snapshot, State
from dlos.features.knowledge.collection_file import FileShelf
from dlos.features.knowledge.excerpts import Chosen, Excerpt, choose, within_reach
from dlos.features.knowledge.graph.claims import Graph
from dlos.features.knowledge.rivals import COMPARED, Mentions, without_rivals
from dlos.features.knowledge.search import Hit, Indexes, Search
from dlos.features.knowledge.subjects import Subject
from dlos_sdk.v1.knowledge_pb2 import Collection

T = TypeVar("T")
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

    def chosen(self, search: Search, subject: Subject, said: Sequence[str], hits: Sequence[Hit]) -> Chosen:
        """What a claim is judged by. `said` is the claim, and then what came before it."""
        self.snapshot.foresee(hit.id for hit in hits[:COMPARED])
        load, mentions = cache(self.excerpt), Mentions(said, date.today())
        hits = without_rivals(mentions, hits, load, search.openings)
        self.snapshot.foresee(within_reach(hits))
        chosen = choose(subject, hits, load)
        return {replace(excerpt, filed_under=mentions.in_path(excerpt)): kept for excerpt, kept in chosen.items()}


class Library:
    """Its methods block: call those that read through `read`. Another process may change a collection at any time."""

    def __init__(self, data: Path, database: sa.URL | None = None) -> None:
        """With a `database`, the collections are in that PostgreSQL, and else in the data folder."""
        self._shelf: Shelf = FileShelf(data)
        if database:
            # Imported here because the driver is slow to import.
            from dlos.features.knowledge.postgres.shelf import PostgresShelf

            self._shelf = PostgresShelf(database)
        self._loaded: LRUCache[tuple[str, str], tuple[str, Indexes, Graph | None]] = LRUCache(_OPEN_COLLECTIONS)
        self._loading: dict[tuple[str, str], threading.Lock] = {}
        self._lock = threading.Lock()

    async def read(self, work: Callable[[], T]) -> T:
        return await self._shelf.read(work)

    def collections(self, tenant: str) -> Iterable[Collection]:
        return self._shelf.collections(_checked("tenant", tenant))

    def state(self, tenant: str, name: str) -> State | None:
        return self._shelf.state(*_key(tenant, name))

    def missing(self, tenant: str, name: str, others: tuple[str, ...] = ()) -> str:
        names = [*(collection.name for collection in self.collections(tenant)), *others]
        return f"there is no collection {name!r}; {suggestion(name, names)}"

    @contextmanager
    def snapshot(self, tenant: str, name: str) -> Iterator[Snapshot]:
        with self._shelf.reading(*_key(tenant, name)) as snapshot:
            if snapshot:
                yield snapshot
                return
        # Only now, so that no reader needs two connections.
        raise NotFoundError(self.missing(tenant, name))

    @contextmanager
    def open(self, tenant: str, name: str, model: str) -> Iterator[Opened]:
        """`model` is the version of the one that embeds the queries."""
        key = tenant, name
        with self.snapshot(tenant, name) as snapshot:
            state = snapshot.state
            if state.model != model:
                cause = "was embedded by another model; add any of its files again to renew all of it"
                raise RefusedError(f"the collection {name} {cause}")
            with self._loading.setdefault(key, threading.Lock()):
                with self._lock:
                    loaded = self._loaded.get(key)
                if not loaded or loaded[0] != state.edition:
                    loaded = state.edition, Indexes(snapshot), Graph(snapshot.graphs()) if state.triples else None
                    with self._lock:
                        self._loaded[key] = loaded
            yield Opened(name, snapshot, *loaded[1:])

    @contextmanager
    def change(self, tenant: str, name: str) -> Iterator[Change]:
        with self._shelf.changing(*_key(tenant, name)) as change:
            yield change
        with self._lock:
            self._loaded.pop((tenant, name), None)

    def close(self) -> None:
        self._shelf.close()


def _key(tenant: str, name: str) -> tuple[str, str]:
    return _checked("tenant", tenant), _checked("collection", name)


def _checked(field: str, name: str) -> str:
    """It may become part of a path. A `Name` has no slash, and starts with no dot."""
    try:
        return _NAME.validate_python(name)
    except ValidationError as error:
        raise BadRequestError(field, error.errors()[0]["msg"].removeprefix("Value error, ")) from None
