"""Runs the plugins that the rule sets name, and no others."""

import asyncio
import itertools
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from dlos.config import PluginSettings, PluginSource
from dlos.core.errors import SetupError
from dlos.supervisor.breaker import Breaker
from dlos.supervisor.child import Child
from dlos.supervisor.discovery import Sources
from dlos.supervisor.endpoint import Endpoint
from dlos.supervisor.pool import CheckerPool
from dlos.supervisor.remote import Remote
from dlos.supervisor.vetting import Vet
from dlos_sdk.v1.checker_pb2 import Manifest
from dlos_sdk.v1.plugins_pb2 import PLUGIN_HEALTH_OFF, Plugin

# A socket's whole path may have 107 bytes.
_MAX_FOLDER_BYTES = 70


class Supervisor:
    """`read_settings` is asked again for each plugin that is added or reloaded."""

    def __init__(self, read_settings: Callable[[], PluginSettings]) -> None:
        self._read_settings = read_settings
        self._settings = read_settings()
        parent = None if len(tempfile.gettempdirb()) <= _MAX_FOLDER_BYTES else "/tmp"
        # Only this user can enter the folder, which is what keeps the sockets private.
        self._sockets = tempfile.TemporaryDirectory(prefix="dlos-", dir=parent)
        self._serial = itertools.count()
        self._draining: set[asyncio.Task[None]] = set()
        self._reloading = asyncio.Lock()
        self.host_address = self.private_address("host")
        self.remote_host_address = ""
        self.vet: Vet = lambda _: None
        """Asked at every start, since a plugin can come up, or change, long after its rule sets were loaded."""
        self.reloads = Counter[str]()
        self.pools: dict[str, CheckerPool] = {}
        """A pool that has been replaced closes once it is idle, so look one up just before each call."""

    @property
    def manifests(self) -> dict[str, Manifest]:
        """Of the plugins that have started."""
        return {name: pool.manifest for name, pool in self.pools.items() if pool.manifest}

    def private_address(self, name: str) -> str:
        return f"unix:{self._sockets.name}/{name}"

    async def start(self, names: Iterable[str]) -> None:
        """A plugin that cannot start fails its own checks and leaves other rule sets working."""
        wanted = set(names)
        if new := sorted(wanted - self.pools.keys()):
            self._settings = self._read_settings()
            self.pools |= {name: self._new_pool(name) for name in new}
        await asyncio.gather(*(self.pools[name].settled() for name in wanted))

    async def reload(self, name: str, vet: Vet) -> None:
        """The old processes answer until the new ones do. Raises SetupError, and changes nothing, if those do not."""
        async with self._reloading:
            self._settings = self._read_settings()
            spare: CheckerPool | None = (pool := self._new_pool(name))
            try:
                await pool.settled()
                if pool.obstacle or not pool.manifest:
                    raise SetupError(f"the plugin {name} is refused: {pool.obstacle}")
                vet(pool.manifest)
                spare, self.pools[name] = self.pools.get(name), pool
                self.reloads[name] += 1
            finally:
                if spare:
                    task = asyncio.create_task(spare.drain())
                    self._draining.add(task)
                    task.add_done_callback(self._draining.discard)

    async def statuses(self) -> list[Plugin]:
        sources = await asyncio.to_thread(Sources, self._settings)
        return [
            self.pools[name].status()
            if name in self.pools
            else Plugin(name=name, source=sources.describe(name), health=PLUGIN_HEALTH_OFF)
            for name in sorted(sources.names | self.pools.keys())
        ]

    async def close(self) -> None:
        # A task that has not begun would be cancelled without closing its pool.
        await asyncio.sleep(0)
        for task in self._draining:
            task.cancel()
        await asyncio.gather(*self._draining, *(pool.close() for pool in self.pools.values()), return_exceptions=True)
        self._sockets.cleanup()

    def _new_pool(self, name: str) -> CheckerPool:
        settings = self._settings
        source = settings.sources.get(name, PluginSource())
        command: list[str] = []

        async def new_endpoint() -> Endpoint:
            """Looks for it until it is found, since it may be installed later."""
            if not command and not (source.address and pool.source):
                sources = await asyncio.to_thread(Sources, settings)
                pool.source = sources.describe(name)
                command[:] = [] if source.address else sources.command(name)
            if source.address:
                return Remote(name, source, settings.folder, self.vet)
            return Child(name, command, Path(self._sockets.name, str(next(self._serial))), settings)

        size = source.processes or (1 if source.address else settings.processes)
        pool = CheckerPool(
            name, new_endpoint, size, Breaker(settings.cut_off_after), self.vet, remote=bool(source.address)
        )
        return pool
