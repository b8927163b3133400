"""One worker: its own models and plugins, at the kernel's command. It decides nothing, and stores no decision."""

import asyncio
import gc
import os
import pickle
import secrets
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from functools import lru_cache
from pathlib import Path

import grpc
import structlog
from prometheus_client import REGISTRY

from dlos.checking.checkers import Checked, Setting
from dlos.checking.setup import CheckingSetup
from dlos.core.errors import DlosError, SetupError
from dlos.core.rule_set import RuleSet
from dlos.features.workers import orders
from dlos.logs import configure_logs
from dlos.rules.book import ActiveRuleSet
from dlos.store.database import Database
from dlos.text.grammar import Grammar
from dlos.traces import span, start_traces
from dlos_sdk.lifeline import hold_lifeline
from dlos_sdk.v1.analysis_pb2 import Analysis

_OWN_METRICS = ("dlos_check_", "dlos_plugin_", "dlos_inference_", "dlos_knowledge_")

log = structlog.get_logger()


class Worker:
    def __init__(self, token: str) -> None:
        self._token = token
        self._stack = AsyncExitStack()
        self._reloads: dict[str, int] = {}
        self._following = asyncio.Lock()

    async def obey(self, body: bytes, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes:
        given = dict(context.invocation_metadata() or ()).get(orders.TOKEN_HEADER, "")
        if not secrets.compare_digest(str(given), self._token):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "only its kernel may call a worker")
        try:
            return pickle.dumps(await self._answer(pickle.loads(body)))
        except DlosError as error:
            return pickle.dumps(orders.Refusal.of(error))
        except Exception:
            log.exception("worker failed")
            await context.abort(grpc.StatusCode.INTERNAL, "the worker failed")

    async def _answer(self, order: object) -> object:
        match order:
            case orders.Start():
                await self._start(order)
            case orders.Check():
                with span("worker", order.trace):
                    return await self._check(order)
            case orders.Metrics():
                return [family for family in REGISTRY.collect() if family.name.startswith(_OWN_METRICS)]
            case orders.Statuses():
                return [pool.status() for pool in self._parts.supervisor.pools.values()]
        return None

    async def _start(self, order: orders.Start) -> None:
        config, stack = order.config, self._stack
        stack.enter_context(start_traces(config.traces))
        database = stack.enter_context(closing(await asyncio.to_thread(Database, config.data, config.database)))
        self._parts = await CheckingSetup.open(stack, config, database, order.open_retriever, serving=False)
        grammar, *_ = await asyncio.gather(
            asyncio.to_thread(Grammar, config.models.spacy),
            self._follow(order.plugins),
            self._parts.rejections.catch_up(),
            asyncio.gather(*map(self._parts.models.get, order.roles)),
        )
        self._checkers = self._parts.checkers(grammar)
        gc.freeze()

    async def _check(self, order: orders.Check) -> tuple[Checked, Analysis | None]:
        if any(self._reloads.get(name, -1) < count for name, count in order.plugins.items()):
            await asyncio.shield(self._follow(order.plugins))
        if self._parts.rejections.revision < order.feedback_revision:
            await self._parts.rejections.catch_up(order.feedback_revision)
        given = order.conversation, order.feedback_revision, order.context
        setting = Setting(order.caller, _active(order.rule_set), *given)
        checked = await self._checkers.check(
            setting, order.request, order.since, unfinished=order.unfinished, only=list(order.plugins)
        )
        return checked, setting.context if order.context is None else None

    async def _follow(self, plugins: orders.Reloads) -> None:
        """The kernel has vetted each new version already."""
        supervisor = self._parts.supervisor
        async with self._following:
            for name in (name for name, count in plugins.items() if self._reloads.get(name, count) < count):
                try:
                    await supervisor.reload(name, lambda _: None)
                except SetupError as error:
                    log.error("a worker keeps a plugin's old version", plugin=name, cause=str(error))
            await supervisor.start(plugins)
            self._reloads |= {name: max(count, self._reloads.get(name, 0)) for name, count in plugins.items()}


@lru_cache(maxsize=256)
def _active(content: str) -> ActiveRuleSet:
    return ActiveRuleSet.of(RuleSet.model_validate_json(content))


async def _serve(address: str) -> None:
    worker = Worker(os.environ.pop(orders.TOKEN_VARIABLE))
    handler: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(worker.obey)
    server = grpc.aio.server(options=orders.OPTIONS)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(orders.SERVICE, {orders.METHOD: handler})])
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    hold_lifeline()
    # It is killed, not stopped, so its plugins' sockets go where the kernel will clear them away.
    tempfile.tempdir = str(Path(sys.argv[1].removeprefix("unix:")).parent)
    configure_logs(readable=sys.stderr.isatty())
    asyncio.run(_serve(sys.argv[1]))
