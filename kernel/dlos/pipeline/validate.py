"""Validate: recall the conversation, ask the checkers, decide, log and remember, answer."""

import asyncio
import time
import uuid
from contextlib import nullcontext
from weakref import WeakValueDictionary

import structlog
from prometheus_client import Counter

from dlos.core.errors import ConflictError
from dlos.core.units import Decision
from dlos.core.verdict import decide
from dlos.pipeline.answer import answer
from dlos.pipeline.caller import Caller
from dlos.pipeline.checks import Checkers
from dlos.pipeline.conversation import advanced, conversation_before
from dlos.pipeline.limits import check_conversation, check_limits
from dlos.pipeline.masking import Masker
from dlos.pipeline.record import record_of
from dlos.pipeline.retries import answered_again
from dlos.pipeline.rule_book import ActiveRuleSet, RuleBook
from dlos.pipeline.rules import vet_request
from dlos.store.conversations import ConversationStore
from dlos.store.decisions import DecisionLog, retry_key
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse

_ATTEMPTS = 8
_DECISIONS = Counter("dlos_decisions", "Decisions", ["tenant", "rule_set", "decision"])

log = structlog.get_logger()


class Validator:
    def __init__(
        self, book: RuleBook, checkers: Checkers, decisions: DecisionLog, conversations: ConversationStore
    ) -> None:
        self._book = book
        self._checkers = checkers
        self._decisions = decisions
        self._conversations = conversations
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def validate(self, caller: Caller, request: ValidateRequest) -> ValidateResponse:
        check_limits(request)
        active = self._book.get(caller.tenant, request.rule_set)
        vet_request(request, active.rule_set)
        # The database's version check is what keeps calls in order. The lock saves this kernel from losing it.
        name = request.session_id or request.idempotency_key
        async with self._turns.setdefault((caller.tenant, name), asyncio.Lock()) if name else nullcontext():
            for _ in range(_ATTEMPTS):
                try:
                    return await self._attempt(caller, request, active)
                except ConflictError:
                    continue
        raise ConflictError("session_id: other calls keep changing this conversation; try again")

    async def _attempt(self, caller: Caller, request: ValidateRequest, active: ActiveRuleSet) -> ValidateResponse:
        rule_set, key = active.rule_set, retry_key(request)
        # The conversation is read first, so that a twin that lands in between fails the version check or is found.
        stored = await self._conversations.find(caller.tenant, request.session_id) if request.session_id else None
        if key and (first := await self._decisions.find_first_try(caller.tenant, key)):
            return answered_again(request, first)
        conversation = conversation_before(request, stored.conversation if stored else None, rule_set)
        check_conversation(conversation)
        checked = await self._checkers.check(caller, request, conversation, active)
        runs = checked.runs

        verdict = decide(rule_set, [run.report() for run in runs])
        response = answer(uuid.uuid4().hex, request.output, rule_set, verdict, {run.checker: run for run in runs})
        delivered = verdict.decision is Decision.PASS
        after = advanced(conversation, request, [run.result.changes for run in runs], rule_set) if delivered else None
        response.state = (after or conversation).state

        masker = Masker(request, runs, active.rules)
        change = None
        if request.session_id:
            if after:
                masker.mask_conversation(after, stored.conversation if stored else None)
            change = self._conversations.change(caller.tenant, request.session_id, stored, after, response.request_id)
        record = record_of(caller.tenant, request, conversation, response, checked, masker)
        # A refusal for a failed check is not kept for retries, which may fare better.
        await self._decisions.append(record, None if verdict.failures else key, change)

        _DECISIONS.labels(caller.tenant, rule_set.name, verdict.decision.name).inc()
        log.info(
            "decided",
            request_id=response.request_id,
            tenant=caller.tenant,
            rule_set=rule_set.name,
            decision=verdict.decision.name,
            hri=verdict.scores.hri,
            failed=[report.checker for report in verdict.failures],
            ms=round(1000 * (time.monotonic() - caller.began), 1),
        )
        return response
