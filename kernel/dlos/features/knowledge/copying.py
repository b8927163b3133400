"""Copies the collections of a data folder, or of a backup, into PostgreSQL, with the vectors that they have."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from dlos.core.errors import DlosError, RefusedError, SetupError
from dlos.features.knowledge.collection_file import FileShelf
from dlos.features.knowledge.library import Library
from dlos_sdk.v1.knowledge_pb2 import Collection


def copy_collections(data: Path, database: sa.URL) -> Iterator[tuple[str, Collection]]:
    """Yields each tenant and collection once it is done, or with its `fault`. The database must have its tables.

    Each collection is one commit and keeps its version. The files stay, and nothing in the database is replaced,
    so it may run again after an interruption.
    """
    files = FileShelf(data)
    with closing(Library(data, database)) as library:
        for tenant in files.tenants():
            for collection in files.collections(tenant):
                try:
                    yield tenant, collection if collection.fault else _copy(files, library, tenant, collection.name)
                except DlosError as error:
                    yield tenant, Collection(name=collection.name, fault=str(error))


def copy_all_collections(data: Path, database: sa.URL) -> None:
    for tenant, collection in copy_collections(data, database):
        if collection.fault:
            raise SetupError(f"{tenant}/{collection.name}: {collection.fault}. Mend that, and run this again")


def _copy(files: FileShelf, library: Library, tenant: str, name: str) -> Collection:
    with files.copying(tenant, name) as source, library.change(tenant, name) as target:
        if not source or not source.state:
            raise RefusedError(f"the collection {name} was removed meanwhile")
        if target.state and target.state.version != source.state.version:
            raise RefusedError(f"the database has another collection {name}; remove that one first")
        if not target.state:
            for document, known in source.known.items():
                target.put(document, known, *source.content(document))
            target.prepare(source.state.model)
            target.commit()
        return source.state.as_collection(name, source.outdated())
