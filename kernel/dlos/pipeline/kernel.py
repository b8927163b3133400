"""Starts the kernel's parts, and stops them in the reverse order."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from dlos.config import Config
from dlos.inference.host import HostService
from dlos.inference.models import Models
from dlos.inference.scheduler import Scheduler
from dlos.llm.providers import open_chat
from dlos.pipeline.caller import DEFAULT_TENANT
from dlos.pipeline.checks import Checkers
from dlos.pipeline.exchange import Exchanges
from dlos.pipeline.feedback import FeedbackDesk
from dlos.pipeline.rejections import RejectionIndex
from dlos.pipeline.rule_book import RuleBook
from dlos.pipeline.rule_watch import RuleWatch
from dlos.pipeline.run import Runner
from dlos.store.conversations import ConversationStore
from dlos.store.database import Database
from dlos.store.decisions import DecisionLog
from dlos.store.feedback import FeedbackLog
from dlos.supervisor.supervisor import Supervisor
from dlos.text.analysis import Analyser
from dlos.text.grammar import Grammar

T = TypeVar("T")


@dataclass(frozen=True)
class Kernel:
    book: RuleBook
    exchanges: Exchanges
    runner: Runner
    feedback: FeedbackDesk
    decisions: DecisionLog
    conversations: ConversationStore


@asynccontextmanager
async def running_kernel(config: Config, *, serving: bool) -> AsyncIterator[Kernel]:
    """A serving kernel gets its rule sets' models first, reloads their files, and deletes expired conversations."""
    async with AsyncExitStack() as stack:

        def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
            task = asyncio.create_task(work)
            stack.callback(task.cancel)
            return task

        database = Database(config.data)
        stack.callback(database.close)
        models = Models(config.models, offline=config.offline)
        stack.push_async_callback(models.close)
        scheduler = Scheduler(models, config.models)
        stack.callback(scheduler.close)
        supervisor = Supervisor(config.plugins)
        stack.push_async_callback(supervisor.close)
        host = HostService(scheduler)
        stack.push_async_callback((await host.listen(supervisor.host_address)).stop, None)

        book = RuleBook(config.default_rule_set, database, supervisor, models, scheduler)
        rule_files = RuleWatch(config.rules, book, DEFAULT_TENANT, config.default_rule_set, prepare=serving)
        _, grammar, chat = await asyncio.gather(
            start(rule_files.load()),
            start(asyncio.to_thread(Grammar, config.models.spacy)),
            start(asyncio.to_thread(open_chat, config.llm)),
        )
        if chat:
            stack.push_async_callback(chat.close)
        decisions, feedback = DecisionLog(database), FeedbackLog(database)
        conversations = ConversationStore(database, timedelta(days=config.conversation_days))
        rejections = RejectionIndex(feedback, models, scheduler)
        await rejections.catch_up()
        if serving:
            start(rule_files.watch())
            start(conversations.sweep())

        analyser = Analyser(grammar)
        checkers = Checkers(analyser, supervisor, host, rejections, asyncio.Semaphore(config.concurrent_requests))
        exchanges = Exchanges(book, checkers, decisions, conversations, serving)
        yield Kernel(
            book,
            exchanges,
            Runner(exchanges, chat),
            FeedbackDesk(book, checkers, analyser, decisions, rejections),
            decisions,
            conversations,
        )
