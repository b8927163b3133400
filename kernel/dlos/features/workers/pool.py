"""Starts a kernel's workers, keeps them alive, and shares the checks out among them."""

import asyncio
import contextlib
import itertools
import math
import os
import pickle
import secrets
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import grpc
import structlog
from prometheus_client import Counter, Metric

from dlos.calls.limits import default_timeout
from dlos.checking.checkers import Checked, Setting, longest_timeout
from dlos.checking.retriever import OpenRetriever
from dlos.config import Config, KnowledgeSettings
from dlos.core.errors import DlosError, UnavailableError
from dlos.core.rule_set import RuleSet
from dlos.features.workers import orders
from dlos.inference.catalog import roles_for
from dlos.inference.models import cores_for
from dlos.memory import memory_bytes
from dlos.supervisor.supervisor import Supervisor
from dlos.traces import trace_headers
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.plugins_pb2 import Plugin
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_CORES_PER_WORKER = 4
# With every model loaded. The kernel may need as much.
_BYTES_PER_WORKER = 3 * 10**9
_START_SECONDS, _ASKING_SECONDS, _RESTART_SECONDS = 300, 3, 2
# Past a check's own time, for its turn and for plugins that have to start. Then the worker counts as hung.
_GRACE_SECONDS = 60
# A conversation stays with the worker that has read its turns, unless that has this many more calls than another.
_LOYALTY = 2
_OPTIONS = [*orders.OPTIONS, ("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
_RESTARTS = Counter("dlos_worker_restarts", "Workers that died, hung or failed to start")

log = structlog.get_logger()


def worker_count(config: Config) -> int:
    cores = cores_for(config.models)
    usual = min(math.ceil(cores / _CORES_PER_WORKER), memory_bytes() // _BYTES_PER_WORKER - 1)
    return (usual if usual > 1 else 0) if config.workers is None else config.workers


@dataclass
class _Worker:
    process: asyncio.subprocess.Process
    channel: grpc.aio.Channel
    token: str
    calls: int = 0

    async def ask(self, order: object, seconds: float, *, starting: bool = False) -> Any:
        call = self.channel.unary_unary(f"/{orders.SERVICE}/{orders.METHOD}", pickle.dumps, pickle.loads)
        self.calls += 1
        try:
            metadata = ((orders.TOKEN_HEADER, self.token),)
            answer = await call(order, timeout=seconds, metadata=metadata, wait_for_ready=starting)
        finally:
            self.calls -= 1
        if isinstance(answer, orders.Refusal):
            raise answer.error()
        return answer

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()


class Workers:
    """While none is ready, the kernel checks by itself."""

    def __init__(self, config: Config, supervisor: Supervisor, default: RuleSet, open_retriever: OpenRetriever) -> None:
        self._open_retriever = open_retriever
        self._config = config
        self._supervisor = supervisor
        self._roles = sorted(roles_for(default.profile, default.languages[:1]))
        self._ready: dict[int, _Worker] = {}
        self._keepers: list[asyncio.Task[None]] = []
        self._serial = itertools.count()

    async def start(self) -> None:
        """Returns when each is ready, or has failed once."""
        tried = [asyncio.Event() for _ in range(worker_count(self._config))]
        cores = cores_for(self._config.models)
        for number, event in enumerate(tried):
            share = max(1, cores // len(tried) + (number < cores % len(tried)))
            models = self._config.models.model_copy(update={"threads": share})
            own = self._config.model_copy(update={"models": models, "knowledge": KnowledgeSettings()})
            self._keepers.append(asyncio.create_task(self._keep_alive(number, own, event)))
        await asyncio.gather(*(event.wait() for event in tried))

    async def check(
        self, setting: Setting, request: ValidateRequest, since: int, *, unfinished: bool, only: Collection[str]
    ) -> Checked | None:
        rule_set = setting.active.rule_set
        if not self._ready or self._reaches_out(only, [*rule_set.knowledge, *request.knowledge]):
            return None
        setting.worker = self._choose(setting, request)
        worker = self._ready[setting.worker]
        order = orders.Check(
            caller=setting.caller,
            rule_set=rule_set.content,
            conversation=setting.conversation,
            feedback_revision=setting.feedback_revision,
            context=setting.context,
            request=request,
            since=since,
            unfinished=unfinished,
            plugins=self._reloads(only),
            trace=trace_headers(),
        )
        longest = longest_timeout(rule_set, default_timeout(request, setting.conversation))
        seconds = max(setting.caller.timeout or 0, longest)
        try:
            answer: tuple[Checked, Analysis | None] = await worker.ask(order, seconds + _GRACE_SECONDS)
        except grpc.aio.AioRpcError as error:
            if error.code() is grpc.StatusCode.INTERNAL:
                raise RuntimeError("a worker failed") from None
            worker.kill()
            # Not checked here instead, since this very text may be what ends a process.
            raise UnavailableError("the worker that had this call has ended; try again") from None
        checked, context = answer
        setting.context = setting.context or context
        return checked

    async def metrics(self) -> list[Metric]:
        families = []
        for number, own in (await self._ask_all(orders.Metrics())).items():
            for family in own:
                family.samples = [s._replace(labels=s.labels | {"worker": str(number)}) for s in family.samples]
                families.append(family)
        return families

    async def statuses(self) -> list[Plugin]:
        return [plugin for own in (await self._ask_all(orders.Statuses())).values() for plugin in own]

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    def _reaches_out(self, plugins: Iterable[str], knowledge: Iterable[str]) -> bool:
        """The kernel alone has the port that remote plugins call back on, and the outside sources' rate limits."""
        remote = any(self._supervisor.pools[name].remote for name in plugins)
        return remote or not self._config.knowledge.sources.keys().isdisjoint(knowledge)

    def _reloads(self, plugins: Iterable[str]) -> dict[str, int]:
        return {name: self._supervisor.reloads[name] for name in plugins}

    def _choose(self, setting: Setting, request: ValidateRequest) -> int:
        if setting.worker in self._ready:
            return setting.worker
        numbers = sorted(self._ready)
        familiar = numbers[hash(request.session_id) % len(numbers)] if request.session_id else None
        return min(numbers, key=lambda number: self._ready[number].calls - (_LOYALTY + 0.5) * (number == familiar))

    async def _ask_all(self, order: object) -> dict[int, Any]:
        """One that does not answer is left out."""
        ready = dict(self._ready)
        answers = await asyncio.gather(*(w.ask(order, _ASKING_SECONDS) for w in ready.values()), return_exceptions=True)
        return {number: answer for number, answer in zip(ready, answers, strict=True) if isinstance(answer, list)}

    async def _keep_alive(self, number: int, config: Config, tried: asyncio.Event) -> None:
        while True:
            try:
                await self._serve(number, config, tried)
                cause = "it died or hung"
            except (DlosError, OSError, grpc.aio.AioRpcError) as error:
                cause = "it did not start" if isinstance(error, grpc.aio.AioRpcError) else str(error)
            except Exception as error:
                log.exception("worker's keeper failed", worker=number)
                cause = f"DLOS failed to run it, with {type(error).__name__}"
            _RESTARTS.inc()
            log.error("worker ended", worker=number, cause=cause)
            tried.set()
            await asyncio.sleep(_RESTART_SECONDS)

    async def _serve(self, number: int, config: Config, tried: asyncio.Event) -> None:
        address, token = self._supervisor.private_address(f"w{next(self._serial)}"), secrets.token_hex(16)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "dlos.features.workers", address),
            env=os.environ | {orders.TOKEN_VARIABLE: token},
            stdin=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        worker = _Worker(process, grpc.aio.insecure_channel(address, _OPTIONS), token)
        local = [name for name, pool in self._supervisor.pools.items() if not pool.remote]
        order = orders.Start(config, self._reloads(local), self._roles, self._open_retriever)
        starting = asyncio.create_task(worker.ask(order, _START_SECONDS, starting=True))
        ending = asyncio.create_task(process.wait())
        try:
            await asyncio.wait([starting, ending], return_when=asyncio.FIRST_COMPLETED)
            if starting.done():
                starting.result()
                self._ready[number] = worker
                log.info("worker started", worker=number, pid=process.pid, cores=config.models.threads)
                tried.set()
                await asyncio.shield(ending)
        finally:
            self._ready.pop(number, None)
            starting.cancel()
            worker.kill()
            await ending
            # With a grace, its calls fail as unavailable, and are not cancelled.
            await worker.channel.close(grace=1)
