"""The HTTP side: the same calls as JSON, the classic routes, the proxy, the console, and health and metrics."""

from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import FieldDescriptor
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.gate import CallFailedError, Gate
from dlos.api.http_io import Call, Endpoint, error_response
from dlos.api.methods import METHODS, Method
from dlos.app.metrics import metrics_page
from dlos.app.openapi import openapi
from dlos.calls.json_codec import read_json, to_json, to_message
from dlos.features.console.pages import console_routes
from dlos.features.enforce.classic import classic_routes
from dlos.features.proxy.routes import proxy_routes, refused_routes
from dlos.features.proxy.upstream import Upstream
from dlos_sdk.v1.run_pb2 import RunRequest
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_TRUTHS = {"true": True, "false": False}


def http_app(gate: Gate, upstream: Upstream | None) -> Starlette:
    async def description(_: Request) -> Response:
        return JSONResponse(openapi())

    routes = [Route(m.path, Endpoint(gate, m.name, partial(_handle, m)), methods=[m.verb]) for m in METHODS]
    routes += [
        *classic_routes(gate),
        *proxy_routes(gate, upstream),
        *_health_routes(gate),
        Route("/metrics", Endpoint(gate, "Metrics", partial(metrics_page, gate)), methods=["GET"]),
        Route("/openapi.json", description),
    ]
    return _app(routes, [*refused_routes(), *console_routes()])


def monitor_app(gate: Gate) -> Starlette:
    """For probes and scrapers, which have neither a key nor a certificate."""
    return _app([*_health_routes(gate), Route("/metrics", partial(metrics_page, gate))], [])


def _app(routes: list[Route], unlisted: list[Route]) -> Starlette:
    known = ", ".join(f"{min(route.methods or ())} {route.path_format}" for route in routes)

    async def no_route(_: Request, error: Exception) -> Response:
        wrong_verb = isinstance(error, HTTPException) and error.status_code == 405
        code = grpc.StatusCode.UNIMPLEMENTED if wrong_verb else grpc.StatusCode.NOT_FOUND
        return error_response(CallFailedError(code, f"there is no such route; there are {known}"))

    return Starlette(routes=routes + unlisted, exception_handlers={HTTPException: no_route})


def _health_routes(gate: Gate) -> list[Route]:
    async def health(_: Request) -> Response:
        return JSONResponse({"status": gate.health}, 200 if gate.health == "ready" else 503)

    async def live(_: Request) -> Response:
        return JSONResponse({"status": "alive"})

    return [Route("/health", health), Route("/live", live)]


async def _handle(method: Method, call: Call) -> Response:
    request = call.request
    fields = read_json(call.body) if method.verb == "POST" else _query(method, request) | request.path_params
    message = to_message(fields, method.request_type)
    if isinstance(message, ValidateRequest | RunRequest):
        message.idempotency_key = message.idempotency_key or request.headers.get("Idempotency-Key", "")
    answer = to_json(await method.handler(call.kernel, call.caller, message))
    return Response(answer, media_type="application/json", headers={"Cache-Control": "no-store"})


def _query(method: Method, request: Request) -> dict[str, Any]:
    switches = {
        field.name for field in method.request_type.DESCRIPTOR.fields if field.type == FieldDescriptor.TYPE_BOOL
    }
    return {
        name: _TRUTHS.get(value.lower(), value) if name in switches else value
        for name, value in request.query_params.items()
    }
