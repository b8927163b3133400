"""Whether the passage that decides a claim reaches the reader, when it lies in one collection with many others.

No answer is judged, so it takes a minute. The documents and answers are those of the reader's model-labelled corpus.

python -m benchmarks.retrieval [--sources 25] [--seed 0]
"""

import argparse
import asyncio
import math
import random
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

from google.protobuf.json_format import ParseDict

from dlos.checking.retriever import question_in
from dlos.config import KnowledgeSettings
from dlos.features.knowledge.adding import Adding, File
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.retrieval import Knowledge
from dlos.inference.catalog import EMBEDDING, FAST
from dlos.inference.scheduler import Grant, Scheduler
from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos.text.words import terms_of
from dlos_facts.consulting import Consultation
from dlos_facts.framing import EVIDENCE_WORDS, Framer
from dlos_facts.judging import Judge
from dlos_facts.question import question_of
from dlos_sdk import CheckRequest, Host, Query, Unit, ValidateRequest
from dlos_sdk.plugin import Retrieved
from dlos_sdk.v1.analysis_pb2 import Passage
from dlos_sdk.v1.checker_pb2 import Span
from dlos_sdk.v1.host_pb2 import RetrieveRequest
from training.corpus_format import TAG, Place, read_sources
from training.local_host import LocalHost

CITATION = re.compile(r" ?\[\d+(?:, ?\d+)*\]")
_CORPUS = Path(__file__).parent.parent / "training/corpus"
_GENRES = ("business", "health", "leisure", "money", "retail", "services", "software", "travel", "versions")
_TENANT, _NAME = "default", "all"

Probe = Callable[[dict[str, Any]], list[Passage]]
"""Gives the passages of the collection that the reader would see for a request."""


class _Watching(Judge):
    def __init__(self, call: CheckRequest, host: Host) -> None:
        super().__init__(call, host, attributes_all=False)
        self.shown: list[Passage] = []

    def units(self, passages: Sequence[Passage], *, needs_evidence: bool = True) -> list[Unit]:
        framer = Framer(question_of(self._call), passages, EVIDENCE_WORDS[FAST], "en")
        for frame in framer.frames(self._call.request.output, self.sentences, 0, len(self.sentences)):
            self.shown += (p for p in frame.passages if p.HasField("place"))
        return []


class _Retrieving(LocalHost):
    def __init__(self, library: Library, vectors: Path) -> None:
        super().__init__(FAST, vectors)
        self._knowledge = Knowledge(library, cast(Scheduler, _Embedding(self)), KnowledgeSettings())
        self.question = ""

    def retrieve(self, queries: Sequence[Query], context: str = "") -> list[Retrieved]:
        async def unscreened(texts: Sequence[str]) -> list[str]:
            return list(texts)

        grant, order = Grant(_TENANT, FAST, math.inf), RetrieveRequest(queries=queries, context=context)
        grant.model_versions[EMBEDDING] = EMBEDDING
        response = asyncio.run(self._knowledge.retrieve([_NAME], unscreened, grant, order, question=self.question))
        passages = list(response.passages)
        return [
            Retrieved([passages[n] for n in r.passages], r.subject, r.verdict, r.path, "") for r in response.results
        ]


class _Embedding:
    def __init__(self, host: LocalHost) -> None:
        self._host = host

    async def embed(self, _: object, texts: Sequence[str]) -> list[bytes]:
        return self._host.embed(texts)


@contextmanager
def probing(documents: Mapping[str, str], vectors: Path | None = None) -> Iterator[Probe]:
    """`vectors` is a file that keeps the embeddings for the next run."""
    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        host, grammar = _Retrieving(library, vectors or Path(folder, "vectors.db")), Grammar()
        # Loading the model needs an event loop of its own.
        host.embed([f"The model is loaded in {folder}."])
        with library.change(_TENANT, _NAME) as change:
            adding = Adding(change, lambda texts: _Embedding(host).embed(None, texts), EMBEDDING)
            asyncio.run(adding.add([File(name, text.encode()) for name, text in documents.items()]))
            change.prepare(EMBEDDING)
            change.commit()

        def probe(fields: dict[str, Any]) -> list[Passage]:
            request = ParseDict(fields | {"knowledge": [_NAME]}, ValidateRequest())
            conversation = conversation_of(request)
            call = CheckRequest(request=request, conversation=conversation, span=Span(end=len(request.output)))
            call.analysis.CopyFrom(analyse(grammar, request, conversation))
            host.question = question_in(request, conversation)
            judge = _Watching(call, host)
            Consultation(call, host, judge).revised([])
            return judge.shown

        yield probe


def holds(passages: Sequence[Passage], document: str, words: str) -> bool:
    """Whether those of a document have the words. A table's row has other signs between them."""
    own = {term for p in passages if p.place.document == document for term in (*p.terms, *p.heading_terms)}
    return own.issuperset(terms_of(words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--vectors", type=Path, help="keep the embeddings in this file")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    paths = [path for genre in _GENRES for path in sorted(_CORPUS.glob(f"{genre}-*.txt"))]
    sources = chance.sample([source for path in paths for source in read_sources(path)], options.sources)
    # The names say nothing of the content.
    names = {chunk: f"{''.join(chance.choices('bcdfghklmnprstvz', k=12))}.md" for s in sources for chunk in s.chunks}
    found: dict[str, list[float]] = {"right": [], "wrong": [], "strange": [], "words": []}
    with probing({name: chunk for chunk, name in names.items()}, options.vectors) as probe:
        for source, exchange in ((own, each) for own in sources for each in own.exchanges):
            *history, (role, prompt) = exchange.turns
            if role != "user" or any(role not in ("user", "assistant") for role, _ in history) or not exchange.places:
                continue
            wrong = chance.choice([None, chance.choice(exchange.places)])
            pieces = ((p.wrong if p is wrong else p.right) if isinstance(p, Place) else p for p in exchange.answer)
            output = CITATION.sub("", TAG.sub("", "".join(pieces)))
            shown = probe(
                {"prompt": prompt, "output": output, "history": [{"role": r, "content": t} for r, t in history]}
            )
            kept = {
                place: any(holds(shown, names[chunk], place.anchor) for chunk in own)
                for place in exchange.places
                if place.anchor and (own := [chunk for chunk in source.chunks if place.anchor in chunk])
            }
            if wrong in kept:
                found["wrong"].append(kept[wrong])
            elif kept and not wrong:
                found["right"].append(all(kept.values()))
            found["strange"].append(len({p.place.document for p in shown} - set(map(names.get, source.chunks))))
            found["words"].append(sum(len(p.text.split()) for p in shown))
    means = {name: statistics.mean(values) for name, values in found.items()}
    print(f"{len(names)} documents, {len(found['words'])} answers")
    print(f"right answers with every deciding passage: {means['right']:.1%} of {len(found['right'])}")
    print(f"errors with their deciding passage: {means['wrong']:.1%} of {len(found['wrong'])}")
    print(f"for each answer: {means['words']:.0f} words, and {means['strange']:.2f} documents of another company")


if __name__ == "__main__":
    main()
