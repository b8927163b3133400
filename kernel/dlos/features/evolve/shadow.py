"""Has each rule set's shadow version judge its decisions, once they have been answered."""

import asyncio
from collections.abc import Sequence

import structlog
from prometheus_client import Counter

from dlos.core.errors import DlosError
from dlos.features.evolve.rejudging import Rejudge, decision_of
from dlos.rules.book import ActiveRuleSet
from dlos.store.database import Database
from dlos.store.rule_sets import Shelf
from dlos.store.shadows import add_shadow_decision
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

_MOST_WAITING = 64
_SHADOWED = Counter("dlos_shadow_decisions", "Decisions of shadow versions", ["tenant", "rule_set", "outcome"])

log = structlog.get_logger()


class Shadows:
    def __init__(self, rejudge: Rejudge, database: Database) -> None:
        self._rejudge = rejudge
        self._database = database
        self._waiting: asyncio.Queue[tuple[GetDecisionResponse, ActiveRuleSet]] = asyncio.Queue(_MOST_WAITING)

    def offer(self, records: Sequence[GetDecisionResponse]) -> None:
        """Under load it skips decisions, and never makes a caller wait."""
        for record in records:
            if version := self._rejudge.book.shadow(record.tenant, record.response.rule_set):
                try:
                    self._waiting.put_nowait((record, version))
                except asyncio.QueueFull:
                    _SHADOWED.labels(record.tenant, record.response.rule_set, "skipped").inc()

    async def follow(self) -> None:
        while True:
            record, version = await self._waiting.get()
            try:
                outcome = await self._judge(record, version)
            except Exception as error:
                outcome = "skipped"
                if not isinstance(error, DlosError):
                    log.exception("shadow failed", request_id=record.request_id)
            _SHADOWED.labels(record.tenant, record.response.rule_set, outcome).inc()

    async def _judge(self, record: GetDecisionResponse, version: ActiveRuleSet) -> str:
        results = await self._rejudge.results(record, version)
        if results is None:
            return "skipped"
        given, shadowed = record.response.decision, int(decision_of(version.rule_set, results))
        names = version.rule_set.version, record.request_id
        shelf = Shelf(record.tenant, record.response.rule_set)
        await self._database.transact(lambda c: add_shadow_decision(c, shelf, *names, given, shadowed))
        return "same" if shadowed == given else "stricter" if shadowed > given else "softer"
