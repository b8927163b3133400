"""The gRPC side, with health and reflection."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import TypeAlias, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from dlos.api.gate import CallFailedError, Gate
from dlos.api.methods import METHODS, VALIDATE_SERVICE, Method
from dlos.calls.limits import MAX_MESSAGE_BYTES, STREAM_IDLE_SECONDS
from dlos.core.errors import BadRequestError, SetupError
from dlos.features.enforce.stream import open_stream
from dlos_sdk.v1.stream_pb2 import ValidateStreamRequest

M = TypeVar("M", bound=Message)
Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"

_SERVICES = sorted({method.service for method in METHODS})
_OPTIONS = [
    # Or else two servers would share a port in silence.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # A client keeps its connection for ever, so a replica that was added would never get its calls.
    ("grpc.max_connection_age_ms", 300_000),
]


class GrpcServer:
    def __init__(self, gate: Gate, host: str, port: int, credentials: grpc.ServerCredentials | None) -> None:
        self._server = grpc.aio.server(options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        for service in _SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
                method.name: grpc.unary_unary_rpc_method_handler(partial(_handle, gate, method))
                for method in METHODS
                if method.service == service
            }
            if service == VALIDATE_SERVICE:
                handlers["ValidateStream"] = grpc.stream_stream_rpc_method_handler(partial(_validate_stream, gate))
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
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
        for service in ("", *_SERVICES):
            await self._health.set(service, statuses.SERVING if serving else statuses.NOT_SERVING)

    async def stop(self, grace: float) -> None:
        """Clients are told at once to take their next calls elsewhere. A later call can shorten the grace."""
        await self._server.stop(grace)


async def _handle(gate: Gate, method: Method, body: bytes, context: Context) -> bytes:
    try:
        async with gate.admit(method.name, _headers(context), context.time_remaining()) as (kernel, caller):
            request = _parse(body, method.request_type)
            return (await method.handler(kernel, caller, request)).SerializeToString()
    except CallFailedError as error:
        await context.abort(error.code, str(error))


async def _validate_stream(gate: Gate, bodies: AsyncIterator[bytes], context: Context) -> None:
    async def read() -> ValidateStreamRequest | None:
        try:
            async with asyncio.timeout(STREAM_IDLE_SECONDS):
                body = await anext(bodies, None)
        except TimeoutError:
            raise BadRequestError("", f"no chunk came for {STREAM_IDLE_SECONDS} s") from None
        # A cancelled call can look like one whose sender has finished.
        if body is None and context.cancelled():
            raise asyncio.CancelledError
        return None if body is None else _parse(body, ValidateStreamRequest)

    async def send(response: Message) -> None:
        await context.write(response.SerializeToString())

    try:
        async with gate.admit("ValidateStream", _headers(context), context.time_remaining()) as (kernel, caller):
            chunk: ValidateStreamRequest | None = await read() or ValidateStreamRequest()
            assert chunk is not None
            async with open_stream(kernel.exchanges, caller, chunk.request, send) as stream:
                while chunk is not None:
                    stream.add_calls(chunk.tool_calls)
                    await stream.feed(chunk.text)
                    chunk = None if stream.ended else await read()
                    if chunk is not None and chunk.HasField("request"):
                        raise BadRequestError("request", "only a stream's first message may have it")
                await stream.finish()
    except CallFailedError as error:
        await context.abort(error.code, str(error))


def _headers(context: Context) -> dict[str, str]:
    return {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}


def _parse(body: bytes, message_type: type[M]) -> M:
    try:
        return message_type.FromString(body)
    except DecodeError as error:
        raise BadRequestError("", f"the message is malformed, or nested too deeply: {error}") from None
