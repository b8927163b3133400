"""Analyses a request once, and asks all of a rule set's checkers at once, under one deadline."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from prometheus_client import Metric

from dlos.calls.caller import Caller
from dlos.calls.limits import default_timeout
from dlos.checking.check_run import CheckRun, failed_run, run_check
from dlos.checking.plugin_quota import PluginQuota
from dlos.checking.provenance import Hearsay
from dlos.checking.rejections import RejectionIndex
from dlos.checking.retriever import Retriever, question_in
from dlos.checking.screened import hides_values, revealed, screened, scrubbed
from dlos.checking.throttle import Throttle
from dlos.core.rule_set import CheckerRule, RuleSet
from dlos.inference.host import HostService
from dlos.inference.scheduler import Scheduler
from dlos.rules.book import ActiveRuleSet, RuleBook
from dlos.rules.policy import constraint_id
from dlos.store.vault import Vault
from dlos.supervisor.supervisor import Supervisor
from dlos.supervisor.vetting import CheckFailedError
from dlos.text.analysis import Analyser
from dlos.text.required import set_aside_required
from dlos.traces import span
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.checker_pb2 import CheckRequest, Conversation, Span
from dlos_sdk.v1.decision_pb2 import Opinion
from dlos_sdk.v1.host_pb2 import Rejection
from dlos_sdk.v1.plugins_pb2 import Plugin
from dlos_sdk.v1.validate_pb2 import ValidateRequest

# The part of the caller's time that is kept for logging and answering, so that a slow checker gives a decision.
_ANSWER_SHARE, _MIN_ANSWER_SECONDS, _MAX_ANSWER_SECONDS = 0.1, 0.01, 1.0
_LATE = "the deadline passed before the text had been read"


@dataclass
class Setting:
    """What stays the same while one call has several texts checked."""

    caller: Caller
    active: ActiveRuleSet
    conversation: Conversation
    feedback_revision: int
    context: Analysis | None = None
    """The analysis of all but the output, once the first check has made it."""
    worker: int | None = None
    """Who made the first check, and so has the rest of the call in its caches."""
    opinions: dict[str, Opinion] = field(default_factory=dict)
    """The LLM's second opinions so far, by their keys."""
    is_replay: bool = False
    """Whether those are all that there will be."""


@dataclass(frozen=True)
class Checked:
    runs: list[CheckRun]
    models: Mapping[str, str]
    analysis: Analysis
    """Of the output alone."""


class Elsewhere(Protocol):
    """Further processes that check in the kernel's place."""

    async def check(
        self, setting: Setting, request: ValidateRequest, since: int, *, unfinished: bool, only: Collection[str]
    ) -> Checked | None:
        """None if it has to be checked here."""

    async def metrics(self) -> list[Metric]: ...

    async def statuses(self) -> list[Plugin]: ...


@dataclass
class Checkers:
    analyser: Analyser
    supervisor: Supervisor
    host: HostService
    scheduler: Scheduler
    rejections: RejectionIndex
    book: RuleBook
    quota: PluginQuota
    retriever: Retriever
    throttle: Throttle
    vault: Vault
    elsewhere: Elsewhere | None = None

    async def check(
        self, setting: Setting, request: ValidateRequest, since: int, *, unfinished: bool, only: Collection[str] = ()
    ) -> Checked:
        """Judges the output from the offset `since`, by all the rule set's checkers unless `only` names some."""
        checkers = setting.active.rule_set.active_checkers
        rules = {name: checkers[name] for name in only or checkers}
        async with self.quota.taken(setting.caller, self.book.optional_plugins(rules)):
            if self.elsewhere and (
                checked := await self.elsewhere.check(setting, request, since, unfinished=unfinished, only=list(rules))
            ):
                return checked
            # A call that has begun is finished first.
            async with self.throttle.turn(setting.caller) if setting.context is None else nullcontext():
                runs, analysis = await self._run(setting, request, rules, since, unfinished=unfinished)
        models = {role: version for run in runs for role, version in run.model_versions.items()}
        return Checked(runs, models | {"grammar": self.analyser.version}, analysis)

    async def screen(self, caller: Caller, request: ValidateRequest, active: ActiveRuleSet) -> list[CheckRun]:
        """Asks only the checkers that screen, or that might."""
        pools = self.supervisor.pools
        rules = {name: rule for name, rule in active.rule_set.active_checkers.items() if pools[name].may_screen}
        runs, _ = await self._run(Setting(caller, active, Conversation(), 0), request, rules, 0, unfinished=False)
        return runs

    async def _run(
        self,
        setting: Setting,
        request: ValidateRequest,
        rules: Mapping[str, CheckerRule],
        since: int,
        *,
        unfinished: bool,
    ) -> tuple[list[CheckRun], Analysis]:
        caller, active, conversation = setting.caller, setting.active, setting.conversation
        rule_set, revision, pools = active.rule_set, setting.feedback_revision, self.supervisor.pools
        sources = list(dict.fromkeys([*rule_set.knowledge, *request.knowledge]))
        usual_timeout = default_timeout(request, conversation) + self.retriever.seconds_for(sources, request.output)
        deadline = deadline_for(caller, rule_set, usual_timeout)

        def prepare() -> tuple[CheckRequest, Analysis]:
            if setting.context is None:
                setting.context = self.analyser.read_context(request, conversation, caller.tenant, deadline)
            analysis = self.analyser.read_output(request, conversation, deadline)
            call = CheckRequest(
                request=request,
                analysis=setting.context,
                span=Span(start=since, end=len(request.output)),
                conversation=conversation,
                profile=rule_set.profile,
                tenant=caller.tenant,
                rules=active.rules,
                unfinished=unfinished,
                exhaustive=True,
            )
            call.analysis.MergeFrom(analysis)
            set_aside_required(call.analysis, request.output, active.rules.policy)
            return call, analysis

        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                with span("analysis", characters=len(request.output)):
                    call, analysis = await asyncio.to_thread(prepare)
        except TimeoutError:
            return [failed_run(pools[name], _LATE) for name in rules], Analysis()
        call.request.require_evidence |= rule_set.require_evidence
        call.request.knowledge[:] = sources
        question = question_in(request, conversation) if sources else ""
        for index, constraint in enumerate(call.request.constraints):
            constraint.id = constraint_id(index, constraint)
        call.has_rejections = self.rejections.has_any(caller.tenant, rule_set.name, revision)

        async def recall(asking: str, vectors: Sequence[bytes], least: float) -> list[Rejection]:
            found = await self.rejections.recall(caller.tenant, rule_set.name, revision, vectors, least)
            screeners = [name for name in local if pools[name].may_screen]
            if asking in screeners or not any(map(hides_values, found)):
                return found
            screenings = [await asyncio.shield(checks[name]) for name in screeners]
            placeholder = partial(self.vault.placeholder, caller.tenant)
            return await asyncio.to_thread(revealed, found, call, screenings, placeholder)

        async def ask(name: str, sent: CheckRequest, *, screened: bool = False) -> CheckRun:
            retrieve = partial(self.retriever.retrieve, sources, partial(screen, name), question=question)
            given = (self.supervisor, name, self.host, partial(recall, name), retrieve, rules[name], sent)
            return await run_check(*given, deadline, usual_timeout, screened=screened)

        async def screen(asking: str, texts: Sequence[str]) -> list[str]:
            """The texts are screened themselves too, since markup in the output may have hidden a secret."""
            screeners = [name for name in local if pools[name].may_screen]
            if asking in screeners:
                raise CheckFailedError("a checker that screens cannot wait for itself")
            leaving = ValidateRequest(prompt="\n\n".join(texts), constraints=request.constraints)
            screenings = [
                (call.request, [await asyncio.shield(checks[name]) for name in screeners]),
                (leaving, await self.screen(Caller(caller.tenant), leaving, active)),
            ]
            return await asyncio.to_thread(scrubbed, texts, active.rules, screenings)

        async def ask_remote(name: str) -> CheckRun:
            screenings = [await checks[each] for each in local if pools[each].may_screen]
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    sent = await asyncio.to_thread(screened, call, screenings, partial(self._analysis, deadline))
            except (CheckFailedError, TimeoutError) as error:
                return failed_run(pools[name], str(error) if isinstance(error, CheckFailedError) else _LATE)
            return await ask(name, sent, screened=True)

        local = [name for name in rules if not pools[name].remote]
        checks = {name: asyncio.create_task(ask(name, call) if name in local else ask_remote(name)) for name in rules}
        try:
            runs = await asyncio.gather(*checks.values())
        finally:
            for check in checks.values():
                check.cancel()
        if offers := [unit for run in runs for unit in run.result.units if unit.HasField("replacement")]:
            await asyncio.to_thread(Hearsay(request, conversation).refuse_replacements, offers, request.output)
        return runs, analysis

    def _analysis(self, deadline: float, call: CheckRequest) -> Analysis:
        analysis = Analysis()
        analysis.MergeFrom(self.analyser.read_context(call.request, call.conversation, call.tenant, deadline))
        analysis.MergeFrom(self.analyser.read_output(call.request, call.conversation, deadline))
        set_aside_required(analysis, call.request.output, call.rules.policy)
        return analysis


def longest_timeout(rule_set: RuleSet, usual_timeout: float) -> float:
    return max(usual_timeout, *((rule.timeout_ms or 0) / 1000 for rule in rule_set.active_checkers.values()))


def deadline_for(caller: Caller, rule_set: RuleSet, usual_timeout: float) -> float:
    """With no timeout of the caller's, time spent waiting for the conversation does not count."""
    if caller.timeout is None:
        return time.monotonic() + longest_timeout(rule_set, usual_timeout)
    kept = min(max(_ANSWER_SHARE * caller.timeout, _MIN_ANSWER_SECONDS), _MAX_ANSWER_SECONDS)
    return caller.began + caller.timeout - kept
