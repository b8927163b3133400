"""Registers the calls on keys."""

from dlos.api.access import TENANT_ADMIN, Need
from dlos.api.registry import App, Registry
from dlos.calls.caller import Caller
from dlos.features.access.keys import Keys
from dlos_sdk.v1.access_pb2 import SCOPE_FEEDBACK, SCOPE_REVIEW, SCOPE_VALIDATE, GetCallerRequest, GetCallerResponse


def register(registry: Registry) -> None:
    registry.app_calls.add("GetCaller", "GET /v1/caller", Need((SCOPE_VALIDATE, SCOPE_FEEDBACK, SCOPE_REVIEW)), _caller)
    calls = registry.calls_of(Keys, lambda app: Keys(app.kernel.database, app.kernel.ring))
    calls.add("CreateKey", "POST /v1/keys", TENANT_ADMIN, Keys.create)
    calls.add("ListKeys", "GET /v1/keys", TENANT_ADMIN, Keys.list)
    calls.add("RevokeKey", "POST /v1/keys/revoke", TENANT_ADMIN, Keys.revoke)
    calls.add("GetUsage", "GET /v1/usage", TENANT_ADMIN, Keys.usage)


async def _caller(app: App, caller: Caller, _: GetCallerRequest) -> GetCallerResponse:
    rule_sets = app.kernel.book.names(caller)
    return GetCallerResponse(key=caller.key, tenant=caller.tenant, rule_sets=rule_sets, generates=bool(app.chat))
