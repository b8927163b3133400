"""A checker: a pool of endpoints behind one manifest, kept alive."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

import grpc
import structlog
from prometheus_client import Counter, Gauge

from dlos.core.errors import SetupError
from dlos.supervisor.breaker import Breaker
from dlos.supervisor.endpoint import Endpoint
from dlos.supervisor.vetting import CheckFailedError, Vet, vet_response
from dlos.traces import trace_headers
from dlos_sdk.v1 import plugins_pb2 as pb
from dlos_sdk.v1.checker_pb2 import CheckRequest, CheckResponse, Manifest
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_ERROR

# How long past its own timeout a call may run before its process counts as hung.
_HANG_GRACE_SECONDS = 1.0
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 30.0
# A process that lasted this long, or answered a call, is restarted at once.
_STABLE_SECONDS = 10.0
_DRAIN_POLL_SECONDS = 0.05
_CUT_OFF = "its checks kept failing, so it is cut off until a trial call succeeds"

_RESTARTS = Counter("dlos_plugin_restarts", "Plugin processes that died, hung or failed to start", ["plugin"])
_READY = Gauge("dlos_plugin_ready_processes", "Plugin processes that take calls", ["plugin"])

NewEndpoint = Callable[[], Awaitable[Endpoint]]

log = structlog.get_logger()


class CheckerPool:
    def __init__(
        self, name: str, new_endpoint: NewEndpoint, size: int, breaker: Breaker, vet: Vet, *, remote: bool
    ) -> None:
        self.name = name
        self.remote = remote
        self.source = ""
        self.manifest: Manifest | None = None
        self.obstacle: str | None = None
        """Why calls fail at once instead of waiting for a process."""
        self._breaker = breaker
        self._vet = vet
        self._retiring: set[asyncio.Task[None]] = set()
        self._ready: list[Endpoint] = []
        self._changed = asyncio.Event()
        self._waiting = 0
        self._calls: set[asyncio.Task[CheckResponse]] = set()
        self._keepers = [asyncio.create_task(self._keep_alive(new_endpoint)) for _ in range(size)]

    @property
    def may_screen(self) -> bool:
        """One that has never started might."""
        return self.manifest.screening if self.manifest else not self.remote

    def status(self) -> pb.Plugin:
        if not self._ready:
            health, cause = pb.PLUGIN_HEALTH_FAILED if self.obstacle else pb.PLUGIN_HEALTH_STARTING, self.obstacle
        elif self._breaker.cut_off:
            health, cause = pb.PLUGIN_HEALTH_CUT_OFF, _CUT_OFF
        else:
            health, cause = pb.PLUGIN_HEALTH_READY, None
        return pb.Plugin(name=self.name, source=self.source, health=health, cause=cause or "", manifest=self.manifest)

    async def settled(self) -> None:
        """Wait until it takes calls, or is known not to."""
        with contextlib.suppress(CheckFailedError):
            await self._endpoint()

    async def check(self, call: CheckRequest, own_timeout: float, excused: Callable[[], bool]) -> CheckResponse:
        """The caller may stop waiting sooner. Only missing `own_timeout` makes a process hung.

        `excused` says whether an error that the plugin reports may be the kernel's or the caller's doing.
        """
        if not self._breaker.admits(time.monotonic()):
            raise CheckFailedError(self.obstacle or _CUT_OFF)
        task = asyncio.create_task(self._counted(await self._endpoint(), call, own_timeout, excused))
        self._calls.add(task)
        task.add_done_callback(self._forget)
        return await asyncio.shield(task)

    async def drain(self) -> None:
        """Closes it once its calls have ended."""
        try:
            while self._waiting or self._calls:  # noqa: ASYNC110
                await asyncio.sleep(_DRAIN_POLL_SECONDS)
        finally:
            await self.close()

    async def close(self) -> None:
        tasks = (*self._keepers, *self._calls)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(*self._retiring)

    def _forget(self, task: asyncio.Task[CheckResponse]) -> None:
        self._calls.discard(task)
        if not task.cancelled():
            task.exception()

    async def _endpoint(self) -> Endpoint:
        while not (alive := [endpoint for endpoint in self._ready if endpoint.alive]):
            # asyncio reports a death only once the pipes close, which a process left behind can put off for ever.
            for dead in self._ready:
                dead.give_up()
            if self.obstacle:
                raise CheckFailedError(self.obstacle)
            self._changed.clear()
            self._waiting += 1
            try:
                await self._changed.wait()
            finally:
                self._waiting -= 1
        return min(alive, key=lambda endpoint: endpoint.calls)

    async def _counted(
        self, endpoint: Endpoint, call: CheckRequest, own_timeout: float, excused: Callable[[], bool]
    ) -> CheckResponse:
        began = time.monotonic()
        try:
            response = await self._call(endpoint, call, own_timeout)
        except CheckFailedError:
            self._count_failure(began)
            raise
        erred = response.status == CHECK_STATUS_ERROR
        if time.monotonic() - began > own_timeout or (erred and not excused()):
            self._count_failure(began)
        elif not erred:
            self._breaker.succeeded()
        return response

    def _count_failure(self, began: float) -> None:
        was_cut_off = self._breaker.cut_off
        self._breaker.failed(began, time.monotonic())
        if self._breaker.cut_off and not was_cut_off:
            log.error("plugin cut off", plugin=self.name)

    async def _call(self, endpoint: Endpoint, call: CheckRequest, own_timeout: float) -> CheckResponse:
        endpoint.calls += 1
        try:
            response: CheckResponse | None = await endpoint.stub.Check(
                call, timeout=own_timeout + _HANG_GRACE_SECONDS, metadata=tuple(trace_headers().items())
            )
        except grpc.aio.AioRpcError as error:
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                log.error("plugin hung", plugin=self.name)
            elif error.code() is not grpc.StatusCode.UNAVAILABLE:
                raise CheckFailedError(f"it answered {error.code().name}: {error.details()}") from None
            raise CheckFailedError(endpoint.give_up()) from None
        except (asyncio.CancelledError, grpc.aio.UsageError):
            # Closing a dead endpoint's channel cancels the calls on it, and refuses later ones.
            if endpoint.alive:
                raise
            raise CheckFailedError(endpoint.give_up()) from None
        finally:
            endpoint.calls -= 1
        if response is None:
            raise CheckFailedError("its answer was no CheckResponse")
        endpoint.has_answered = True
        self.manifest = endpoint.manifest
        vet_response(response, call, endpoint.manifest)
        return response

    async def _keep_alive(self, new_endpoint: NewEndpoint) -> None:
        backoff = 0.0
        while True:
            began, cause, worked = time.monotonic(), None, False
            try:
                worked = await self._serve(await new_endpoint()) or time.monotonic() - began > _STABLE_SECONDS
            except (CheckFailedError, SetupError, OSError) as error:
                cause = str(error)
            except Exception as error:
                log.exception("plugin's keeper failed", plugin=self.name)
                cause = f"DLOS failed to run it, with {type(error).__name__}"
            backoff = 0 if worked else min(max(2 * backoff, _FIRST_BACKOFF_SECONDS), _MAX_BACKOFF_SECONDS)
            _RESTARTS.labels(self.name).inc()
            log.error("plugin ended", plugin=self.name, cause=cause or "it died or hung", restart_in_seconds=backoff)
            if cause or backoff > 1:
                self._announce(cause or "its process keeps dying, and waits to be restarted")
            await asyncio.sleep(backoff)

    async def _serve(self, endpoint: Endpoint) -> bool:
        """Returns when it has ended, with whether it answered a call."""
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._retire, endpoint)
            await endpoint.start()
            self.manifest = endpoint.manifest
            self._vet(endpoint.manifest)
            self._ready.append(endpoint)
            stack.callback(self._ready.remove, endpoint)
            self._announce(None)
            with _READY.labels(self.name).track_inprogress():
                await endpoint.ended()
        return endpoint.has_answered

    async def _retire(self, endpoint: Endpoint) -> None:
        """A remote plugin that takes no new calls may still finish those that it has."""

        async def close_when_idle() -> None:
            while self.remote and endpoint.calls:  # noqa: ASYNC110
                await asyncio.sleep(_DRAIN_POLL_SECONDS)
            await endpoint.close()

        self._retiring.add(task := asyncio.create_task(close_when_idle()))
        task.add_done_callback(self._retiring.discard)
        if not self.remote:
            await asyncio.shield(task)

    def _announce(self, obstacle: str | None) -> None:
        self.obstacle = obstacle
        self._changed.set()
