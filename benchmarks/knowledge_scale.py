"""The time and memory that adding takes as a collection grows, and the time that retrieval takes for one claim.

python -m benchmarks.knowledge_scale FILE... [--sizes 10000 100000] [--keep DIR] [--postgres]

The documents are random walks over the word pairs in the evidence of the labelled cases in FILE.
With --postgres, each collection is also copied into a PostgreSQL of its own, searched there, and the hits compared.
"""

import argparse
import asyncio
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import psutil
import psycopg

from benchmarks.postgres import Postgres
from dlos.calls.caller import DEFAULT_TENANT
from dlos.config import KnowledgeSettings, ModelSettings
from dlos.features.knowledge.copying import copy_collections
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.reading.prose import Cutter
from dlos.features.knowledge.retrieval import Knowledge
from dlos.features.knowledge.search import Search
from dlos.inference.catalog import EMBEDDING
from dlos.inference.models import Models
from dlos.inference.scheduler import Grant, Scheduler
from dlos.store.database import Database
from dlos.store.engines import postgres_url
from dlos.text.json_leaves import is_json
from dlos_sdk.v1.host_pb2 import Query, RetrieveRequest
from training.labelled import read_lines

_PARAGRAPHS, _CLAIMS, _COMPARED = 40, 300, 10
# With the default 64 MB, the vector index of more than about 50,000 passages is built on disk, and far more slowly.
_POSTGRES_SETTINGS = ("shared_buffers=512MB", "maintenance_work_mem=512MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="keep the collections here, and add only what is new")
    parser.add_argument("--postgres", action="store_true", help="measure PostgreSQL with pgvector too")
    options = parser.parse_args()
    following: dict[str, list[str]] = defaultdict(list)
    texts = {e["text"] for path in options.files for case in read_lines(path) for e in case["request"]["evidence"]}
    for text in sorted(text for text in texts if not is_json(text)):
        for word, after in pairwise(text.split()):
            following[word].append(after)
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            folder = (options.keep or Path(scratch)) / str(size)
            sentences = _write_documents(folder / "documents", following, size)
            passages, seconds, megabytes = _add(folder)
            on_disk = sum(path.stat().st_size for path in folder.rglob("*.db")) / 1e6
            print(f"{passages:,} passages: added in {seconds:.0f} s ({passages / seconds:.0f} a second), ", end="")
            print(f"in {megabytes:.0f} MB of memory; {on_disk:.0f} MB on disk; unchanged, {_add(folder)[1]:.1f} s")
            hits = _time_retrieval(folder, None, sentences)
            if options.postgres:
                _on_postgres(folder, sentences, hits)


def _on_postgres(folder: Path, sentences: list[str], expected: list[list[str]]) -> None:
    with Postgres(None, *_POSTGRES_SETTINGS) as postgres:
        Database(folder, postgres.url()).close()
        began = time.perf_counter()
        ((_, collection),) = copy_collections(folder, postgres_url(postgres.url()))
        if collection.fault:
            raise RuntimeError(collection.fault)
        seconds = time.perf_counter() - began
        with psycopg.connect(postgres.url()) as connection:
            ((size,),) = connection.execute("SELECT pg_database_size(current_database())")
        print(f"  PostgreSQL: stored and indexed, without embedding, in {seconds:.0f} s; {size / 1e6:.0f} MB on disk")
        pairs = list(zip(expected, _time_retrieval(folder, postgres.url(), sentences), strict=True))
    best = statistics.mean(ours[0] == theirs[0] for ours, theirs in pairs)
    shared = statistics.mean(len({*ours} & {*theirs}) / len(ours) for ours, theirs in pairs)
    print(f"  the same best passage as SQLite for {best:.1%} of claims, and {shared:.1%} of the best {_COMPARED}")


def _write_documents(folder: Path, following: dict[str, list[str]], size: int) -> list[str]:
    """Returns a sample of their sentences."""
    folder.mkdir(parents=True, exist_ok=True)
    chance, starts = random.Random(size), [word for word in following if word.istitle() and word.isalpha()]

    def sentence() -> str:
        words = [chance.choice(starts)]
        for _ in range(chance.randint(10, 24)):
            words.append(chance.choice(following.get(words[-1]) or starts))
        return " ".join(word.strip('.!?"') for word in words) + "."

    sample: list[str] = []
    passages = 0
    while passages < size:
        paragraphs = [[sentence() for _ in range(4)] for _ in range(_PARAGRAPHS)]
        text = "\n\n".join(map(" ".join, paragraphs))
        (folder / f"{passages}.md").write_text(text, "utf-8")
        passages += sum(1 for _ in Cutter().markdown(text))
        sample += [paragraph[1] for paragraph in paragraphs[:4]]
    return chance.sample(sample, min(len(sample), _CLAIMS))


def _add(folder: Path) -> tuple[int, float, float]:
    command = [
        sys.executable,
        "-m",
        "dlos",
        "knowledge",
        "add",
        "all",
        folder / "documents",
        "--data",
        folder,
        "--json",
    ]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [child, *child.children()]))
            time.sleep(0.2)
        return json.load(child.stdout)["collection"]["passages"], time.perf_counter() - began, peak / 1e6


def _time_retrieval(folder: Path, url: str | None, sentences: list[str]) -> list[list[str]]:
    """Returns each claim's best passages."""
    # In a new process, so that the last run's memory does not count.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run_retrieval, folder, url, sentences).result()


def _run_retrieval(folder: Path, url: str | None, sentences: list[str]) -> list[list[str]]:
    with closing(Library(folder, postgres_url(url) if url else None)) as library:
        return asyncio.run(_retrieve(library, sentences))


async def _retrieve(library: Library, sentences: list[str]) -> list[list[str]]:
    """Each claim is a sentence without a quarter of its words, and is its own context, as an output of one claim is."""

    async def screen(texts: Sequence[str]) -> list[str]:
        return list(texts)

    models, chance = Models(ModelSettings(), offline=False), random.Random(0)
    scheduler = Scheduler(models, ModelSettings())
    knowledge = Knowledge(library, scheduler, KnowledgeSettings())
    await scheduler.embed(Grant(DEFAULT_TENANT, "fast", math.inf), ["The model is loaded."])
    before, times, found = psutil.Process().memory_info().rss, [], 0
    claims = [" ".join(word for word in sentence.split() if chance.random() > 0.25) for sentence in sentences]
    for sentence, claim in zip(sentences, claims, strict=True):
        order, began = RetrieveRequest(queries=[Query(text=claim)], context=claim), time.perf_counter()
        response = await knowledge.retrieve(["all"], screen, Grant(DEFAULT_TENANT, "fast", math.inf), order)
        times.append(1000 * (time.perf_counter() - began))
        found += any(sentence[:40] in passage.text for passage in response.passages)
    print(f"  retrieval: median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms,")
    print(f"  the first {times[0]:.0f} ms; found the sentence for {100 * found / len(times):.1f}%;", end=" ")
    print(f"{(psutil.Process().memory_info().rss - before) / 1e6:.0f} MB more memory", flush=True)
    vectors = await scheduler.embed(Grant(DEFAULT_TENANT, "fast", math.inf), claims)
    scheduler.close()
    with library.open(DEFAULT_TENANT, "all", await models.version(EMBEDDING)) as opened:
        searches = (Search(opened.snapshot, opened.indexes, claim) for claim in claims)
        hits = map(Search.hits, searches, claims, vectors)
        return [[repr(opened.snapshot.chunk(hit.id)) for hit in each[:_COMPARED]] for each in hits]


if __name__ == "__main__":
    main()
