"""The one way to the kernel: it admits a call that has the right and finds room, and gives each failure its status."""

import asyncio
import time
from collections import Counter as Tally
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

import grpc
import structlog
from prometheus_client import Counter, Gauge, Histogram

from dlos.api.access import Need, authorise, secret_in, secrets_offered
from dlos.api.registry import App
from dlos.calls.caller import DEFAULT_TENANT, Caller
from dlos.calls.key_ring import KEY_FORM, KeyRing
from dlos.checking.check_run import LATENCY_BUCKETS
from dlos.checking.checkers import Elsewhere
from dlos.config import Config
from dlos.core.errors import (
    BadRequestError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    OverloadedError,
    RefusedError,
    UnauthenticatedError,
    UnavailableError,
)
from dlos.traces import span
from dlos_sdk.v1.access_pb2 import SCOPE_VALIDATE, Key

_CODES = {
    BadRequestError: grpc.StatusCode.INVALID_ARGUMENT,
    UnauthenticatedError: grpc.StatusCode.UNAUTHENTICATED,
    ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    ConflictError: grpc.StatusCode.ABORTED,
    RefusedError: grpc.StatusCode.FAILED_PRECONDITION,
    OverloadedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
KEYLESS = "keyless"
_CALLS = Counter("dlos_calls", "Calls, by their status", ["method", "code"])
_SECONDS = Histogram("dlos_call_seconds", "Time to answer a call", ["method"], buckets=LATENCY_BUCKETS)
_IN_FLIGHT = Gauge("dlos_calls_in_flight", "Calls that are being served")

log = structlog.get_logger()


class CallFailedError(Exception):
    def __init__(self, code: grpc.StatusCode, message: str, field: str = "", retry_seconds: int = 1) -> None:
        super().__init__(message)
        self.code = code
        self.field = field
        self.retry_seconds = retry_seconds


def failure_of(error: Exception, method: str) -> CallFailedError:
    if isinstance(error, CallFailedError):
        return error
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)
    if code is grpc.StatusCode.INTERNAL:
        log.error("call failed", method=method, exc_info=error)
        return CallFailedError(code, "DLOS failed; its log has the place")
    return CallFailedError(code, str(error), getattr(error, "field", ""), getattr(error, "seconds", 1))


class Gate:
    def __init__(self, config: Config) -> None:
        self._capacity = {"calls": config.concurrent_requests, "streams and proxied calls": config.concurrent_streams}
        self._keys = config.access.keys
        self._in_flight: Tally[str] = Tally()
        self._app: App | None = None
        self._idle = asyncio.Event()
        self._idle.set()
        self.state = "starting"
        self.workers: Elsewhere | None = None

    @property
    def health(self) -> str:
        return "the database is away" if self._app and self._app.kernel.database.fault else self.state

    @property
    def asks_for_keys(self) -> bool:
        if self._keys == "auto" and self._app and self._app.kernel.ring.tenants:
            self._keys = "required"
        return self._keys == "required"

    def open(self, app: App) -> None:
        self._app, self.workers, self.state = app, app.kernel.checkers.elsewhere, "ready"

    def close(self) -> None:
        self._app, self.state = None, "draining"

    async def drained(self) -> None:
        await self._idle.wait()

    @asynccontextmanager
    async def admit(
        self, method: str, need: Need, headers: Mapping[str, str], timeout: float | None = None
    ) -> AsyncIterator[tuple[App, Caller]]:
        """Read the request inside it, so that a refusal stays cheap."""
        began, code, waits = time.monotonic(), grpc.StatusCode.CANCELLED, need.waits
        try:
            if not (app := self._app):
                raise UnavailableError(f"the server is {self.state}")
            kernel = app.kernel
            key = await self._key(kernel.ring, method, need, headers)
            # Nothing is judged, or paid for upstream, that could not be logged.
            if kernel.database.fault and SCOPE_VALIDATE in need.scopes:
                raise UnavailableError(kernel.database.fault)
            tenant, actor = (key.tenant, key.id) if key else (DEFAULT_TENANT, KEYLESS)
            with self._room("streams and proxied calls" if waits else "calls"), span(method, headers, tenant=tenant):
                await kernel.book.enter(tenant)
                yield app, Caller(tenant, timeout, began, not waits, key, actor)
                if key:
                    kernel.ring.count(key, "calls")
            code = grpc.StatusCode.OK
            _SECONDS.labels(method).observe(time.monotonic() - began)
        except Exception as error:
            failure = failure_of(error, method)
            code = failure.code
            raise failure from None
        finally:
            _CALLS.labels(method, code.name).inc()

    async def _key(self, ring: KeyRing, method: str, need: Need, headers: Mapping[str, str]) -> Key | None:
        # A key that was made a moment ago must not pass for no key, and write to the wrong tenant.
        offered = any(map(KEY_FORM.search, secrets_offered(headers)))
        if not self.asks_for_keys and not (offered and self._keys == "auto"):
            return None
        key = await ring.find(secret_in(headers))
        authorise(key, method, need)
        await ring.spend(key)
        return key

    @contextmanager
    def _room(self, kind: str) -> Iterator[None]:
        if self._in_flight[kind] >= self._capacity[kind]:
            raise OverloadedError(f"the queue is full, with {self._capacity[kind]} {kind}; try again shortly")
        self._in_flight[kind] += 1
        self._idle.clear()
        try:
            with _IN_FLIGHT.track_inprogress():
                yield
        finally:
            self._in_flight[kind] -= 1
            if not self._in_flight.total():
                self._idle.set()
