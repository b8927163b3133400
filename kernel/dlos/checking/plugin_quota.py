"""Keeps a slow plugin from filling the places that other rule sets need."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager

from dlos.calls.caller import Caller
from dlos.core.errors import OverloadedError


class PluginQuota:
    """Streams are admitted in greater numbers than can be checked at once, so their checks wait here."""

    def __init__(self, count: int) -> None:
        self._all = asyncio.Semaphore(count)
        self._share = count - count // 4
        self._shares: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(self._share))

    @asynccontextmanager
    async def taken(self, caller: Caller, optional_plugins: Collection[str]) -> AsyncIterator[None]:
        """Each plugin that some rule set does without gets three quarters of the places at most."""
        async with AsyncExitStack() as stack:
            for name in sorted(optional_plugins):
                if caller.in_queue and self._shares[name].locked():
                    raise OverloadedError(f"{self._share} calls wait for the plugin {name}; try again shortly")
                await stack.enter_async_context(self._shares[name])
            async with self._all:
                yield
