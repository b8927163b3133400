"""Validate: analyse once, ask every checker at once, decide, log, answer."""

import asyncio
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import structlog
from prometheus_client import Counter

from dlos.core.errors import BadRequestError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.core.verdict import decide
from dlos.inference.host import HostService
from dlos.pipeline.answer import answer
from dlos.pipeline.checks import CheckRun, failed_run, run_check
from dlos.pipeline.limits import check_limits, default_timeout
from dlos.pipeline.record import record_of
from dlos.store.decisions import DecisionLog
from dlos.supervisor.supervisor import Supervisor
from dlos.text.analysis import analyse, conversation_of
from dlos.text.grammar import Grammar
from dlos_sdk.v1.checker_pb2 import CheckRequest, Conversation, Span
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse

DEFAULT_TENANT = "default"
# The part of the caller's time that is kept for logging and answering, so that a slow checker gives a decision.
_ANSWER_SHARE, _MIN_ANSWER_SECONDS, _MAX_ANSWER_SECONDS = 0.1, 0.01, 1.0

_DECISIONS = Counter("dlos_decisions", "Decisions", ["tenant", "rule_set", "decision"])

log = structlog.get_logger()


@dataclass(frozen=True)
class Caller:
    tenant: str = DEFAULT_TENANT
    timeout: float | None = None
    """Seconds until the caller stops waiting."""


@dataclass(frozen=True)
class Validator:
    rule_sets: Mapping[str, Mapping[str, RuleSet]]
    """The active ones, by tenant and name."""
    default_rule_set: str
    grammar: Grammar
    supervisor: Supervisor
    host: HostService
    decisions: DecisionLog

    async def validate(self, caller: Caller, request: ValidateRequest) -> ValidateResponse:
        began = time.monotonic()
        check_limits(request)
        rule_set = self._rule_set(caller.tenant, request.rule_set or self.default_rule_set)
        conversation = conversation_of(request)
        runs = await self._check(caller, request, conversation, rule_set, began)

        verdict = decide(rule_set, [run.report() for run in runs])
        response = answer(uuid.uuid4().hex, request.output, rule_set, verdict, {run.checker: run for run in runs})
        models = {role: version for run in runs for role, version in run.model_versions.items()}
        models["grammar"] = self.grammar.version
        await self.decisions.append(record_of(caller.tenant, request, conversation, response, runs, models))

        _DECISIONS.labels(caller.tenant, rule_set.name, verdict.decision.name).inc()
        log.info(
            "decided",
            request_id=response.request_id,
            tenant=caller.tenant,
            rule_set=rule_set.name,
            decision=verdict.decision.name,
            hri=verdict.scores.hri,
            failed=[report.checker for report in verdict.failures],
            ms=round(1000 * (time.monotonic() - began), 1),
        )
        return response

    def _rule_set(self, tenant: str, name: str) -> RuleSet:
        rule_sets = self.rule_sets[tenant]
        if name not in rule_sets:
            raise BadRequestError("rule_set", f"there is no rule set {name!r}; {suggestion(name, rule_sets)}")
        return rule_sets[name]

    async def _check(
        self, caller: Caller, request: ValidateRequest, conversation: Conversation, rule_set: RuleSet, began: float
    ) -> list[CheckRun]:
        usual_timeout = default_timeout(request)
        deadline = began + _checking_time(caller, rule_set, usual_timeout)
        rules = {self.supervisor.pools[name]: rule for name, rule in rule_set.active_checkers.items()}
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                analysis = await asyncio.to_thread(analyse, self.grammar, request, conversation, deadline)
        except TimeoutError:
            return [failed_run(pool, "the deadline passed while the text was being read") for pool in rules]
        call = CheckRequest(
            request=request,
            analysis=analysis,
            span=Span(end=len(request.output)),
            conversation=conversation,
            profile=rule_set.profile,
            tenant=caller.tenant,
        )
        call.request.require_evidence |= rule_set.require_evidence
        checks = [
            asyncio.create_task(run_check(pool, self.host, rule, call, deadline, usual_timeout))
            for pool, rule in rules.items()
        ]
        try:
            return await asyncio.gather(*checks)
        finally:
            for check in checks:
                check.cancel()


def _checking_time(caller: Caller, rule_set: RuleSet, usual_timeout: float) -> float:
    if caller.timeout is None:
        return max(usual_timeout, *((rule.timeout_ms or 0) / 1000 for rule in rule_set.active_checkers.values()))
    return caller.timeout - min(max(_ANSWER_SHARE * caller.timeout, _MIN_ANSWER_SECONDS), _MAX_ANSWER_SECONDS)
