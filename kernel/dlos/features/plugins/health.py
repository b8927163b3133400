"""Lists the plugins with their health, and reloads one."""

from collections.abc import Iterable

from dlos.core.errors import BadRequestError, RefusedError, SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.rules.plugin_settings import check_settings
from dlos.supervisor.supervisor import Supervisor
from dlos_sdk.v1.plugins_pb2 import PLUGIN_HEALTH_READY, ListPluginsResponse, Plugin, ReloadPluginResponse


async def list_plugins(
    supervisor: Supervisor, rule_sets: list[RuleSet], in_workers: Iterable[Plugin] = ()
) -> ListPluginsResponse:
    """A plugin that is unwell in any worker is shown so."""
    unwell = {plugin.name: plugin for plugin in in_workers if plugin.health != PLUGIN_HEALTH_READY}
    plugins = [unwell.get(plugin.name, plugin) for plugin in await supervisor.statuses()]
    return ListPluginsResponse(plugins=[_with_users(plugin, rule_sets) for plugin in plugins])


async def reload_plugin(supervisor: Supervisor, rule_sets: list[RuleSet], name: str) -> ReloadPluginResponse:
    if name not in supervisor.pools:
        raise BadRequestError("name", f"no rule set names {name[:100]!r}; {suggestion(name, supervisor.pools)}")
    try:
        await supervisor.reload(name, lambda manifest: check_settings(rule_sets, manifest))
    except SetupError as error:
        raise RefusedError(f"{error}. Nothing was changed") from None
    return ReloadPluginResponse(plugin=_with_users(supervisor.pools[name].status(), rule_sets))


def _with_users(plugin: Plugin, rule_sets: list[RuleSet]) -> Plugin:
    plugin.rule_sets.extend(sorted(each.name for each in rule_sets if plugin.name in each.active_checkers))
    return plugin
