"""What every HTTP route needs: the body, the caller, a failure's status, and an end when the client hangs up."""

import asyncio
import re
from collections.abc import Awaitable, Callable

import grpc
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from dlos.api.gate import CallFailedError
from dlos.core.errors import BadRequestError
from dlos.pipeline.caller import Caller
from dlos.pipeline.limits import MAX_MESSAGE_BYTES

TIMEOUT_HEADER = "DLOS-Timeout-Ms"
STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.UNIMPLEMENTED: 405,
    grpc.StatusCode.ABORTED: 409,
    grpc.StatusCode.FAILED_PRECONDITION: 412,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.INTERNAL: 500,
    grpc.StatusCode.UNAVAILABLE: 503,
}


Handler = Callable[[Request, Callable[[], bytes], Send], Awaitable[Response | None]]
"""It gets the body through a call that may refuse it. It returns None if it has sent the answer itself."""


class Endpoint:
    """Starlette lets a handler run on after its client has gone, and with it a paid call to an LLM."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            received = await _body(request)
        except ClientDisconnect:
            return

        def body() -> bytes:
            if received is None:
                raise BadRequestError("", f"the body has more than {MAX_MESSAGE_BYTES:,} bytes")
            return received

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            work.cancel()

        work = asyncio.ensure_future(self._handler(request, body, send))
        watcher = asyncio.create_task(watch())
        try:
            await asyncio.wait([work])
        finally:
            watcher.cancel()
            work.cancel()
        if not work.cancelled() and (response := work.result()):
            await response(scope, receive, send)


async def _body(request: Request) -> bytes | None:
    """None as soon as it is known to be too large."""
    if int(request.headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            return None
    return bytes(body)


def caller_of(request: Request, *, in_queue: bool = True) -> Caller:
    milliseconds = request.headers.get(TIMEOUT_HEADER)
    if milliseconds is not None and not re.fullmatch("[1-9][0-9]{0,7}", milliseconds):
        raise BadRequestError(TIMEOUT_HEADER, "must be a whole number of milliseconds, from 1 to 99999999")
    return Caller(timeout=int(milliseconds) / 1000 if milliseconds else None, in_queue=in_queue)


def error_response(error: CallFailedError, **more: str | None) -> Response:
    status = STATUSES[error.code]
    body = {"error": {"code": error.code.name, "message": str(error), "field": error.field} | more}
    return JSONResponse(body, status, {"Retry-After": "1"} if status in (429, 503) else None)
