"""Admits calls while the kernel is ready and has room, and gives every failure its status."""

import asyncio
import time
from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
import structlog
from prometheus_client import Counter, Gauge, Histogram

from dlos.core.errors import (
    BadRequestError,
    ConflictError,
    NotFoundError,
    OverloadedError,
    RefusedError,
    UnavailableError,
)
from dlos.pipeline.check_run import LATENCY_BUCKETS
from dlos.pipeline.kernel import Kernel

_CODES = {
    BadRequestError: grpc.StatusCode.INVALID_ARGUMENT,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    ConflictError: grpc.StatusCode.ABORTED,
    RefusedError: grpc.StatusCode.FAILED_PRECONDITION,
    OverloadedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
_CALLS = Counter("dlos_calls", "Calls, by their status", ["method", "code"])
_SECONDS = Histogram("dlos_call_seconds", "Time to answer a call", ["method"], buckets=LATENCY_BUCKETS)
_IN_FLIGHT = Gauge("dlos_calls_in_flight", "Calls that are being served")

log = structlog.get_logger()


class CallFailedError(Exception):
    def __init__(self, code: grpc.StatusCode, message: str, field: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.field = field


def failure_of(error: Exception, method: str) -> CallFailedError:
    if isinstance(error, CallFailedError):
        return error
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)
    if code is grpc.StatusCode.INTERNAL:
        log.error("call failed", method=method, exc_info=error)
        return CallFailedError(code, "DLOS failed; its log has the place")
    return CallFailedError(code, str(error), getattr(error, "field", ""))


class Gate:
    def __init__(self, requests: int, streams: int) -> None:
        self._capacity = {"calls": requests, "streams and proxied calls": streams}
        self._in_flight: Tally[str] = Tally()
        self._kernel: Kernel | None = None
        self._idle = asyncio.Event()
        self._idle.set()
        self.state = "starting"

    def open(self, kernel: Kernel) -> None:
        self._kernel, self.state = kernel, "ready"

    def close(self) -> None:
        self._kernel, self.state = None, "draining"

    async def drained(self) -> None:
        await self._idle.wait()

    @contextmanager
    def admit(self, method: str, *, waits: bool = False) -> Iterator[Kernel]:
        """Parse the request inside it, so that shedding load stays cheap. One that `waits` has other room."""
        began, code = time.monotonic(), grpc.StatusCode.CANCELLED
        try:
            with self._room("streams and proxied calls" if waits else "calls") as kernel:
                yield kernel
            code = grpc.StatusCode.OK
            _SECONDS.labels(method).observe(time.monotonic() - began)
        except Exception as error:
            failure = failure_of(error, method)
            code = failure.code
            raise failure from None
        finally:
            _CALLS.labels(method, code.name).inc()

    @contextmanager
    def _room(self, kind: str) -> Iterator[Kernel]:
        if self._kernel is None:
            raise UnavailableError(f"the server is {self.state}")
        if self._in_flight[kind] >= self._capacity[kind]:
            raise OverloadedError(f"the queue is full, with {self._capacity[kind]} {kind}; try again shortly")
        self._in_flight[kind] += 1
        self._idle.clear()
        try:
            with _IN_FLIGHT.track_inprogress():
                yield self._kernel
        finally:
            self._in_flight[kind] -= 1
            if not self._in_flight.total():
                self._idle.set()
