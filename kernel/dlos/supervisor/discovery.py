"""Lists the installed plugins. Only a plugin's own process imports it."""

from collections import defaultdict
from importlib.metadata import entry_points

from dlos.core.schema import suggestion
from dlos_sdk.plugin import ENTRY_POINT_GROUP


class InstalledPlugins:
    def __init__(self) -> None:
        self._packages: dict[str, list[str]] = defaultdict(list)
        for entry in entry_points(group=ENTRY_POINT_GROUP):
            self._packages[entry.name].append(entry.dist.name if entry.dist else entry.value)

    def obstacle(self, name: str) -> str | None:
        """Why the plugin cannot be started, if it cannot."""
        packages = self._packages.get(name)
        if not packages:
            return f"no plugin named {name!r} is installed; {suggestion(name, self._packages)}"
        if len(packages) > 1:
            return f"the packages {' and '.join(sorted(packages))} each have a plugin named {name!r}; uninstall one"
        return None
