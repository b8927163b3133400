"""One call's turn in a conversation: recall it, judge texts against it, then log and remember together."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import TypeVar
from weakref import WeakValueDictionary

import structlog
from prometheus_client import Counter

from dlos.calls.caller import Caller
from dlos.calls.limits import check_conversation, check_limits
from dlos.checking.checkers import Checked, Checkers, Setting
from dlos.checking.masking import Masker
from dlos.core.errors import ConflictError, NotFoundError
from dlos.core.units import Decision
from dlos.exchange.code_versions import CODE_VERSIONS
from dlos.exchange.conversation import advanced, conversation_before
from dlos.exchange.judgement import Judgement
from dlos.exchange.log_entry import log_entry_of
from dlos.exchange.retries import FirstTry, seal_for_retry, used_for_another
from dlos.rules.book import ActiveRuleSet, RuleBook
from dlos.store.conversations import ConversationStore, Remembered, Revision
from dlos.store.decisions import Commit, DecisionLog, retry_key
from dlos.store.search import has_unchecked_facts
from dlos.store.textless import ERASED, strip_text
from dlos.text.transcript import spell_out_history
from dlos.text.turns import question_of
from dlos.traces import span
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.decision_pb2 import Delivery, GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK, Evidence, ValidateRequest

T = TypeVar("T")

_TRIES = 8
_BUSY = "session_id: other calls hold or keep changing this conversation; try again"
_DECISIONS = Counter("dlos_decisions", "Decisions", ["tenant", "rule_set", "decision"])
_UNCHECKED = Counter("dlos_unchecked_facts", "Decisions that left their facts unchecked", ["tenant", "rule_set"])
_DELIVERIES = Counter("dlos_deliveries", "How enforcing calls ended", ["tenant", "rule_set", "decision", "shadow"])

Reviser = Callable[[Setting, Masker, ValidateRequest, Checked], Awaitable[None]]
"""May change the checkers' units in place, before they are scored."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Exchanges:
    book: RuleBook
    checkers: Checkers
    decisions: DecisionLog
    conversations: ConversationStore
    serving: bool
    """A BLOCK is a security event only where someone was waiting for the text."""
    stores_text: bool
    revisers: list[Reviser] = field(default_factory=list)
    on_logged: list[Callable[[Sequence[GetDecisionResponse]], None]] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=CODE_VERSIONS.copy)
    """The versions of the code that a verdict depends on. A feature adds its own."""
    _turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def vet(self, caller: Caller, request: ValidateRequest) -> ActiveRuleSet:
        """Also brings its history into the one form that all later steps read."""
        check_limits(request)
        spell_out_history(request)
        active = self.book.chosen(caller, request.rule_set)
        self.book.vet(request, active.rule_set)
        return active

    @asynccontextmanager
    async def open(self, caller: Caller, request: ValidateRequest, *, repeatable: bool) -> AsyncIterator["Exchange"]:
        active = self.vet(caller, request)
        await self.checkers.retriever.vet(caller.tenant, request.knowledge)
        # The database's version check is what keeps calls in order. The lock saves this kernel from losing it.
        name = request.session_id or request.idempotency_key
        async with AsyncExitStack() as stack:
            if name:
                try:
                    async with asyncio.timeout(caller.patience):
                        await stack.enter_async_context(self._turns.setdefault((caller.tenant, name), asyncio.Lock()))
                except TimeoutError:
                    raise ConflictError(_BUSY) from None
            stored = await self.conversations.find(caller.tenant, request.session_id) if request.session_id else None
            yield Exchange(self, caller, request, active, stored, repeatable=repeatable)

    async def settle(self, caller: Caller, request: ValidateRequest, work: Callable[["Exchange"], Awaitable[T]]) -> T:
        """Starts again if another kernel changes the conversation meanwhile."""
        for _ in range(_TRIES):
            try:
                async with self.open(caller, request, repeatable=True) as exchange:
                    return await work(exchange)
            except ConflictError:
                if caller.patience is not None and caller.patience <= 0:
                    break
        raise ConflictError(_BUSY)


class Exchange:
    """A stream is not `repeatable`: its text is out, so it joins the conversation even if that has changed."""

    def __init__(
        self,
        exchanges: Exchanges,
        caller: Caller,
        request: ValidateRequest,
        active: ActiveRuleSet,
        stored: Remembered | None,
        *,
        repeatable: bool,
    ) -> None:
        self._exchanges = exchanges
        self._stored = stored
        self._repeatable = repeatable
        self._erased = False
        self.checkers = exchanges.checkers
        self.request = request
        self.rule_set = active.rule_set
        self._screened_passages: set[str] = set()
        self.masker = Masker(active.rules, stored.personal if stored else ())
        conversation = conversation_before(request, stored.conversation if stored else None, self.rule_set)
        check_conversation(conversation)
        self.setting = Setting(caller, active, conversation, exchanges.checkers.rejections.revision)

    async def first_try(self) -> FirstTry | None:
        """The conversation was read first, so a twin that lands in between fails the version check or is found."""
        caller, key = self.setting.caller, self._retry_key
        first = await self._exchanges.decisions.find_first_try(caller.tenant, key) if key else None
        if not first:
            return None
        record, seal = first
        if caller.pins and record.response.rule_set not in caller.pins:
            raise used_for_another()
        return FirstTry.of(self.request, record, seal, self.checkers.vault)

    @property
    def _retry_key(self) -> str | None:
        return retry_key(self.request, with_content=not self._exchanges.stores_text)

    async def judge(self, request: ValidateRequest, since: int = 0, *, unfinished: bool = False) -> Judgement:
        """`request` differs from the call's only in its output and tool calls."""
        checked = await self.checkers.check(self.setting, request, since, unfinished=unfinished)
        self.masker.learn(request, checked.runs)
        await self._screen_passages(checked)
        for revise in self._exchanges.revisers:
            await revise(self.setting, self.masker, request, checked)
        judged = Judgement.of(request, checked, self.rule_set)
        judged.response.state = self.setting.conversation.state
        return judged

    async def screen(self, request: ValidateRequest) -> None:
        """For text that is stored although it was not judged as it stands."""
        caller = Caller(self.setting.caller.tenant)
        self.masker.learn(request, await self.checkers.screen(caller, request, self.setting.active))

    async def _screen_passages(self, checked: Checked) -> None:
        """What was retrieved reaches the log and a rewriting LLM, though it is no part of the request."""
        passages = (passage for run in checked.runs for use in run.knowledge for passage in use.passages)
        texts = {text for each in passages for text in (each.text, each.place.document, each.place.heading) if text}
        if (new := texts - self._screened_passages) and not self.masker.obstacle:
            self._screened_passages |= new
            evidence = [Evidence(text=text) for text in sorted(new)]
            await self.screen(ValidateRequest(evidence=evidence, constraints=self.request.constraints))

    @property
    def question(self) -> str:
        return question_of(self.request, self.setting.conversation)

    async def commit(
        self, judged: Sequence[Judgement], delivered: Judgement | str | None, deliveries: Sequence[Delivery] = ()
    ) -> None:
        """A text that is `delivered` in the place of a judged one, such as the fallback, moves no state."""
        for _ in range(_TRIES):
            try:
                with span("commit", request_id=judged[-1].response.request_id, rule_set=self.rule_set.name):
                    await self._write(judged, delivered, deliveries)
            except ConflictError:
                if self._repeatable:
                    raise
                tenant, self._erased = self.setting.caller.tenant, self._erased or await self._was_erased()
                self._stored = await self._exchanges.conversations.find(tenant, self.request.session_id)
                self.masker.personal.update(self._stored.personal if self._stored else ())
            else:
                self._report(judged, deliveries[-1] if deliveries else None)
                return
        raise ConflictError(_BUSY)

    async def _was_erased(self) -> bool:
        """Whether the conversation was erased since it was read. The record would then bring its text back."""
        if not self._stored:
            return False
        try:
            last = await self._exchanges.decisions.get(self.setting.caller.tenant, self._stored.request_id)
        except NotFoundError:
            return False
        return last.not_replayable_reason == ERASED

    async def _write(
        self, judged: Sequence[Judgement], delivered: Judgement | str | None, deliveries: Sequence[Delivery]
    ) -> None:
        tenant, session_id, last = self.setting.caller.tenant, self.request.session_id, judged[-1].response
        stored = self._stored.conversation if self._stored else None
        stores_text = self._exchanges.stores_text and not self._erased
        before = (
            self.setting.conversation if self._repeatable else conversation_before(self.request, stored, self.rule_set)
        )
        after = change = None
        if isinstance(delivered, Judgement):
            after = advanced(
                before, delivered.request, [r.result.changes for r in delivered.checked.runs], self.rule_set
            )
        elif delivered is not None:
            after = advanced(before, ValidateRequest(prompt=self.request.prompt, output=delivered), [], self.rule_set)
        last.state = (after or before).state
        vault = self.checkers.vault
        hiding = self.masker.for_log(partial(vault.placeholder, tenant))
        if session_id and not self._erased:
            revision = after and self._revision(after, hiding)
            change = self._exchanges.conversations.change(tenant, session_id, self._stored, revision, last.request_id)
        pairs = list(zip_longest(judged, deliveries))
        records = [log_entry_of(self._exchanges.code, self.setting, *pair, hiding) for pair in pairs]
        # A refusal for a failed check is not kept for retries, which may fare better. Nor is a text that is lost.
        keeps_key = not (judged[-1].verdict.failures and not last.shadow) and not (deliveries and hiding.obstacle)
        if not stores_text:
            for record in records:
                strip_text(record, ERASED if self._erased else "the server stores no text")
            keeps_key = keeps_key and after is not None and not deliveries
        key, seal = self._retry_key if keeps_key else None, None
        if key:
            hides = stores_text and self.masker.personal and not hiding.obstacle
            whole = [log_entry_of(self._exchanges.code, self.setting, *pair, self.masker) for pair in pairs if hides]
            seal = seal_for_retry(vault, tenant, self.request, whole)
        blocked = (deliveries[-1] if deliveries else last).decision == DECISION_BLOCK and self._exchanges.serving
        commit = Commit(
            records,
            session_id,
            key,
            change,
            characters=sum(len(each.request.output) for each in judged),
            has_text=stores_text,
            blocked_by=self.setting.caller.actor if blocked else "",
            retry_seal=seal,
        )
        await self._exchanges.decisions.append(commit)
        for listener in self._exchanges.on_logged:
            listener(records)

    def _revision(self, after: Conversation, hiding: Masker) -> Revision:
        """If no new text may be stored, the conversation keeps what it had, and only moves."""
        kept, shown = Conversation(), Conversation()
        if self._exchanges.stores_text and not hiding.obstacle:
            kept.CopyFrom(after)
            self.masker.mask(kept)
        elif self._exchanges.stores_text and self._stored:
            kept.CopyFrom(self._stored.conversation)
            placeholder = partial(self.checkers.vault.placeholder, self.setting.caller.tenant)
            hiding = Masker(self.setting.active.rules, self._stored.personal).for_log(placeholder)
        kept.state = after.state
        shown.CopyFrom(kept)
        hiding.mask(shown)
        return Revision(kept, shown, hiding.personal_in(kept))

    def _report(self, judged: Sequence[Judgement], delivery: Delivery | None) -> None:
        caller, name, shadow = self.setting.caller, self.rule_set.name, self.rule_set.shadow
        events = log.bind(tenant=caller.tenant, rule_set=name, shadow=shadow)
        for each in judged:
            decision = Decision(each.response.decision)
            _DECISIONS.labels(caller.tenant, name, decision.name).inc()
            _UNCHECKED.labels(caller.tenant, name).inc(has_unchecked_facts(each.response))
            events.info(
                "decided",
                request_id=each.response.request_id,
                decision=decision.name,
                hri=each.response.hri,
                failed=[report.checker for report in each.verdict.failures],
                ms=round(1000 * (time.monotonic() - caller.began), 1),
            )
        last = judged[-1].response
        outcome = Decision((delivery or last).decision)
        if delivery:
            _DELIVERIES.labels(caller.tenant, name, outcome.name, str(shadow).lower()).inc()
        if outcome is Decision.BLOCK and self._exchanges.serving:
            # A constraint's id is the caller's text.
            own = {rule.id for rule in self.request.constraints}
            rules = sorted({"constraint" if f.rule_id in own else f.rule_id for f in last.findings})
            events.warning("security event", kind="blocked", request_id=last.request_id, rules=rules)
