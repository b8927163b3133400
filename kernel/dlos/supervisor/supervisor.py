"""Runs the plugins that the rule sets name, and no others."""

import asyncio
import itertools
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import structlog

from dlos.config import PluginSettings
from dlos.supervisor.child import Child
from dlos.supervisor.discovery import InstalledPlugins
from dlos.supervisor.pool import CheckerPool

# A socket's whole path may have 107 bytes.
_MAX_FOLDER_BYTES = 70

log = structlog.get_logger()


class Supervisor:
    def __init__(self, settings: PluginSettings) -> None:
        self._settings = settings
        parent = None if len(tempfile.gettempdirb()) <= _MAX_FOLDER_BYTES else "/tmp"
        # Only this user can enter the folder, which is what keeps the sockets private.
        self._sockets = tempfile.TemporaryDirectory(prefix="dlos-", dir=parent)
        self._serial = itertools.count()
        self.host_address = f"unix:{self._sockets.name}/host"
        self.pools: dict[str, CheckerPool] = {}

    async def start(self, names: Iterable[str]) -> None:
        """A plugin that cannot start fails its own checks and leaves other rule sets working."""
        installed = InstalledPlugins()
        for name in sorted(set(names) - self.pools.keys()):
            pool = self.pools[name] = CheckerPool(name)
            pool.obstacle = installed.obstacle(name)
            if pool.obstacle:
                log.error("plugin unavailable", plugin=name, cause=pool.obstacle)
            else:
                pool.start(partial(self._new_child, name), self._settings.processes)
        await asyncio.gather(*(pool.settled() for pool in self.pools.values()))

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self.pools.values()))
        self._sockets.cleanup()

    def _new_child(self, name: str) -> Child:
        return Child(name, Path(self._sockets.name, str(next(self._serial))), self.host_address, self._settings)
