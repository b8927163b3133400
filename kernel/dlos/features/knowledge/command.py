"""`dlos knowledge`: add to, list, search and remove collections."""

import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from dlos.calls.caller import DEFAULT_TENANT, Caller
from dlos.calls.json_codec import to_json
from dlos.calls.limits import MAX_MESSAGE_BYTES
from dlos.cli.connection import Connection, connect, local
from dlos.cli.terminal import print_table, printable, progress_bar
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.knowledge.chunk import spelled
from dlos.features.knowledge.collection import Known
from dlos.features.knowledge.collections import DOCUMENTS_PER_PAGE, Collections
from dlos.features.knowledge.folders import find_files
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.inference.models import Models, patiently
from dlos.inference.scheduler import Scheduler
from dlos.store.database import Database
from dlos_sdk.v1 import knowledge_pb2 as pb


async def run(options: Namespace, config: Config) -> int:
    if options.action == "add":
        report = await (_upload if options.server else _add)(options, config)
        for fault in report.faults:
            print(printable(f"dlos: {fault.name}: {fault.cause}"), file=sys.stderr)
        print(to_json(report) if options.json else _added(report))
        return int(bool(report.faults))
    async with _connection(options, config) as connection:
        await {"list": _list, "search": _search, "remove": _remove}[options.action](options, connection)
    return 0


def _caller(options: Namespace) -> Caller:
    return Caller(options.tenant or DEFAULT_TENANT)


def _library(config: Config) -> Library:
    if not config.database:
        return Library(config.data)
    # Opening the database makes its tables, if no server has yet.
    with closing(Database(config.data, config.database)) as database:
        return Library(config.data, database.url)


@asynccontextmanager
async def _collections(config: Config) -> AsyncIterator[Collections]:
    """They need no checker and no decision log."""
    library = _library(config)
    models = Models(config.models, offline=config.offline, in_bulk=True)
    scheduler = Scheduler(models, config.models)
    try:
        yield Collections(library, models, scheduler, config.knowledge)
    finally:
        library.close()
        scheduler.close()
        await models.close()


@asynccontextmanager
async def _connection(options: Namespace, config: Config) -> AsyncIterator[Connection]:
    if options.server:
        async with connect(options, config, None) as connection:
            yield connection
    else:
        async with _collections(config) as collections:
            yield local(options, {Collections: collections}, _caller(options))


async def _add(options: Namespace, config: Config) -> pb.AddDocumentsResponse:
    async with _collections(config) as collections:
        with progress_bar() as bar:
            task = bar.add_task("Adding", total=None)

            def progress(done: float, files: int) -> None:
                bar.update(task, advance=done, total=files)

            return await patiently(
                lambda: collections.add_paths(_caller(options), options.name, options.paths, progress)
            )


async def _upload(options: Namespace, config: Config) -> pb.AddDocumentsResponse:
    order, size = pb.AddDocumentsRequest(collection=options.name), 0
    report = pb.AddDocumentsResponse(collection=pb.Collection(name=options.name))
    faults: list[pb.DocumentFault] = []
    async with _connection(options, config) as connection:
        for file in find_files(options.paths, await _known(options.name, connection), faults):
            try:
                size += order.documents.add(name=file.name, content=file.read(), origin=file.origin).ByteSize() + 8
            except UnreadableError as error:
                faults.append(pb.DocumentFault(name=file.name, cause=str(error)))
            if size > MAX_MESSAGE_BYTES - 1024:
                remedy = "add fewer files, or use its --data or --config instead"
                raise SetupError(f"a server takes 32 MiB at a time; {remedy}")
        if order.documents:
            with progress_bar() as bar:
                bar.add_task("Adding", total=None)
                report = await connection.call(order)
    report.faults.extend(faults)
    return report


async def _known(name: str, connection: Connection) -> dict[str, Known]:
    """So that a file gets the name that it would get in the data folder."""
    names = {collection.name for collection in (await _listed("", connection)).collections}
    documents = (await _listed(name, connection)).documents if name in names else ()
    return {document.name: Known(document.origin, document.sha256, "") for document in documents}


async def _listed(name: str, connection: Connection) -> pb.ListCollectionsResponse:
    listed: pb.ListCollectionsResponse = await connection.call(pb.ListCollectionsRequest(collection=name))
    page = listed
    while len(page.documents) == DOCUMENTS_PER_PAGE:
        page = await connection.call(pb.ListCollectionsRequest(collection=name, after=page.documents[-1].name))
        listed.documents.extend(page.documents)
    return listed


def _added(report: pb.AddDocumentsResponse) -> str:
    counts = f"{report.added} added, {report.updated} updated, {report.unchanged} unchanged"
    lines = [printable(f"Removed {name}, whose file is gone.") for name in report.removed]
    return "\n".join([*lines, f"{counts}, {len(report.faults)} with a fault.", *_described(report.collection)])


def _described(collection: pb.Collection) -> list[str]:
    sizes = f"documents {collection.documents:,}, passages {collection.passages:,}, triples {collection.triples:,}"
    lines = [f"{collection.name} is at version {collection.version}: {sizes}."] if collection.version else []
    return lines + _outdated(collection)


def _outdated(collection: pb.Collection) -> list[str]:
    share = f"{collection.outdated_documents:,} of the {collection.documents:,} documents in {collection.name}"
    warning = f"An older reader read {share}, and may have misread tables and figures. Add their files again."
    return [warning] if collection.outdated_documents else []


async def _list(options: Namespace, connection: Connection) -> None:
    listed = await _listed(options.name, connection)
    if options.json:
        for item in listed.documents if options.name else listed.collections:
            print(to_json(item))
    elif options.name:
        sizes = ((d.name + " (older reader)" * d.outdated, d.passages, d.triples) for d in listed.documents)
        print_table(("document", "passages", "triples"), sizes)
        print(*_described(listed.collections[0]), sep="\n")
    elif listed.collections:
        rows = ((c.name, c.version, c.documents, c.passages, c.triples) for c in listed.collections)
        print_table(("collection", "version", "documents", "passages", "triples"), rows)
        print(*(f"\n{c.fault}\n" for c in listed.collections if c.fault), end="")
        print(*(f"\n{line}\n" for c in listed.collections for line in _outdated(c)), sep="", end="")
    else:
        print("There is no collection. Make one with `dlos knowledge add NAME PATH`.")


async def _search(options: Namespace, connection: Connection) -> None:
    order = pb.SearchCollectionRequest(collection=options.name, query=" ".join(options.words), limit=options.limit)
    hits = (await connection.call(order)).hits
    for hit in hits:
        text = hit.passage.text.replace("\n", "\n      ")
        print(
            to_json(hit) if options.json else printable(f"{hit.score:.2f}  {spelled(hit.passage.place)}\n      {text}")
        )
    if not hits and not options.json:
        print(f"{options.name} has no passage.")


async def _remove(options: Namespace, connection: Connection) -> None:
    if options.all == bool(options.documents):
        raise SetupError("name the documents to remove, or give --all for the whole collection")
    order = pb.RemoveDocumentsRequest(collection=options.name, documents=options.documents, all=options.all)
    report = await connection.call(order)
    print(*[to_json(report)] if options.json else [f"{report.removed} removed.", *_described(report.collection)])
