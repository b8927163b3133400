"""Starts the kernel's parts, and stops them in the reverse order."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from dlos.calls.caller import DEFAULT_TENANT
from dlos.calls.key_ring import KeyRing
from dlos.checking.setup import CheckingSetup
from dlos.config import Config
from dlos.exchange.exchange import Exchanges
from dlos.exchange.upkeep import every, follow_rules, kept_running, retain, sweep_seconds, watch_database
from dlos.features.access.keys import Keys
from dlos.features.audit.auditor import Auditor
from dlos.features.enforce.run import Runner
from dlos.features.evolve.edits import Edits
from dlos.features.evolve.feedback import FeedbackDesk
from dlos.features.evolve.rejudging import Rejudge
from dlos.features.evolve.run import Evolver
from dlos.features.evolve.shadow import Shadows
from dlos.features.evolve.triggers import watch_triggers
from dlos.features.evolve.versions import Versions
from dlos.features.knowledge.collections import Collections
from dlos.features.workers.pool import Workers
from dlos.llm.providers import open_chat
from dlos.rules.book import RuleBook
from dlos.rules.watch import RuleWatch
from dlos.store.conversations import ConversationStore
from dlos.store.database import Database
from dlos.store.decisions import DecisionLog
from dlos.supervisor.supervisor import Supervisor
from dlos.text.grammar import Grammar

T = TypeVar("T")
_FOLLOW_SECONDS = 1


@dataclass(frozen=True)
class Kernel:
    book: RuleBook
    exchanges: Exchanges
    runner: Runner
    feedback: FeedbackDesk
    decisions: DecisionLog
    conversations: ConversationStore
    database: Database
    evolver: Evolver
    versions: Versions
    supervisor: Supervisor
    collections: Collections
    keys: Keys
    records: Auditor
    workers: Workers


@asynccontextmanager
async def running_kernel(config: Config, database: Database, ring: KeyRing, *, serving: bool) -> AsyncIterator[Kernel]:
    """A serving kernel gets its rule sets' models first, reloads their files, and does what is due by the clock."""
    async with AsyncExitStack() as stack:

        def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
            task = asyncio.create_task(work)
            stack.callback(task.cancel)
            return task

        parts = await CheckingSetup.open(stack, config, database, serving=serving)
        book, supervisor, rejections, scheduler = parts.book, parts.supervisor, parts.rejections, parts.scheduler
        if opened := config.plugins.host:
            # A command must not take the port of the server whose configuration it reads.
            server, supervisor.remote_host_address = await parts.host.listen_with_tls(
                opened, config.plugins.folder, any_port=not serving
            )
            stack.push_async_callback(server.stop, None)

        rule_files = RuleWatch(config.rules, book)
        _, grammar, chat = await asyncio.gather(
            start(rule_files.load()),
            start(asyncio.to_thread(Grammar, config.models.spacy)),
            start(asyncio.to_thread(open_chat, config.llm)),
        )
        if chat:
            stack.push_async_callback(chat.close)
        decisions = DecisionLog(database)
        lifetimes = config.conversation_days, config.retention.text_days, config.retention.decision_days
        lifetime = timedelta(days=min(filter(None, lifetimes)))
        conversations = ConversationStore(database, parts.vault, lifetime)
        await rejections.catch_up()

        workers = Workers(config, supervisor, book.get(DEFAULT_TENANT, "").rule_set)
        if serving:
            stack.push_async_callback(workers.close)
            await workers.start()
        checkers = parts.checkers(grammar, workers)
        shadows = Shadows(Rejudge(book, checkers), database)
        exchanges = Exchanges(
            book, checkers, decisions, conversations, serving, config.retention.store_text, shadows.offer, chat
        )
        evolver = Evolver(exchanges, database, scheduler)
        start(kept_running("shadows", shadows.follow))
        if serving:
            start(kept_running("rule files", rule_files.watch))
            start(every(sweep_seconds(lifetime), conversations.sweep))
            start(kept_running("database", partial(watch_database, database)))
            start(retain(database, ring, config.retention))
            # Another kernel, or a command, may write to the same database.
            for work in (ring.refresh, ring.save_counts, partial(follow_rules, book, ring), rejections.catch_up):
                start(every(_FOLLOW_SECONDS, work))
            start(kept_running("evolve", partial(watch_triggers, evolver)))
        yield Kernel(
            book,
            exchanges,
            Runner(exchanges, chat),
            FeedbackDesk(book, checkers, checkers.analyser, decisions, rejections),
            decisions,
            conversations,
            database,
            evolver,
            Versions(book, database, evolver, Edits(exchanges, database)),
            supervisor,
            Collections(parts.library, parts.models, scheduler, config.knowledge),
            Keys(database, ring),
            Auditor(database, config.default_rule_set, config.masking_key),
            workers,
        )
