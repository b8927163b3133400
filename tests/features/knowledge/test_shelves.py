"""What each engine must do for a collection. The vectors are made up, so no model is loaded."""

import asyncio
import random
import subprocess
import sys
import zlib
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import psutil
import psycopg
import pytest

from benchmarks.postgres import Postgres
from dlos.core.errors import (
    BadRequestError,
    ConflictError,
    NotFoundError,
    OverloadedError,
    RefusedError,
    UnavailableError,
)
from dlos.features.knowledge import collection
from dlos.features.knowledge.adding import Adding
from dlos.features.knowledge.chunk import Chunk, Content, index_terms
from dlos.features.knowledge.collection import Known, quantised
from dlos.features.knowledge.copying import copy_collections
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.postgres.extension import pgvector_fault
from dlos.features.knowledge.postgres.shelf import CHANGERS
from dlos.features.knowledge.search import Search
from dlos.store.database import Database
from dlos.store.engines import postgres_url

TRIPLE = b"<urn:x:Lyon> <urn:x:borders> <urn:x:Bron> .\n"


def embedding(text, dimensions=24):
    values = np.random.default_rng(zlib.crc32(text.encode())).normal(size=dimensions).astype("<f4")
    return (values / np.linalg.norm(values)).tobytes()


def put(change, name, texts, dimensions=24, triples=b""):
    vectors = [quantised(embedding(text, dimensions)) for text in texts]
    known = Known("", f"{zlib.crc32(repr(texts).encode()):x}", "")
    change.put(name, known, Content([Chunk(text) for text in texts], triples), vectors)


def add(library, documents, name="docs", tenant="acme", **more):
    with library.change(tenant, name) as change:
        for document, texts in documents.items():
            put(change, document, texts, **more)
        state = change.prepare("model")
        change.commit()
    return state


def texts_of(opened, query, vector=None, context=""):
    hits = Search(opened.snapshot, opened.indexes, context).hits(query, vector or embedding(query))
    return [opened.excerpt(hit.id).chunk.text for hit in hits]


def search(library, query, vector=None, name="docs", tenant="acme", model="model"):
    with library.open(tenant, name, model) as opened:
        return texts_of(opened, query, vector)


def tables_in(url):
    with psycopg.connect(url) as db:
        return db.execute("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'knowledge_passages%'").fetchone()[0]


@pytest.fixture
def open_library(tmp_path):
    """Two libraries on one URL stand for two replicas."""
    with ExitStack() as stack:

        def open_one(url):
            if url:
                Database(tmp_path, url).close()
            return stack.enter_context(closing(Library(tmp_path, url and postgres_url(url))))

        yield open_one


@pytest.fixture
def library(open_library, database_url):
    return open_library(database_url)


def test_a_change_is_seen_whole_or_not_at_all(library, open_library, database_url):
    other = open_library(database_url)
    add(library, {"a": ["The gate is blue."]})
    with other.open("acme", "docs", "model") as before:
        with library.change("acme", "docs") as change:
            put(change, "a", ["The gate is red."])
            put(change, "b", ["The door is green."])
            change.prepare("model")
            assert search(other, "gate") == ["The gate is blue."]
            with pytest.raises(ConflictError, match="docs is being changed"):
                add(other, {"c": ["Later."]})
            add(other, {"c": ["Another tenant's."]}, tenant="zenith")
            change.commit()
        assert texts_of(before, "gate") == ["The gate is blue."]
    assert search(other, "gate") == ["The gate is red.", "The door is green."]


def test_a_changer_that_is_killed_leaves_nothing(open_library, postgres):
    url = postgres.new_database()
    library = open_library(url)
    before = add(library, {"a": ["The gate is blue."]})
    program = """if True:
        import sys, pathlib, dlos.features.knowledge.library as k, dlos.store.engines as e
        library = k.Library(pathlib.Path(), e.postgres_url(sys.argv[1]))
        with library.change("acme", "docs") as old, library.change("acme", "new") as new:
            old.remove("a"), old.prepare("model"), new.prepare("model"), print(flush=True), input()"""
    with subprocess.Popen([sys.executable, "-c", program, url], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline()
        child.kill()
    assert (list(library.collections("acme")), tables_in(url)) == ([before.as_collection("docs", 0)], 1)
    assert add(library, {"b": ["Later."]}).documents == 2


def test_tenants_and_collections_never_cross(library):
    add(library, {"a": [f"Berth {n} is free." for n in range(300)]}, tenant="zenith")
    add(library, {"a": [f"Berth {n} is free." for n in range(300)]}, name="more")
    add(library, {"a": ["The gate is blue."]})
    assert search(library, "Berth 7 is free.") == ["The gate is blue."]
    assert [each.name for each in library.collections("zenith")] == ["docs"]
    with pytest.raises(NotFoundError, match="the nearest valid one is 'docs'"):
        search(library, "berth", name="more", tenant="zenith")
    with library.change("acme", "docs") as change:
        change.drop()
    assert search(library, "Berth 7 is free.", tenant="zenith")[0] == "Berth 7 is free."


@pytest.mark.parametrize("tenant", ["..", ".", "", "../acme", "/tmp", "a/b", "a\\b", "a\0", "a\n"])
def test_no_tenant_leaves_its_folder(tmp_path, tenant):
    library = Library(tmp_path / "data")
    for call in (library.collections, lambda t: library.state(t, "docs"), lambda t: add(library, {}, tenant=t)):
        with pytest.raises(BadRequestError, match="tenant: must be"):
            call(tenant)
    assert not list(tmp_path.iterdir())


def test_any_text_and_name_is_kept(library):
    long_number = "".join(random.Random(0).choices("123456789", k=9000))
    texts = ["A\0B 100% '; \\x00 😀", "机身完全防水。", f"Serial {long_number}"]
    names = ["B", "a\0b", "b" + long_number, "é", "云雀"]
    add(library, dict.fromkeys(names[1:], ()) | {"B": texts}, triples=TRIPLE)
    elsewhere = embedding("nothing alike")
    assert [search(library, query, elsewhere)[0] for query in ("100", "防水", long_number)] == texts
    with library.open("acme", "docs", "model") as opened:
        assert [document.name for document in opened.snapshot.documents("B", 3)] == names[1:4]
        assert opened.graph.settle("Lyon borders Bron.").holds


@pytest.mark.parametrize(
    ("query", "text"), [("दिल्ली", "दिल्ली भारत की राजधानी है।"), ("เมืองหลวง", "กรุงเทพเป็นเมืองหลวงของไทย")]
)
def test_words_with_vowel_signs_or_without_spaces_are_found(library, query, text):
    add(library, {"a.txt": [text, "दाल लाल है।", "ฉันชอบกินข้าว"]})
    with library.open("acme", "docs", "model") as opened:
        hits = Search(opened.snapshot, opened.indexes).hits(query, embedding(query))
        assert [opened.excerpt(hit.id).chunk.text for hit in hits if hit.shares] == [text]
        assert hits[0].shares.keys() == set(index_terms(query))


def test_the_limits_count_what_is_stored(library, monkeypatch):
    add(library, {"a": ["One.", "Two."]})
    monkeypatch.setattr(collection, "MAX_PASSAGES", 3)
    with library.change("acme", "docs") as change:
        change.check_room("a", Content([Chunk("")] * 3))
        with pytest.raises(RefusedError, match="at most 3 passages"):
            change.check_room("b", Content([Chunk("")] * 2))


@pytest.mark.parametrize("dimensions", [7, 4096])
def test_another_model_renews_all_vectors_whatever_their_length(library, database_url, dimensions):
    async def embed(texts):
        return [embedding(text, dimensions) for text in texts]

    add(library, {"empty": []})
    add(library, {"a": [f"Berth {n} is free." for n in range(60)], "b": ["Gone."]})
    with library.change("acme", "docs") as change:
        change.remove("b")
        asyncio.run(Adding(change, embed, "next").add([]))
        change.prepare("next")
        assert search(library, "gone")[0] == "Gone."
        change.commit()
    assert search(library, "?", embedding("Berth 7 is free.", dimensions), model="next")[0] == "Berth 7 is free."
    with library.snapshot("acme", "docs") as snapshot:
        assert snapshot.frequencies(["berth", "7", "go"]) == [60, 1, 0]
    assert not database_url or tables_in(database_url) == 1


def test_both_engines_and_a_copy_give_the_same_version_and_hits(open_library, postgres, tmp_path, monkeypatch):
    # So that common terms are searched together, as in a large collection.
    monkeypatch.setattr("dlos.features.knowledge.search._POSTINGS", 60)
    chance, words = random.Random(0), [f"w{n}" for n in range(300)]

    def text():
        return " ".join(chance.choices(words, [1 / (n + 1) for n in range(300)], k=9))

    first, second = ({f"d{n}": [text() for _ in range(60)] for n in numbers} for numbers in (range(8), range(6, 10)))
    copied_url = postgres.new_database()
    libraries = [open_library(url) for url in (None, postgres.new_database(), copied_url)]
    for library in libraries[:2]:
        add(library, first, triples=TRIPLE)
        state = add(library, second)
    assert list(copy_collections(tmp_path, postgres_url(copied_url))) == [("acme", state.as_collection("docs", 0))]
    assert len({replace(library.state("acme", "docs"), edition="") for library in libraries}) == 1
    queries, found = [text() for _ in range(20)], []
    for library in libraries:
        with library.open("acme", "docs", "model") as opened:
            found.append([texts_of(opened, query, context=query)[:5] for query in queries])
    assert found[0] == found[1] == found[2]

    assert not any(each.fault for _, each in copy_collections(tmp_path, postgres_url(copied_url)))
    add(libraries[2], {"late": ["Only in the database."]})
    assert "another collection docs" in next(copy_collections(tmp_path, postgres_url(copied_url)))[1].fault
    assert search(libraries[2], "database")[0] == "Only in the database."


def test_passages_that_a_snapshot_cannot_see_hide_none_that_it_can(open_library, postgres):
    # The index is used however small the table is, and gives up early.
    url = postgres.new_database() + "?options=-c%20enable_seqscan%3Doff%20-c%20hnsw.max_scan_tuples%3D1"
    library, texts = open_library(url), [f"Berth {n}." for n in range(20)]
    add(library, {"a": texts})
    with library.change("acme", "docs") as change:
        put(change, "b", [f"Locker {n}." for n in range(500)])
        assert sorted(search(library, "?")) == sorted(texts)


def test_changes_past_the_limit_are_refused_and_reading_goes_on(open_library, postgres):
    library = open_library(postgres.new_database())
    add(library, {"a": ["The gate is blue."]})
    with ExitStack() as stack:
        for number in range(CHANGERS):
            stack.enter_context(library.change("acme", f"c{number}"))
        with pytest.raises(OverloadedError, match="is changing 4 collections"):
            add(library, {"b": ["Later."]})
        assert search(library, "gate") == ["The gate is blue."]
    assert add(library, {"b": ["Later."]}).documents == 2


def test_a_role_that_may_not_create_pgvector_is_told_what_to_do(open_library, postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE ROLE clerk LOGIN; GRANT CREATE ON SCHEMA public TO clerk; CREATE SCHEMA aside")
        clerk = url.replace("//dlos@", "//clerk@")
        library = open_library(clerk)
        assert pgvector_fault(postgres_url(url)) == ""
        with pytest.raises(UnavailableError, match="as a superuser, run `CREATE EXTENSION vector`"):
            add(library, {"a": ["The gate is blue."]})
        admin.execute("CREATE EXTENSION vector SCHEMA aside")
        assert "add aside to its search_path" in pgvector_fault(postgres_url(clerk))
        admin.execute("ALTER EXTENSION vector SET SCHEMA public")
    add(library, {"a": ["The gate is blue."]})
    assert search(library, "gate") == ["The gate is blue."]


def test_a_server_without_pgvector_says_so(open_library, postgres):
    url = postgres.new_database() + "?options=-cextension_control_path%3D/nowhere"
    with pytest.raises(UnavailableError, match=r"the PostgreSQL server lacks it .*; install pgvector"):
        search(open_library(url), "gate")


def test_a_collection_that_a_backup_holds_is_renewed_but_not_removed(open_library, postgres):
    url = postgres.new_database()
    library = open_library(url)
    add(library, {"a": ["The gate is blue."]})
    with library.open("acme", "docs", "model") as held:
        with pytest.raises(ConflictError, match="perhaps by a backup"), library.change("acme", "docs") as change:
            change.drop()
        with library.change("acme", "docs") as change:
            change.renew()
            put(change, "a", ["The gate is red."])
            change.prepare("model")
            change.commit()
        assert (texts_of(held, "gate"), search(library, "gate")) == (["The gate is blue."], ["The gate is red."])
    with library.change("acme", "docs") as change:
        change.drop()
    assert (tables_in(url), list(library.collections("acme"))) == (0, [])


def test_a_database_that_is_frozen_or_away_fails_clearly_and_comes_back(open_library, postgres):
    with Postgres(None, "fsync=off") as own:
        library = open_library(own.url())
        before = add(library, {"a": ["The gate is blue."]})
        frozen = pytest.raises(UnavailableError, match=r"the database failed: it gave no answer within 0\.2 s")
        with frozen, library.open("acme", "docs", "model") as opened, ExitStack() as stack:
            connection = opened.snapshot._connection
            connection.patience, backend = 0.2, psutil.Process(connection.info.backend_pid)
            backend.suspend()
            stack.callback(backend.resume)
            texts_of(opened, "gate")
        with pytest.raises(UnavailableError, match="the database failed"), library.change("acme", "docs") as change:
            change.remove("a")
            own.stop()
            change.prepare("model")
        with pytest.raises(UnavailableError, match=r"the database failed: connection failed: Connection refused$"):
            search(library, "gate")
        own.start()
        assert (library.state("acme", "docs"), search(library, "gate")) == (before, ["The gate is blue."])
