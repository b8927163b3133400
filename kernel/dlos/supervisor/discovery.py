"""Where each plugin comes from. Only a plugin's own process imports it."""

import sys
from collections import defaultdict
from importlib.metadata import entry_points

from dlos.config import PluginSettings, PluginSource
from dlos.core.schema import suggestion
from dlos.supervisor.vetting import CheckFailedError
from dlos_sdk.plugin import ENTRY_POINT_GROUP


class Sources:
    """As they are now. A configured command or address wins over an entry point."""

    def __init__(self, settings: PluginSettings) -> None:
        self._settings = settings
        self._packages: dict[str, list[str]] = defaultdict(list)
        for entry in entry_points(group=ENTRY_POINT_GROUP):
            self._packages[entry.name].append(f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value)
        self.names = self._packages.keys() | settings.sources.keys()

    def describe(self, name: str) -> str:
        """Without a command's arguments, which might hold a key."""
        source = self._settings.sources.get(name, PluginSource())
        if source.address:
            return f"address {source.address}"
        if source.command:
            return f"command {source.command[0]}"
        return f"package {' and '.join(sorted(self._packages[name]))}" if name in self._packages else ""

    def command(self, name: str) -> list[str]:
        if command := self._settings.sources.get(name, PluginSource()).command:
            return command
        packages = self._packages.get(name)
        if not packages:
            raise CheckFailedError(f"no plugin named {name!r} is installed; {suggestion(name, self.names - {name})}")
        if len(packages) > 1:
            both = " and ".join(sorted(packages))
            raise CheckFailedError(f"the packages {both} each have a plugin named {name!r}; uninstall one")
        return [sys.executable, "-P", "-u", "-m", "dlos_sdk.serve", name]
