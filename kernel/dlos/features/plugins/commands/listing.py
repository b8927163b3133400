"""`dlos plugin list` and `reload`: each plugin's version, source and health."""

import logging
from argparse import Namespace
from collections.abc import Sequence

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect
from dlos.cli.terminal import print_table, printable
from dlos.config import Config
from dlos.features.plugins.health import list_plugins
from dlos.logs import configure_logs
from dlos.rules.files import load_rule_sets
from dlos.supervisor.supervisor import Supervisor
from dlos_sdk.v1.plugins_pb2 import ListPluginsRequest, Plugin, PluginHealth, ReloadPluginRequest


async def run(options: Namespace, config: Config) -> int:
    plugins = await (_of_server(options, config) if options.server else _started_here(config))
    if options.json:
        for plugin in plugins:
            print(to_json(plugin))
        return 0
    rows = [
        (p.name, p.manifest.version or None, _health(p), p.source or None, " ".join(p.rule_sets) or None)
        for p in plugins
    ]
    print_table(("plugin", "version", "health", "source", "rule sets"), rows, justify="left")
    for plugin in plugins:
        if plugin.cause:
            print(printable(f"\n{plugin.name}: {plugin.cause}"))
    return 0


async def _of_server(options: Namespace, config: Config) -> Sequence[Plugin]:
    async with connect(options, config, None) as connection:
        if options.action == "reload":
            return [(await connection.call(ReloadPluginRequest(name=options.name))).plugin]
        return list((await connection.call(ListPluginsRequest())).plugins)


async def _started_here(config: Config) -> Sequence[Plugin]:
    """Only starting a plugin tells whether it loads."""
    # The list says it all.
    configure_logs(readable=True, level=logging.CRITICAL)
    rule_sets = list(load_rule_sets(config.rules).values())
    supervisor = Supervisor(lambda: config.plugins)
    try:
        named = {name for rule_set in rule_sets for name in rule_set.active_checkers}
        await supervisor.start(named | {plugin.name for plugin in await supervisor.statuses()})
        return (await list_plugins(supervisor, rule_sets)).plugins
    finally:
        await supervisor.close()


def _health(plugin: Plugin) -> str:
    return PluginHealth.Name(plugin.health).removeprefix("PLUGIN_HEALTH_").replace("_", " ").lower()
