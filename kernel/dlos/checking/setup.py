"""What checking takes: models, plugins, a retriever and rejections. A kernel has it, and so has each worker."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Self

from dlos.checking.checkers import Checkers
from dlos.checking.plugin_quota import PluginQuota
from dlos.checking.rejections import RejectionIndex
from dlos.checking.retriever import OpenRetriever, Retriever
from dlos.checking.throttle import Throttle
from dlos.config import Config
from dlos.inference.host import HostService
from dlos.inference.models import Models
from dlos.inference.scheduler import Scheduler
from dlos.rules.book import RuleBook
from dlos.store.database import Database
from dlos.store.feedback import FeedbackLog
from dlos.store.vault import Vault, open_vault
from dlos.supervisor.supervisor import Supervisor
from dlos.text.analysis import Analyser
from dlos.text.grammar import Grammar


@dataclass(frozen=True)
class CheckingSetup:
    config: Config
    models: Models
    scheduler: Scheduler
    retriever: Retriever
    supervisor: Supervisor
    host: HostService
    book: RuleBook
    rejections: RejectionIndex
    vault: Vault

    @classmethod
    async def open(
        cls, stack: AsyncExitStack, config: Config, database: Database, open_retriever: OpenRetriever, *, serving: bool
    ) -> Self:
        """The stack closes it."""
        models = Models(config.models, offline=config.offline)
        stack.push_async_callback(models.close)
        scheduler = Scheduler(models, config.models)
        stack.callback(scheduler.close)
        retriever = open_retriever(config, scheduler)
        stack.push_async_callback(retriever.close)
        supervisor = Supervisor(config.plugins.read_again)
        stack.push_async_callback(supervisor.close)
        host = HostService(scheduler)
        stack.push_async_callback((await host.listen(supervisor.host_address)).stop, None)
        book = RuleBook(config.default_rule_set, database, supervisor, models, scheduler, serving=serving)
        rejections = RejectionIndex(FeedbackLog(database), models, scheduler)
        vault = await open_vault(database, config.masking_key)
        return cls(config, models, scheduler, retriever, supervisor, host, book, rejections, vault)

    def checkers(self, grammar: Grammar) -> Checkers:
        quota, throttle = PluginQuota(self.config.concurrent_requests), Throttle(self.models.cores)
        parts = self.supervisor, self.host, self.scheduler, self.rejections, self.book, quota, self.retriever, throttle
        return Checkers(Analyser(grammar), *parts, self.vault)
