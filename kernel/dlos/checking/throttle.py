"""Lets only as many checks begin as the cores can finish.

With more at once, all of them would be slow, run out of time together, and leave no time to refuse further calls.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dlos.calls.caller import Caller
from dlos.core.errors import OverloadedError

_TURNS_PER_CORE = 2
# After this a check gives its turn away and goes on, so that long texts do not hold up short ones. Each
# check that runs without a turn makes it longer, or slowness would let more begin, and so feed itself.
_TURN_SECONDS = 1
_LOOK_SECONDS = 0.05
# Below this share of its first two cores, the process is waiting for others, such as a remote plugin.
_IDLE_SHARE = 0.4


class Throttle:
    def __init__(self, cores: int) -> None:
        self._turns = self._free = _TURNS_PER_CORE * cores
        self._running = 0
        self._idle_below = _IDLE_SHARE * min(cores, 2)
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._watcher: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def turn(self, caller: Caller) -> AsyncIterator[None]:
        """A caller who has spent half of its time here is refused, which is better than a failed check."""
        await self._wait(caller)
        held = True

        def release() -> None:
            nonlocal held
            if held:
                held = False
                self._release()

        self._running += 1
        timer = asyncio.get_running_loop().call_later(_TURN_SECONDS * max(1, self._running - self._turns + 1), release)
        try:
            yield
        finally:
            self._running -= 1
            timer.cancel()
            release()

    async def _wait(self, caller: Caller) -> None:
        if self._free > 0:
            self._free -= 1
            return
        self._waiting.append(called := asyncio.get_running_loop().create_future())
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            async with asyncio.timeout(caller.patience if caller.in_queue else None):
                await called
        except (TimeoutError, asyncio.CancelledError) as error:
            if not called.cancelled():
                self._release()
            if isinstance(error, TimeoutError):
                raise OverloadedError("the queue is too long for this call's deadline; try again shortly") from None
            raise

    def _release(self) -> None:
        self._free += 1
        if self._free > 0:
            self._call_next()

    def _call_next(self) -> None:
        while self._waiting:
            if not (called := self._waiting.popleft()).cancelled():
                self._free -= 1
                called.set_result(None)
                return

    async def _watch(self) -> None:
        """While the turns are held by checks that only wait, it lends further ones, and more each time."""
        loan = 0
        while self._waiting:
            began, used = time.monotonic(), time.process_time()
            await asyncio.sleep(_LOOK_SECONDS)
            idle = time.process_time() - used < self._idle_below * (time.monotonic() - began)
            loan = min(2 * loan + 1, len(self._waiting)) if idle else 0
            for _ in range(loan):
                self._call_next()
