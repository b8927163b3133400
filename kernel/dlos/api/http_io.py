"""What every HTTP route needs: admission, the body, a failure's status, and an end when the client hangs up."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import grpc
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from dlos.api.access import Need
from dlos.api.gate import CallFailedError, Gate
from dlos.api.registry import App
from dlos.calls.caller import Caller
from dlos.calls.limits import MAX_MESSAGE_BYTES
from dlos.core.errors import BadRequestError

TIMEOUT_HEADER = "DLOS-Timeout-Ms"
STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.UNIMPLEMENTED: 405,
    grpc.StatusCode.ABORTED: 409,
    grpc.StatusCode.FAILED_PRECONDITION: 412,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.INTERNAL: 500,
    grpc.StatusCode.UNAVAILABLE: 503,
}
# A body that trickles in holds a place in the queue.
_BODY_SECONDS = 60
_HUNG_UP = "the client hung up"


@dataclass(frozen=True)
class Call:
    app: App
    caller: Caller
    request: Request
    body: bytes
    send: Send


Handler = Callable[[Call], Awaitable[Response | None]]
"""It returns None if it has sent the answer itself."""


def error_response(error: CallFailedError, **more: str | None) -> Response:
    status = STATUSES[error.code]
    body = {"error": {"code": error.code.name, "message": str(error), "field": error.field} | more}
    retry = {"Retry-After": str(error.retry_seconds)}
    # With its next connection, a balancer takes the client to a replica that is ready.
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: retry, 503: retry | {"Connection": "close"}}
    return JSONResponse(body, status, headers.get(status))


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A route behind the gate."""

    gate: Gate
    method: str
    need: Need
    handler: Handler
    refusal: Callable[[CallFailedError], Response] = error_response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started = Request(scope, receive), False

        async def send_own(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            async with self.gate.admit(self.method, self.need, request.headers) as (app, caller):
                caller = replace(caller, timeout=_timeout(request))
                call = Call(app, caller, request, await _body(request), send_own)
                response = await _while_connected(self.handler(call), receive)
        except CallFailedError as error:
            response = None if started or error.code is grpc.StatusCode.CANCELLED else self.refusal(error)
        if response:
            await response(scope, receive, send)


async def _while_connected(handling: Awaitable[Response | None], receive: Receive) -> Response | None:
    """Starlette lets a handler run on after its client has gone, and with it a paid call to an LLM."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        work.cancel()

    work = asyncio.ensure_future(handling)
    watcher = asyncio.create_task(watch())
    try:
        await asyncio.wait([work])
    finally:
        watcher.cancel()
        work.cancel()
    if work.cancelled():
        raise CallFailedError(grpc.StatusCode.CANCELLED, _HUNG_UP)
    return work.result()


async def _body(request: Request) -> bytes:
    too_large = BadRequestError("", f"the body has more than {MAX_MESSAGE_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_MESSAGE_BYTES:
                    raise too_large
    except TimeoutError:
        raise BadRequestError("", f"the body did not arrive within {_BODY_SECONDS} s") from None
    except ClientDisconnect:
        raise CallFailedError(grpc.StatusCode.CANCELLED, _HUNG_UP) from None
    return bytes(body)


def _timeout(request: Request) -> float | None:
    milliseconds = request.headers.get(TIMEOUT_HEADER)
    if milliseconds is not None and not re.fullmatch("[1-9][0-9]{0,7}", milliseconds):
        raise BadRequestError(TIMEOUT_HEADER, "must be a whole number of milliseconds, from 1 to 99999999")
    return int(milliseconds) / 1000 if milliseconds else None
