"""A checker: a pool of endpoints behind one manifest, kept alive."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import grpc
import structlog
from prometheus_client import Counter, Gauge

from dlos.supervisor.child import Child
from dlos.supervisor.vetting import CheckFailedError, vet_response
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, Manifest

# How long past its own timeout a call may run before its process counts as hung.
_HANG_GRACE_SECONDS = 1.0
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 30.0
# A process that lasted this long, or answered a call, is restarted at once.
_STABLE_SECONDS = 10.0

_RESTARTS = Counter("dlos_plugin_restarts", "Plugin processes that died, hung or failed to start", ["plugin"])
_READY = Gauge("dlos_plugin_ready_processes", "Plugin processes that take calls", ["plugin"])

log = structlog.get_logger()


class CheckerPool:
    def __init__(self, name: str) -> None:
        self.name = name
        self.manifest: Manifest | None = None
        self.obstacle: str | None = None
        """Why calls fail at once instead of waiting for a process."""
        self._ready: list[Child] = []
        self._changed = asyncio.Event()
        self._keepers: list[asyncio.Task[None]] = []
        self._calls: set[asyncio.Task[CheckResponse]] = set()

    def start(self, new_child: Callable[[], Child], size: int) -> None:
        self._keepers = [asyncio.create_task(self._keep_alive(new_child)) for _ in range(size)]

    async def settled(self) -> None:
        """Wait until it takes calls, or is known not to."""
        with contextlib.suppress(CheckFailedError):
            await self._endpoint()

    async def check(self, call: CheckRequest, own_timeout: float) -> CheckResponse:
        """The caller may stop waiting sooner. Only missing `own_timeout` makes a process hung."""
        task = asyncio.create_task(self._call(await self._endpoint(), call, own_timeout))
        self._calls.add(task)
        task.add_done_callback(self._forget)
        response = await asyncio.shield(task)
        assert self.manifest
        vet_response(response, call, self.manifest)
        return response

    async def close(self) -> None:
        tasks = (*self._keepers, *self._calls)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _forget(self, task: asyncio.Task[CheckResponse]) -> None:
        self._calls.discard(task)
        if not task.cancelled():
            task.exception()

    async def _endpoint(self) -> Child:
        while not (alive := [child for child in self._ready if child.alive]):
            # asyncio reports a death only once the pipes close, which a process left behind can put off for ever.
            for dead in self._ready:
                dead.kill()
            if self.obstacle:
                raise CheckFailedError(self.obstacle)
            self._changed.clear()
            await self._changed.wait()
        return min(alive, key=lambda child: child.calls)

    async def _call(self, child: Child, call: CheckRequest, own_timeout: float) -> CheckResponse:
        child.calls += 1
        try:
            response: CheckResponse | None = await child.stub.Check(call, timeout=own_timeout + _HANG_GRACE_SECONDS)
        except grpc.aio.AioRpcError as error:
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                log.error("plugin hung", plugin=self.name)
            elif error.code() is not grpc.StatusCode.UNAVAILABLE:
                raise CheckFailedError(f"it answered {error.code().name}: {error.details()}") from None
            child.kill()
            raise CheckFailedError("its process died during the check") from None
        except asyncio.CancelledError:
            # Closing a dead child's channel cancels the calls on it.
            if child.alive:
                raise
            raise CheckFailedError("its process died during the check") from None
        finally:
            child.calls -= 1
        if response is None:
            raise CheckFailedError("its answer was no CheckResponse")
        child.has_answered = True
        return response

    async def _keep_alive(self, new_child: Callable[[], Child]) -> None:
        backoff = 0.0
        while True:
            child, began = new_child(), time.monotonic()
            try:
                await self._serve(child)
                cause = None
            except (CheckFailedError, OSError) as error:
                cause = str(error)
            finally:
                await child.close()
            if not cause and (child.has_answered or time.monotonic() - began > _STABLE_SECONDS):
                backoff = 0
            else:
                backoff = min(max(2 * backoff, _FIRST_BACKOFF_SECONDS), _MAX_BACKOFF_SECONDS)
            _RESTARTS.labels(self.name).inc()
            log.error("plugin ended", plugin=self.name, cause=cause or "it died or hung", restart_in_seconds=backoff)
            if cause or backoff > 1:
                self._announce(cause or "its process keeps dying, and waits to be restarted")
            await asyncio.sleep(backoff)

    async def _serve(self, child: Child) -> None:
        self.manifest = await child.start()
        self._ready.append(child)
        self._announce(None)
        try:
            with _READY.labels(self.name).track_inprogress():
                await child.ended()
        finally:
            self._ready.remove(child)

    def _announce(self, obstacle: str | None) -> None:
        self.obstacle = obstacle
        self._changed.set()
