"""The HTTP side: an ASGI application with the same calls as JSON, and health and metrics."""

import re
from functools import partial

import grpc
from google.protobuf.message import Message
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.json_codec import parse_json, to_json, to_message
from dlos.api.methods import METHODS, CallFailedError, Gate, Method
from dlos.core.errors import BadRequestError
from dlos.pipeline.caller import Caller
from dlos.pipeline.limits import MAX_MESSAGE_BYTES
from dlos_sdk.v1.validate_pb2 import ValidateRequest

TIMEOUT_HEADER = "DLOS-Timeout-Ms"
_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.UNIMPLEMENTED: 405,
    grpc.StatusCode.ABORTED: 409,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.INTERNAL: 500,
    grpc.StatusCode.UNAVAILABLE: 503,
}


def http_app(gate: Gate) -> Starlette:
    async def health(_: Request) -> Response:
        return JSONResponse({"status": gate.state}, 200 if gate.state == "ready" else 503)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    routes = [Route(m.path, partial(_handle, gate, m), methods=[m.verb], name=m.name) for m in METHODS]
    routes += [Route("/health", health), Route("/metrics", metrics)]
    known = ", ".join(f"{min(route.methods or ())} {route.path_format}" for route in routes)

    async def no_route(_: Request, error: Exception) -> Response:
        wrong_verb = isinstance(error, HTTPException) and error.status_code == 405
        code = grpc.StatusCode.UNIMPLEMENTED if wrong_verb else grpc.StatusCode.NOT_FOUND
        return _error(CallFailedError(code, f"there is no such route; there are {known}"))

    return Starlette(routes=routes, exception_handlers={HTTPException: no_route})


async def _handle(gate: Gate, method: Method, request: Request) -> Response:
    try:
        body = await _body(request)
    except ClientDisconnect:
        return Response(status_code=400)

    def read() -> tuple[Caller, Message]:
        if body is None:
            raise BadRequestError("", f"the body has more than {MAX_MESSAGE_BYTES:,} bytes")
        if method.verb != "POST":
            return _caller(request), to_message(request.path_params, method.request_type)
        message = parse_json(body, method.request_type)
        if isinstance(message, ValidateRequest):
            message.idempotency_key = message.idempotency_key or request.headers.get("Idempotency-Key", "")
        return _caller(request), message

    try:
        return Response(to_json(await gate.call(method, read)), media_type="application/json")
    except CallFailedError as error:
        return _error(error)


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


def _caller(request: Request) -> Caller:
    milliseconds = request.headers.get(TIMEOUT_HEADER)
    if milliseconds is not None and not re.fullmatch("[1-9][0-9]{0,7}", milliseconds):
        raise BadRequestError(TIMEOUT_HEADER, "must be a whole number of milliseconds, from 1 to 99999999")
    return Caller(timeout=int(milliseconds) / 1000 if milliseconds else None)


def _error(error: CallFailedError) -> Response:
    status = _STATUSES[error.code]
    body = {"error": {"code": error.code.name, "message": str(error), "field": error.field}}
    return JSONResponse(body, status, {"Retry-After": "1"} if status in (429, 503) else None)
