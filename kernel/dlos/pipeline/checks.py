"""Analyses a request once, and asks all of a rule set's checkers at once, under one deadline."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from dlos.core.rule_set import CheckerRule, RuleSet
from dlos.inference.host import HostService
from dlos.pipeline.caller import Caller
from dlos.pipeline.check_run import CheckRun, failed_run, run_check
from dlos.pipeline.limits import default_timeout
from dlos.pipeline.rejections import RejectionIndex
from dlos.pipeline.rule_book import ActiveRuleSet
from dlos.pipeline.rules import constraint_id
from dlos.supervisor.pool import CheckerPool
from dlos.supervisor.supervisor import Supervisor
from dlos.text.analysis import Analyser
from dlos.text.required import set_aside_required
from dlos_sdk.v1.checker_pb2 import CheckRequest, Conversation, Span
from dlos_sdk.v1.validate_pb2 import ValidateRequest

# The part of the caller's time that is kept for logging and answering, so that a slow checker gives a decision.
_ANSWER_SHARE, _MIN_ANSWER_SECONDS, _MAX_ANSWER_SECONDS = 0.1, 0.01, 1.0


@dataclass(frozen=True)
class Checked:
    runs: list[CheckRun]
    models: Mapping[str, str]
    feedback_revision: int


@dataclass(frozen=True)
class Checkers:
    analyser: Analyser
    supervisor: Supervisor
    host: HostService
    rejections: RejectionIndex

    async def check(
        self, caller: Caller, request: ValidateRequest, conversation: Conversation, active: ActiveRuleSet
    ) -> Checked:
        rules = {self.supervisor.pools[name]: rule for name, rule in active.rule_set.active_checkers.items()}
        revision = self.rejections.revision
        runs = await self._run(caller, request, conversation, active, rules, revision)
        models = {role: version for run in runs for role, version in run.model_versions.items()}
        return Checked(runs, models | {"grammar": self.analyser.version}, revision)

    async def screen(self, caller: Caller, request: ValidateRequest, active: ActiveRuleSet) -> list[CheckRun]:
        """Asks only the checkers that screen, or that might."""
        pools = ((self.supervisor.pools[name], rule) for name, rule in active.rule_set.active_checkers.items())
        rules = {pool: rule for pool, rule in pools if not pool.manifest or pool.manifest.screening}
        return await self._run(caller, request, Conversation(), active, rules, 0)

    async def _run(
        self,
        caller: Caller,
        request: ValidateRequest,
        conversation: Conversation,
        active: ActiveRuleSet,
        rules: Mapping[CheckerPool, CheckerRule],
        revision: int,
    ) -> list[CheckRun]:
        rule_set = active.rule_set
        usual_timeout = default_timeout(request, conversation)
        deadline = _deadline(caller, rule_set, usual_timeout)

        def prepare() -> CheckRequest:
            call = CheckRequest(
                request=request,
                analysis=self.analyser.analyse(request, conversation, caller.tenant, deadline),
                span=Span(end=len(request.output)),
                conversation=conversation,
                profile=rule_set.profile,
                tenant=caller.tenant,
                rules=active.rules,
            )
            set_aside_required(call.analysis, request.output, active.rules.policy)
            return call

        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                call = await asyncio.to_thread(prepare)
        except TimeoutError:
            return [failed_run(pool, "the deadline passed before the text had been read") for pool in rules]
        call.request.require_evidence |= rule_set.require_evidence
        for index, constraint in enumerate(call.request.constraints):
            constraint.id = constraint_id(index, constraint)
        call.has_rejections = self.rejections.has_any(caller.tenant, rule_set.name, revision)
        recall = partial(self.rejections.recall, caller.tenant, rule_set.name, revision)
        checks = [
            asyncio.create_task(run_check(pool, self.host, recall, rule, call, deadline, usual_timeout))
            for pool, rule in rules.items()
        ]
        try:
            return await asyncio.gather(*checks)
        finally:
            for check in checks:
                check.cancel()


def _deadline(caller: Caller, rule_set: RuleSet, usual_timeout: float) -> float:
    """With no timeout of the caller's, time spent waiting for the conversation does not count."""
    if caller.timeout is None:
        own_timeouts = ((rule.timeout_ms or 0) / 1000 for rule in rule_set.active_checkers.values())
        return time.monotonic() + max(usual_timeout, *own_timeouts)
    kept = min(max(_ANSWER_SHARE * caller.timeout, _MIN_ANSWER_SECONDS), _MAX_ANSWER_SECONDS)
    return caller.began + caller.timeout - kept
