"""Registers the calls on plugins."""

from dlos.api.access import REVIEW, SERVER_ADMIN
from dlos.api.registry import App, Registry
from dlos.calls.caller import Caller
from dlos.features.plugins.health import list_plugins, reload_plugin
from dlos_sdk.v1.plugins_pb2 import ListPluginsRequest, ListPluginsResponse, ReloadPluginRequest, ReloadPluginResponse


def register(registry: Registry) -> None:
    registry.app_calls.add("ListPlugins", "GET /v1/plugins", REVIEW, _list)
    registry.app_calls.add("ReloadPlugin", "POST /v1/plugins/reload", SERVER_ADMIN, _reload)


async def _list(app: App, caller: Caller, _: ListPluginsRequest) -> ListPluginsResponse:
    checkers = app.kernel.checkers
    in_workers = await checkers.elsewhere.statuses() if checkers.elsewhere else []
    return await list_plugins(checkers.supervisor, app.kernel.book.rule_sets(caller.tenant), in_workers)


async def _reload(app: App, caller: Caller, order: ReloadPluginRequest) -> ReloadPluginResponse:
    return await reload_plugin(app.kernel.checkers.supervisor, app.kernel.book.rule_sets(caller.tenant), order.name)
