"""Every unary call, once. gRPC and HTTP both serve this table, through one gate."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import grpc
import structlog
from google.protobuf.message import Message
from prometheus_client import Counter, Gauge, Histogram

from dlos.core.errors import BadRequestError, ConflictError, NotFoundError, OverloadedError, UnavailableError
from dlos.pipeline.caller import Caller
from dlos.pipeline.check_run import LATENCY_BUCKETS
from dlos.pipeline.kernel import Kernel
from dlos_sdk.v1.conversation_pb2 import DeleteConversationRequest, GetConversationRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionRequest
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_CODES = {
    BadRequestError: grpc.StatusCode.INVALID_ARGUMENT,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    ConflictError: grpc.StatusCode.ABORTED,
    OverloadedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
_CALLS = Counter("dlos_calls", "Calls, by their status", ["method", "code"])
_SECONDS = Histogram("dlos_call_seconds", "Time to answer a call", ["method"], buckets=LATENCY_BUCKETS)
_IN_FLIGHT = Gauge("dlos_calls_in_flight", "Calls that are being served")

log = structlog.get_logger()


@dataclass(frozen=True)
class Method:
    service: str
    name: str
    verb: str
    path: str
    request_type: type[Message]
    handler: Callable[[Kernel, Caller, Any], Awaitable[Message]]


_CONVERSATION = "/v1/conversations/{session_id:path}"
METHODS = (
    Method(
        *("dlos.v1.ValidateService", "Validate", "POST", "/v1/validate", ValidateRequest),
        lambda kernel, caller, request: kernel.validator.validate(caller, request),
    ),
    Method(
        *("dlos.v1.DecisionService", "GetDecision", "GET", "/v1/decisions/{request_id}", GetDecisionRequest),
        lambda kernel, caller, request: kernel.decisions.get(caller.tenant, request.request_id),
    ),
    Method(
        *("dlos.v1.ConversationService", "GetConversation", "GET", _CONVERSATION, GetConversationRequest),
        lambda kernel, caller, request: kernel.conversations.get(caller.tenant, request.session_id),
    ),
    Method(
        *("dlos.v1.ConversationService", "DeleteConversation", "DELETE", _CONVERSATION, DeleteConversationRequest),
        lambda kernel, caller, request: kernel.conversations.delete(caller.tenant, request.session_id),
    ),
    Method(
        *("dlos.v1.EvolveService", "Feedback", "POST", "/v1/feedback", FeedbackRequest),
        lambda kernel, caller, request: kernel.feedback.record(caller, request),
    ),
)


class CallFailedError(Exception):
    def __init__(self, code: grpc.StatusCode, message: str, field: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.field = field


class Gate:
    """Admits calls while the kernel is ready and has room, and gives every failure its status."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._kernel: Kernel | None = None
        self._in_flight = 0
        self._idle = asyncio.Event()
        self._idle.set()
        self.state = "starting"

    def open(self, kernel: Kernel) -> None:
        self._kernel, self.state = kernel, "ready"

    def close(self) -> None:
        self._kernel, self.state = None, "draining"

    async def drained(self) -> None:
        await self._idle.wait()

    async def call(self, method: Method, read: Callable[[], tuple[Caller, Message]]) -> Message:
        """`read` parses the request. It runs after admission, so that shedding load stays cheap."""
        began, code = time.monotonic(), grpc.StatusCode.CANCELLED
        try:
            response = await self._admit(method, read)
            code = grpc.StatusCode.OK
            _SECONDS.labels(method.name).observe(time.monotonic() - began)
        except Exception as error:
            code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)
            if code is grpc.StatusCode.INTERNAL:
                log.exception("call failed", method=method.name)
                raise CallFailedError(code, "DLOS failed; its log has the place") from None
            raise CallFailedError(code, str(error), getattr(error, "field", "")) from None
        finally:
            _CALLS.labels(method.name, code.name).inc()
        return response

    async def _admit(self, method: Method, read: Callable[[], tuple[Caller, Message]]) -> Message:
        if self._kernel is None:
            raise UnavailableError(f"the server is {self.state}")
        if self._in_flight >= self._capacity:
            raise OverloadedError(f"the queue is full, with {self._capacity} calls; try again shortly")
        self._in_flight += 1
        self._idle.clear()
        try:
            with _IN_FLIGHT.track_inprogress():
                return await method.handler(self._kernel, *read())
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()
