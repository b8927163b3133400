"""Add to, list, search and remove collections."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from dlos.calls.caller import Caller
from dlos.calls.limits import MAX_ITEMS, at_most
from dlos.config import KnowledgeSettings
from dlos.core.errors import BadRequestError, NotFoundError
from dlos.core.schema import suggestion
from dlos.features.knowledge.adding import Adding, Embed, File, to_its_end
from dlos.features.knowledge.collection import Change
from dlos.features.knowledge.excerpts import Excerpt, sentences_of
from dlos.features.knowledge.folders import find_files, vanished
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.search import Search
from dlos.features.knowledge.subjects import Subject
from dlos.inference.catalog import EMBEDDING, FAST
from dlos.inference.models import Models
from dlos.inference.scheduler import Grant, Scheduler
from dlos_sdk.v1 import knowledge_pb2 as pb
from dlos_sdk.v1.access_pb2 import SCOPE_ADMIN
from dlos_sdk.v1.place_pb2 import KnowledgePassage

DOCUMENTS_PER_PAGE = 1000
_USUAL_HITS, _MOST_HITS = 10, 100
_MAX_QUERY, _MAX_DOCUMENT_NAME, _MAX_ORIGIN = 2000, 512, 4096


class Progress(Protocol):
    def __call__(self, done: float, files: int) -> None:
        """`done` is the share of a file since the last call."""


@dataclass(frozen=True)
class Collections:
    library: Library
    models: Models
    scheduler: Scheduler
    settings: KnowledgeSettings

    async def add(self, caller: Caller, order: pb.AddDocumentsRequest) -> pb.AddDocumentsResponse:
        at_most("documents", len(order.documents), MAX_ITEMS, "items")
        if not order.documents:
            raise BadRequestError("documents", "is required")
        files: dict[str, File] = {}
        for index, document in enumerate(order.documents):
            field = f"documents[{index}].name"
            at_most(field, len(document.name), _MAX_DOCUMENT_NAME, "characters")
            if not document.name or document.name in files:
                raise BadRequestError(field, "is given twice" if document.name else "is required")
            at_most(f"documents[{index}].origin", len(document.origin), _MAX_ORIGIN, "characters")
            files[document.name] = File(document.name, document.content, document.origin)

        def given(adding: Adding) -> list[File]:
            adding.keeps_existing = order.keep_existing
            return list(files.values())

        return await self._add(caller, order.collection, given, lambda done, files: None)

    async def add_paths(
        self, caller: Caller, name: str, paths: Sequence[Path], progress: Progress
    ) -> pb.AddDocumentsResponse:
        def files(adding: Adding) -> list[File]:
            faults: list[pb.DocumentFault] = []
            found = find_files(paths, adding.change.known, faults)
            adding.report.faults.extend(faults)
            staying = {file.name for file in found}
            for gone in vanished(paths, adding.change.known):
                if gone not in staying:
                    adding.change.remove(gone)
                    adding.report.removed.append(gone)
            return found

        return await self._add(caller, name, files, progress)

    async def list(self, caller: Caller, order: pb.ListCollectionsRequest) -> pb.ListCollectionsResponse:
        def read() -> pb.ListCollectionsResponse:
            if not order.collection:
                return pb.ListCollectionsResponse(collections=list(self.library.collections(caller.tenant)))
            with self.library.snapshot(caller.tenant, order.collection) as snapshot:
                collection = snapshot.state.as_collection(order.collection, snapshot.outdated())
                documents = snapshot.documents(order.after, DOCUMENTS_PER_PAGE)
            for document in documents if caller.key and SCOPE_ADMIN not in caller.key.scopes else ():
                document.ClearField("origin")
            return pb.ListCollectionsResponse(collections=[collection], documents=documents)

        return await self.library.read(read)

    async def search(self, caller: Caller, order: pb.SearchCollectionRequest) -> pb.SearchCollectionResponse:
        at_most("query", len(order.query), _MAX_QUERY, "characters")
        at_most("limit", order.limit, _MOST_HITS, "passages")
        if not order.query.strip():
            raise BadRequestError("query", "is required")
        await self.library.read(partial(self._require, caller, order.collection))
        (vector,), model = await self._embed(caller)([order.query]), await self.models.version(EMBEDDING)
        limit = order.limit or _USUAL_HITS

        def find() -> pb.SearchCollectionResponse:
            with self.library.open(caller.tenant, order.collection, model) as opened:
                search = Search(opened.snapshot, opened.indexes)
                hits, for_claim = search.hits(order.query, vector, limit)[:limit], search.hits(order.query, vector)
                opened.snapshot.foresee(hit.id for hit in hits)
                chosen = opened.chosen(search, Subject.of(order.query, ()), [order.query], for_claim)
                excerpts = ((opened.excerpt(hit.id), hit.fit) for hit in hits)
                found = [pb.SearchHit(passage=excerpt.as_passage(), score=fit) for excerpt, fit in excerpts if excerpt]
                version, retrieved = opened.snapshot.state.version, [_part(*each) for each in chosen.items()]
                return pb.SearchCollectionResponse(version=version, hits=found, retrieved=retrieved)

        return await self.library.read(find)

    async def remove(self, caller: Caller, order: pb.RemoveDocumentsRequest) -> pb.RemoveDocumentsResponse:
        at_most("documents", len(order.documents), MAX_ITEMS, "items")
        if order.all == bool(order.documents):
            raise BadRequestError("documents", "name some, or set all to remove the whole collection, but not both")

        def work() -> pb.RemoveDocumentsResponse:
            with self.library.change(caller.tenant, order.collection) as change:
                before = len(change.known)
                if order.all or not change.state:
                    change.drop()
                    return pb.RemoveDocumentsResponse(collection=pb.Collection(name=order.collection), removed=before)
                for name in [name for wanted in order.documents for name in _named(change, wanted)]:
                    change.remove(name)
                state = change.prepare(change.state.model)
                change.commit()
            collection = state.as_collection(order.collection, change.outdated())
            return pb.RemoveDocumentsResponse(collection=collection, removed=before - state.documents)

        await self.library.read(partial(self._require, caller, order.collection))
        return await asyncio.to_thread(work)

    async def _add(
        self, caller: Caller, name: str, find: Callable[[Adding], Sequence[File]], progress: Progress
    ) -> pb.AddDocumentsResponse:
        if name in self.settings.sources:
            raise BadRequestError("collection", f"{name} is the name of an outside source; choose another")
        model = (await self.models.get(EMBEDDING)).version
        stack = ExitStack()
        async with _left_in_a_thread(stack):
            change = await to_its_end(stack.enter_context, self.library.change(caller.tenant, name))
            adding = Adding(change, self._embed(caller), model)
            files = await to_its_end(find, adding)
            adding.advance = lambda done: progress(done, len(files))
            await adding.add(files)
            adding.report.collection.name = name
            if change.state or change.known:
                state = await to_its_end(change.prepare, model)
                adding.report.collection.CopyFrom(state.as_collection(name, change.outdated()))
                await to_its_end(change.commit)
        return adding.report

    def _require(self, caller: Caller, name: str) -> None:
        if not self.library.state(caller.tenant, name):
            raise NotFoundError(self.library.missing(caller.tenant, name))

    def _embed(self, caller: Caller) -> Embed:
        return partial(self.scheduler.embed, Grant(caller.tenant, FAST, math.inf), keep=False)


@asynccontextmanager
async def _left_in_a_thread(stack: ExitStack) -> AsyncIterator[None]:
    """Taking a change back may wait for the database."""
    try:
        yield
    except BaseException as error:
        await to_its_end(stack.__exit__, type(error), error, error.__traceback__)
        raise
    await to_its_end(stack.close)


def _part(excerpt: Excerpt, positions: Sequence[int]) -> KnowledgePassage:
    sentences = sentences_of(excerpt)
    return KnowledgePassage(place=excerpt.as_passage().place, text="\n".join(sentences[n].text for n in positions))


def _named(change: Change, wanted: str) -> list[str]:
    folder = wanted.rstrip("/") + "/"
    if names := [wanted] if wanted in change.known else [name for name in change.known if name.startswith(folder)]:
        return names
    raise NotFoundError(f"there is no document {wanted!r}, so nothing was removed; {suggestion(wanted, change.known)}")
