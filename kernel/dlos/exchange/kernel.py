"""Starts the kernel's parts, and stops them in the reverse order."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from dlos.calls.key_ring import KeyRing
from dlos.checking.checkers import Checkers
from dlos.checking.retriever import OpenRetriever
from dlos.checking.setup import CheckingSetup
from dlos.config import Config
from dlos.exchange.exchange import Exchanges
from dlos.exchange.upkeep import every, follow_rules, kept_running, sweep_seconds, watch_database
from dlos.inference.models import Models
from dlos.rules.book import RuleBook
from dlos.rules.watch import RuleWatch
from dlos.store.conversations import ConversationStore
from dlos.store.database import Database
from dlos.store.decisions import DecisionLog
from dlos.text.grammar import Grammar

T = TypeVar("T")
_FOLLOW_SECONDS = 1


@dataclass(frozen=True)
class Kernel:
    config: Config
    serving: bool
    database: Database
    ring: KeyRing
    models: Models
    book: RuleBook
    checkers: Checkers
    exchanges: Exchanges
    stack: AsyncExitStack
    """It is closed when the kernel stops."""

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        """It runs in the background, until the kernel stops."""
        _start(self.stack, work)


@asynccontextmanager
async def running_kernel(
    config: Config, database: Database, ring: KeyRing, open_retriever: OpenRetriever, *, serving: bool
) -> AsyncIterator[Kernel]:
    """A serving kernel gets its rule sets' models first, reloads their files, and does what is due by the clock."""
    async with AsyncExitStack() as stack:
        start = partial(_start, stack)
        parts = await CheckingSetup.open(stack, config, database, open_retriever, serving=serving)
        book, rejections = parts.book, parts.rejections
        if opened := config.plugins.host:
            # A command must not take the port of the server whose configuration it reads.
            server, parts.supervisor.remote_host_address = await parts.host.listen_with_tls(
                opened, config.plugins.folder, any_port=not serving
            )
            stack.push_async_callback(server.stop, None)

        rule_files = RuleWatch(config.rules, book)
        reading_grammar = _start(stack, asyncio.to_thread(Grammar, config.models.spacy))
        _, grammar = await asyncio.gather(start(rule_files.load()), reading_grammar)
        await rejections.catch_up()

        lifetimes = config.conversation_days, config.retention.text_days, config.retention.decision_days
        lifetime = timedelta(days=min(filter(None, lifetimes)))
        conversations = ConversationStore(database, parts.vault, lifetime)
        checkers, stores_text = parts.checkers(grammar), config.retention.store_text
        exchanges = Exchanges(book, checkers, DecisionLog(database), conversations, serving, stores_text)

        if serving:
            start(kept_running("rule files", rule_files.watch))
            start(every(sweep_seconds(lifetime), conversations.sweep))
            start(kept_running("database", partial(watch_database, database)))
            # Another kernel, or a command, may write to the same database.
            for work in (ring.refresh, ring.save_counts, partial(follow_rules, book, ring), rejections.catch_up):
                start(every(_FOLLOW_SECONDS, work))
        yield Kernel(config, serving, database, ring, parts.models, book, checkers, exchanges, stack)


def _start(stack: AsyncExitStack, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    stack.callback(task.cancel)
    return task
