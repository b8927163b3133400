"""Runs one checker for one request. Whatever goes wrong with it becomes its status."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from prometheus_client import Histogram

from dlos.checking.reports import report_of
from dlos.core import units as core
from dlos.core.rule_set import CheckerRule
from dlos.inference.host import HostService
from dlos.inference.scheduler import Grant, Recall, Retrieve
from dlos.supervisor.pool import CheckerPool
from dlos.supervisor.supervisor import Supervisor
from dlos.supervisor.vetting import CheckFailedError
from dlos.traces import annotate, span, trace_headers
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, Manifest
from dlos_sdk.v1.place_pb2 import KnowledgeUse
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_ERROR, CHECK_STATUS_PARTIAL

LATENCY_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_MAX_REASON_CHARACTERS = 1000
_SECONDS = Histogram(
    "dlos_check_seconds", "Time spent waiting for a checker", ["checker", "status"], buckets=LATENCY_BUCKETS
)


@dataclass(frozen=True)
class CheckRun:
    checker: str
    manifest: Manifest | None
    """None if the checker has never started."""
    result: CheckResponse
    seconds: float
    model_versions: dict[str, str]
    may_screen: bool
    knowledge: Sequence[KnowledgeUse] = ()

    @property
    def failed(self) -> bool:
        return self.result.status in (CHECK_STATUS_ERROR, CHECK_STATUS_PARTIAL)

    def report(self) -> core.Report:
        return report_of(self.checker, self.result)


def failed_run(pool: CheckerPool, reason: str) -> CheckRun:
    return CheckRun(pool.name, pool.manifest, _failure(reason), 0, {}, pool.may_screen)


async def run_check(
    supervisor: Supervisor,
    name: str,
    host: HostService,
    recall: Recall,
    retrieve: Retrieve,
    rule: CheckerRule,
    shared: CheckRequest,
    deadline: float,
    usual_timeout: float,
    *,
    screened: bool,
) -> CheckRun:
    """Raises only if the kernel itself cannot serve the request: a full queue, or a model on its way."""
    began, pool = time.monotonic(), supervisor.pools[name]
    if pool.remote and not screened:
        return failed_run(pool, "it became a remote plugin during the call")
    own_timeout = rule.timeout_ms / 1000 if rule.timeout_ms else max(usual_timeout, deadline - began)
    timeout = max(0, min(own_timeout, deadline - began))
    grant = Grant(shared.tenant, shared.profile, began + timeout, recall, retrieve)
    with span(f"check {name}", checker=name), host.token_for(grant) as token:
        grant.trace = trace_headers()
        call = CheckRequest(host_token=token, timeout_ms=min(round(1000 * timeout), 2**32 - 1))
        call.MergeFrom(shared)
        call.host_address = supervisor.remote_host_address if pool.remote else supervisor.host_address
        call.settings.update(rule.settings)
        try:
            async with asyncio.timeout(timeout):
                result = await pool.check(call, own_timeout, lambda: grant.ended or bool(grant.refusal))
        except TimeoutError:
            result = _failure(f"it gave no answer within {1000 * timeout:.0f} ms")
        except CheckFailedError as error:
            result = _failure(str(error))
        status = core.Status(result.status).name.lower()
        annotate(status=status, units=len(result.units), failed=result.status == CHECK_STATUS_ERROR)
    if grant.refusal:
        raise grant.refusal
    result.reason = result.reason[:_MAX_REASON_CHARACTERS]
    result.generation = pool.manifest.generation if pool.manifest else 0
    seconds = time.monotonic() - began
    _SECONDS.labels(pool.name, status).observe(seconds)
    used = list(grant.knowledge.values())
    return CheckRun(pool.name, pool.manifest, result, seconds, grant.model_versions, pool.may_screen, used)


def _failure(reason: str) -> CheckResponse:
    return CheckResponse(status=CHECK_STATUS_ERROR, reason=reason)
