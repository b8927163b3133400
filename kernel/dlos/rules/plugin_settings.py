"""What rule sets ask of their plugins, and listing and reloading those."""

from collections.abc import Iterable

import structlog
from google.protobuf.json_format import MessageToDict

from dlos.core.errors import BadRequestError, RefusedError, SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.supervisor.supervisor import Supervisor
from dlos_sdk.v1.checker_pb2 import Manifest
from dlos_sdk.v1.plugins_pb2 import PLUGIN_HEALTH_READY, ListPluginsResponse, Plugin, ReloadPluginResponse

log = structlog.get_logger()


def check_settings(rule_sets: Iterable[RuleSet], manifest: Manifest) -> None:
    name, schema = manifest.name, manifest.settings_schema
    for rule_set in rule_sets:
        rule = rule_set.active_checkers.get(name)
        if rule and schema and (rule.settings or "required" in schema):
            # Imported here because most starts have no settings to check.
            import jsonschema
            import referencing.exceptions

            try:
                # With no registry of its own, it would fetch whatever address a `$ref` names.
                jsonschema.validate(rule.settings, MessageToDict(schema), registry=referencing.Registry())
            except jsonschema.ValidationError as error:
                place = ".".join(["checkers", name, "settings", *map(str, error.absolute_path)])
                raise SetupError(f"rule set {rule_set.name}: {place}: {error.message}") from None
            except jsonschema.SchemaError as error:
                raise SetupError(f"plugin {name}: its settings schema is invalid: {error.message}") from None
            except (referencing.exceptions.Unresolvable, RecursionError):
                raise SetupError(f"plugin {name}: its settings schema has a $ref that leads nowhere") from None


def check_files(rule_sets: Iterable[RuleSet], manifest: Manifest) -> None:
    """Refuses what has lost its meaning. A stored version cannot be mended, so only files are held to this."""
    name, properties = manifest.name, MessageToDict(manifest.settings_schema).get("properties", {})
    for rule_set in (each for each in rule_sets if name in each.active_checkers):
        rule, place = rule_set.active_checkers[name], f"rule set {rule_set.name}: checkers.{name}"
        for key in rule.settings:
            if isinstance(schema := properties.get(key), dict) and schema.get("deprecated"):
                raise SetupError(f"{place}.settings.{key}: {schema.get('description', 'has no effect; delete it')}")
        if manifest.features and (odd := sorted(rule.calibration.features.keys() - set(manifest.features))):
            raise SetupError(
                f"{place}.calibration.features: there is no feature {odd[0]!r}. Delete it, or have `dlos evolve` fit "
                f"the calibration again; the features are {', '.join(manifest.features)}"
            )
        if not rule.calibration.is_identity and rule.calibration.generation != manifest.generation:
            log.warning(
                "a calibration is set aside, since it is for another generation of its checker",
                rule_set=rule_set.name,
                checker=name,
                remedy=f"measure it again, and then add generation = {manifest.generation} to it",
            )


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
