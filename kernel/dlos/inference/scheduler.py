"""One bounded queue and one bounded cache in front of all models."""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import onnxruntime
from cachetools import LRUCache
from prometheus_client import Counter, Gauge

from dlos.config import ModelSettings
from dlos.core.errors import DlosError, OverloadedError, SetupError
from dlos.inference.catalog import FAST, MULTILINGUAL_LANGUAGES, role_for
from dlos.inference.models import Models
from dlos.inference.nli import Probabilities
from dlos.text.language import ENGLISH, language_of
from dlos_sdk.v1.host_pb2 import Entailment, Pair

_PAIRS = Counter("dlos_inference_pairs", "NLI pairs, by what became of them", ["model", "outcome"])
_QUEUED = Gauge("dlos_inference_queued_pairs", "NLI pairs that wait or run")


@dataclass
class Grant:
    """One check's right to use the models, and what came of it."""

    tenant: str
    profile: str
    deadline: float
    """On the monotonic clock."""
    model_versions: dict[str, str] = field(default_factory=dict)
    refusal: DlosError | None = None
    """Why the whole request must be refused: this is not the checker's failure."""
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
        self._cache: LRUCache[bytes, Probabilities] = LRUCache(settings.cached_pairs)
        self._executor = ThreadPoolExecutor(models.workers, thread_name_prefix="inference")

    async def entail(self, grant: Grant, pairs: Sequence[Pair]) -> list[Entailment]:
        """Raises TimeoutError once the grant has ended."""
        if self._queued + len(pairs) > self._capacity:
            raise OverloadedError("the inference queue is full; try again shortly")
        self._queued += len(pairs)
        results: list[Entailment] = []
        try:
            _QUEUED.set(self._queued)
            # A few at a time, so that a long request takes turns with short ones.
            for start in range(0, len(pairs), self._models.workers):
                turn = pairs[start : start + self._models.workers]
                results += await asyncio.gather(*(self._entail(grant, pair) for pair in turn))
        finally:
            self._queued -= len(pairs)
            _QUEUED.set(self._queued)
        return results

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    async def _entail(self, grant: Grant, pair: Pair) -> Entailment:
        language = pair.language or language_of(pair.hypothesis)
        if not pair.language and language == ENGLISH:
            language = language_of(pair.premise)
        if language not in MULTILINGUAL_LANGUAGES:
            return Entailment(unjudged=f"no model reads the language {language[:8]!r}")
        role = role_for(FAST if pair.fast else grant.profile, language)
        try:
            model = await self._models.get(role)
        except SetupError as error:
            return Entailment(unjudged=str(error))
        grant.model_versions[role] = model.version

        def judge() -> Probabilities:
            try:
                if not grant.ended:
                    return model.nli.judge(pair.premise, pair.hypothesis, grant.run)
            except Exception:
                if not grant.ended:
                    raise
            _PAIRS.labels(role, "dropped").inc()
            raise TimeoutError

        key = hashlib.blake2b(
            repr((grant.tenant, model.version, pair.premise, pair.hypothesis)).encode(), digest_size=16
        ).digest()
        result = self._cache.get(key)
        _PAIRS.labels(role, "cached" if result else "run").inc()
        if result is None:
            result = await asyncio.get_running_loop().run_in_executor(self._executor, judge)
            if self._cache.maxsize:
                self._cache[key] = result
        return Entailment(model=role, **result._asdict())
