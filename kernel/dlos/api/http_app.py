"""The HTTP side: the same calls as JSON, the classic routes, the proxy, and health and metrics."""

from collections.abc import Callable
from functools import partial

import grpc
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Send

from dlos.api.classic import classic_routes
from dlos.api.gate import CallFailedError, Gate
from dlos.api.http_io import Endpoint, caller_of, error_response
from dlos.api.methods import METHODS, Method
from dlos.api.openapi import openapi
from dlos.api.proxy.routes import proxy_routes, refused_routes
from dlos.api.proxy.upstream import Upstream
from dlos.pipeline.json_codec import read_json, to_json, to_message
from dlos_sdk.v1.run_pb2 import RunRequest
from dlos_sdk.v1.validate_pb2 import ValidateRequest


def http_app(gate: Gate, upstream: Upstream | None) -> Starlette:
    async def health(_: Request) -> Response:
        return JSONResponse({"status": gate.state}, 200 if gate.state == "ready" else 503)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    async def description(_: Request) -> Response:
        return JSONResponse(openapi())

    routes = [Route(m.path, Endpoint(partial(_handle, gate, m)), methods=[m.verb], name=m.name) for m in METHODS]
    routes += [
        *classic_routes(gate),
        *proxy_routes(gate, upstream),
        Route("/health", health),
        Route("/metrics", metrics),
        Route("/openapi.json", description),
    ]
    known = ", ".join(f"{min(route.methods or ())} {route.path_format}" for route in routes)

    async def no_route(_: Request, error: Exception) -> Response:
        wrong_verb = isinstance(error, HTTPException) and error.status_code == 405
        code = grpc.StatusCode.UNIMPLEMENTED if wrong_verb else grpc.StatusCode.NOT_FOUND
        return error_response(CallFailedError(code, f"there is no such route; there are {known}"))

    return Starlette(routes=routes + refused_routes(), exception_handlers={HTTPException: no_route})


async def _handle(gate: Gate, method: Method, request: Request, body: Callable[[], bytes], _: Send) -> Response:
    try:
        with gate.admit(method.name) as kernel:
            caller = caller_of(request)
            fields = read_json(body()) if method.verb == "POST" else {**request.query_params, **request.path_params}
            message = to_message(fields, method.request_type)
            if isinstance(message, ValidateRequest | RunRequest):
                message.idempotency_key = message.idempotency_key or request.headers.get("Idempotency-Key", "")
            return Response(to_json(await method.handler(kernel, caller, message)), media_type="application/json")
    except CallFailedError as error:
        return error_response(error)
