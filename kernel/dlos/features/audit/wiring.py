"""Registers the calls on the log and the trail, and starts retention."""

from dlos.api.access import REVIEW, TENANT_ADMIN
from dlos.api.registry import App, Registry
from dlos.features.audit.auditor import Auditor
from dlos.features.audit.retention import retain


def register(registry: Registry) -> None:
    calls = registry.calls_of(Auditor, lambda app: Auditor.of(app.kernel.config, app.kernel.database))
    calls.add("GetDecision", "GET /v1/decisions/{request_id}", REVIEW, Auditor.decision)
    calls.add("ListDecisions", "GET /v1/decisions", REVIEW, Auditor.search)
    calls.add("EraseConversation", "POST /v1/erase", TENANT_ADMIN, Auditor.erase)
    calls.add("ListAudit", "GET /v1/audit", TENANT_ADMIN, Auditor.trail)
    calls.add("VerifyAudit", "GET /v1/audit/verify", TENANT_ADMIN, Auditor.verify)
    registry.on_start.append(_start)


async def _start(app: App) -> None:
    if (kernel := app.kernel).serving:
        kernel.start(retain(kernel.database, kernel.ring, kernel.config.retention))
