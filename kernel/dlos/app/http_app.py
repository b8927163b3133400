"""The HTTP side: the same calls as JSON, the features' own routes, and health and metrics."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import grpc
from google.protobuf.descriptor import FieldDescriptor
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.access import SERVER_ADMIN
from dlos.api.gate import CallFailedError, Gate
from dlos.api.http_io import Call, Endpoint, error_response
from dlos.api.registry import Method, Registry
from dlos.app.metrics import metrics_page
from dlos.app.openapi import openapi
from dlos.calls.json_codec import read_json, to_json, to_message
from dlos_sdk.v1.run_pb2 import RunRequest
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_TRUTHS = {"true": True, "false": False}


def http_app(gate: Gate, registry: Registry, of_features: list[Route]) -> Starlette:
    methods = registry.methods.values()
    described = cache(lambda: openapi(methods))

    async def description(_: Request) -> Response:
        return JSONResponse(described())

    metrics = Endpoint(gate, "Metrics", replace(SERVER_ADMIN, waits=True), partial(metrics_page, gate))
    return _app(
        [
            *(Route(m.path, Endpoint(gate, m.name, m.need, partial(_handle, m)), methods=[m.verb]) for m in methods),
            *of_features,
            *_health_routes(gate),
            Route("/metrics", metrics, methods=["GET"]),
            Route("/openapi.json", description),
        ]
    )


def monitor_app(gate: Gate) -> Starlette:
    """For probes and scrapers, which have neither a key nor a certificate."""
    return _app([*_health_routes(gate), Route("/metrics", partial(metrics_page, gate))])


def _app(routes: list[Route]) -> Starlette:
    known = ", ".join(f"{min(route.methods or ())} {route.path_format}" for route in routes if route.include_in_schema)

    async def no_route(_: Request, error: Exception) -> Response:
        wrong_verb = isinstance(error, HTTPException) and error.status_code == 405
        code = grpc.StatusCode.UNIMPLEMENTED if wrong_verb else grpc.StatusCode.NOT_FOUND
        return error_response(CallFailedError(code, f"there is no such route; there are {known}"))

    return Starlette(routes=routes, exception_handlers={HTTPException: no_route})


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
    answer = to_json(await method.answer(call.app.owners, call.caller, message))
    return Response(answer, media_type="application/json", headers={"Cache-Control": "no-store"})


def _query(method: Method, request: Request) -> dict[str, Any]:
    switches = {
        field.name for field in method.request_type.DESCRIPTOR.fields if field.type == FieldDescriptor.TYPE_BOOL
    }
    return {
        name: _TRUTHS.get(value.lower(), value) if name in switches else value
        for name, value in request.query_params.items()
    }
