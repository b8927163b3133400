"""The gRPC side, with health and reflection."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import TypeAlias, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from dlos.api.gate import CallFailedError, Gate
from dlos.api.registry import Method, Registry
from dlos.calls.limits import MAX_MESSAGE_BYTES, STREAM_IDLE_SECONDS
from dlos.core.errors import BadRequestError, SetupError

M = TypeVar("M", bound=Message)
Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"

_OPTIONS = [
    # Or else two servers would share a port in silence.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # A client keeps its connection for ever, so a replica that was added would never get its calls.
    ("grpc.max_connection_age_ms", 300_000),
]


class GrpcServer:
    def __init__(
        self, gate: Gate, registry: Registry, host: str, port: int, credentials: grpc.ServerCredentials | None
    ) -> None:
        self._server = grpc.aio.server(options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        services: dict[str, dict[str, grpc.RpcMethodHandler[bytes, bytes]]] = defaultdict(dict)
        for name, method in registry.methods.items():
            services[method.service][name] = grpc.unary_unary_rpc_method_handler(partial(_handle, gate, method))
        for name, method in registry.streams.items():
            services[method.service][name] = grpc.stream_stream_rpc_method_handler(partial(_stream, gate, method))
        self._services = sorted(services)
        for service, handlers in services.items():
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [*self._services, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        try:
            if credentials:
                taken = self._server.add_secure_port(f"{host}:{port}", credentials)
            else:
                taken = self._server.add_insecure_port(f"{host}:{port}")
            self.address = f"{host}:{taken}"
        except RuntimeError:
            raise SetupError(
                f"cannot listen for gRPC on {host}:{port}; is it in use? Choose another with --grpc"
            ) from None

    async def start(self) -> None:
        await self.set_serving(serving=False)
        await self._server.start()

    async def set_serving(self, *, serving: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for service in ("", *self._services):
            await self._health.set(service, statuses.SERVING if serving else statuses.NOT_SERVING)

    async def stop(self, grace: float) -> None:
        """Clients are told at once to take their next calls elsewhere. A later call can shorten the grace."""
        await self._server.stop(grace)


async def _handle(gate: Gate, method: Method, body: bytes, context: Context) -> bytes:
    try:
        async with gate.admit(method.name, method.need, _headers(context), context.time_remaining()) as (app, caller):
            return (await method.answer(app.owners, caller, _parse(body, method.request_type))).SerializeToString()
    except CallFailedError as error:
        await context.abort(error.code, str(error))


async def _stream(gate: Gate, method: Method, bodies: AsyncIterator[bytes], context: Context) -> None:
    try:
        async with gate.admit(method.name, method.need, _headers(context), context.time_remaining()) as (app, caller):
            requests = _requests(bodies, method.request_type, context)
            async with aclosing(method.handler(app.owners[method.owner], caller, requests)) as responses:
                async for response in responses:
                    await context.write(response.SerializeToString())
    except CallFailedError as error:
        await context.abort(error.code, str(error))


async def _requests(bodies: AsyncIterator[bytes], message_type: type[M], context: Context) -> AsyncIterator[M]:
    while True:
        try:
            async with asyncio.timeout(STREAM_IDLE_SECONDS):
                body = await anext(bodies, None)
        except TimeoutError:
            raise BadRequestError("", f"no chunk came for {STREAM_IDLE_SECONDS} s") from None
        if body is None:
            # A cancelled call can look like one whose sender has finished.
            if context.cancelled():
                raise asyncio.CancelledError
            return
        yield _parse(body, message_type)


def _headers(context: Context) -> dict[str, str]:
    return {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}


def _parse(body: bytes, message_type: type[M]) -> M:
    try:
        return message_type.FromString(body)
    except DecodeError as error:
        raise BadRequestError("", f"the message is malformed, or nested too deeply: {error}") from None
