"""A collection of release 0.1.0, whose readers misread some files. The vectors are made up, so no model is loaded."""

import asyncio
import hashlib
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import psycopg
import pytest

from dlos.config import Config
from dlos.features.knowledge.adding import Adding, File
from dlos.features.knowledge.copying import copy_collections
from dlos.features.knowledge.examination import examine_knowledge
from dlos.features.knowledge.library import Library
from dlos.store.database import Database
from upgrade.record_release import DOCUMENTS


@pytest.fixture
def data(tmp_path):
    with tarfile.open(Path(__file__).parent / "releases/0.1.0.tar.xz") as archive:
        archive.extractall(
            tmp_path, [each for each in archive if each.name.startswith("data/knowledge")], filter="data"
        )
    return tmp_path / "data"


async def embed(texts):
    return [np.ones(384, "<f4").tobytes() for _ in texts]


def test_it_is_named_until_its_unchanged_files_are_read_again(data, database_url):
    with closing(Database(data, database_url)) as database:
        url = database.url if database_url else None
    if url:
        list(copy_collections(data, url))
        with psycopg.connect(database_url) as connection:
            connection.execute("UPDATE knowledge_collections SET format = 1")
    config, files = Config(data=data, database=database_url), [File(n, text.encode()) for n, text in DOCUMENTS.items()]

    def add(some):
        with library.change("default", "docs") as change:
            adding = Adding(change, embed, change.state.model)
            asyncio.run(adding.add(some))
            change.prepare(adding.model)
            change.commit()
        return adding.report.updated, adding.report.unchanged, next(iter(library.collections("default")))

    with closing(Library(data, url)) as library:
        (before,) = library.collections("default")
        with library.snapshot("default", "docs") as snapshot:
            stored = {(each.sha256, each.outdated) for each in snapshot.documents("", 9)}
        assert stored == {(hashlib.sha256(file.content).hexdigest(), True) for file in files}
        (trouble,) = examine_knowledge(config)
        assert f"default/docs: an older reader read {len(files)} of" in trouble.cause
        assert add([]) == (0, 0, before)
        updated, unchanged, after = add(files)
        assert (updated, unchanged, before.outdated_documents, after.outdated_documents) == (
            len(files),
            0,
            len(files),
            0,
        )
        assert after.version != before.version
        assert (add(files), list(examine_knowledge(config))) == ((0, len(files), after), [])
