"""One bounded queue and bounded caches in front of all models."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import onnxruntime
from cachetools import LRUCache
from prometheus_client import Counter, Gauge

from dlos.config import ModelSettings
from dlos.core.errors import DlosError, OverloadedError, SetupError
from dlos.inference.catalog import EMBEDDING, MULTILINGUAL_LANGUAGES, READER, role_for
from dlos.inference.embedding import EmbeddingModel
from dlos.inference.models import Models
from dlos.inference.nli import NliModel, Probabilities
from dlos.inference.reader import ReaderModel
from dlos.text.language import ENGLISH, language_of
from dlos_sdk.v1.host_pb2 import Block, Entailment, Pair, Reading, Rejection, RetrieveRequest, RetrieveResponse, Window
from dlos_sdk.v1.place_pb2 import KnowledgeUse

_PAIRS = Counter("dlos_inference_pairs", "NLI pairs and texts to embed, by what became of them", ["model", "outcome"])
_QUEUED = Gauge("dlos_inference_queued_pairs", "NLI pairs and texts to embed that wait or run")
_PAIRS_PER_WINDOW = 10
_UNREAD = "no model reads the language {!r}"

Item = TypeVar("Item")
Result = TypeVar("Result")
# From vectors and the least similarity.
Recall = Callable[[Sequence[bytes], float], Awaitable[list[Rejection]]]
Retrieve = Callable[["Grant", RetrieveRequest], Awaitable[RetrieveResponse]]


@dataclass
class Grant:
    """One check's right to use the models, and what came of it."""

    tenant: str
    profile: str
    deadline: float
    """On the monotonic clock."""
    recall: Recall | None = None
    retrieve: Retrieve | None = None
    knowledge: dict[str, KnowledgeUse] = field(default_factory=dict)
    model_versions: dict[str, str] = field(default_factory=dict)
    refusal: DlosError | None = None
    """Why the whole request must be refused: this is not the checker's failure."""
    trace: dict[str, str] = field(default_factory=dict)
    """The headers that continue the check's span."""
    run: onnxruntime.RunOptions = field(default_factory=onnxruntime.RunOptions)

    def end(self) -> None:
        self.run.terminate = True

    @property
    def ended(self) -> bool:
        return bool(self.run.terminate) or time.monotonic() >= self.deadline


class Scheduler:
    def __init__(self, models: Models, settings: ModelSettings) -> None:
        self._models = models
        self._capacity = settings.queued_pairs
        self._queued = 0
        self._pairs: LRUCache[bytes, Probabilities] = LRUCache(settings.cached_pairs)
        self._vectors: LRUCache[bytes, bytes] = LRUCache(settings.cached_texts)
        # A window's result is far larger than a pair's.
        self._readings: LRUCache[bytes, bytes] = LRUCache(settings.cached_pairs // _PAIRS_PER_WINDOW)
        self._executor = ThreadPoolExecutor(models.workers, thread_name_prefix="inference")

    async def entail(self, grant: Grant, pairs: Sequence[Pair]) -> list[Entailment]:
        """Raises TimeoutError once the grant has ended."""
        return await self._in_turns(pairs, partial(self._entail, grant))

    async def read(self, grant: Grant, blocks: Sequence[Block], windows: Sequence[Window]) -> list[Reading]:
        """Raises TimeoutError once the grant has ended, and SetupError if the English reader cannot be had."""
        return await self._in_turns(windows, partial(self._read, grant, blocks))

    async def embed(self, grant: Grant, texts: Sequence[str], *, keep: bool = True) -> list[bytes]:
        """Raises TimeoutError once the grant has ended, and SetupError if the model cannot be had."""
        model = await self._models.get(EMBEDDING, grant.deadline)
        assert isinstance(model.runner, EmbeddingModel)
        cache: LRUCache[bytes, bytes] = self._vectors if keep else LRUCache(0)
        run = partial(self._run, grant, EMBEDDING, model.version, cache, model.runner.embed)
        return await self._in_turns(texts, run)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    async def _in_turns(self, items: Sequence[Item], work: Callable[[Item], Awaitable[Result]]) -> list[Result]:
        if self._queued + len(items) > self._capacity:
            raise OverloadedError("the inference queue is full; try again shortly")
        self._queued += len(items)
        results: list[Result] = []
        try:
            _QUEUED.set(self._queued)
            # A few at a time, so that a long request takes turns with short ones.
            for start in range(0, len(items), self._models.workers):
                turn = items[start : start + self._models.workers]
                results += await asyncio.gather(*map(work, turn)) if len(turn) > 1 else [await work(turn[0])]
        finally:
            self._queued -= len(items)
            _QUEUED.set(self._queued)
        return results

    async def _read(self, grant: Grant, blocks: Sequence[Block], window: Window) -> Reading:
        language = window.language or ENGLISH
        if language not in MULTILINGUAL_LANGUAGES:
            return Reading(unjudged=_UNREAD.format(language[:8]))
        role = role_for(READER, language)
        try:
            model = await self._models.get(role, grant.deadline)
        except SetupError as error:
            if role == READER:
                raise
            return Reading(unjudged=str(error))
        assert isinstance(model.runner, ReaderModel)
        texts = [list(blocks[number].passages) for number in window.blocks], window.question, list(window.words)
        answer = await self._run(grant, role, model.version, self._readings, model.runner.read, *texts, window.job)
        return Reading.FromString(answer)

    async def _entail(self, grant: Grant, pair: Pair) -> Entailment:
        language = pair.language or language_of(pair.hypothesis)
        if not pair.language and language == ENGLISH:
            language = language_of(pair.premise)
        if language not in MULTILINGUAL_LANGUAGES:
            return Entailment(unjudged=_UNREAD.format(language[:8]))
        role = role_for(pair.model or grant.profile, language)
        try:
            model = await self._models.get(role, grant.deadline)
        except SetupError as error:
            return Entailment(unjudged=str(error))
        assert isinstance(model.runner, NliModel)
        result = await self._run(
            grant, role, model.version, self._pairs, model.runner.judge, pair.premise, pair.hypothesis
        )
        return Entailment(model=role, **result._asdict())

    async def _run(
        self,
        grant: Grant,
        role: str,
        version: str,
        cache: LRUCache[bytes, Result],
        model: Callable[..., Result],
        *texts: object,
    ) -> Result:
        grant.model_versions[role] = version

        def run() -> Result:
            try:
                if not grant.ended:
                    return model(*texts, grant.run)
            except Exception:
                if not grant.ended:
                    raise
            _PAIRS.labels(role, "dropped").inc()
            raise TimeoutError

        key = hashlib.blake2b(repr((grant.tenant, version, texts)).encode(), digest_size=16).digest()
        result = cache.get(key)
        _PAIRS.labels(role, "cached" if result else "run").inc()
        if result is None:
            result = await asyncio.get_running_loop().run_in_executor(self._executor, run)
            if cache.maxsize:
                cache[key] = result
        return result
