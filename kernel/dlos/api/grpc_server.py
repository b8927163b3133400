"""The gRPC side, with health and reflection."""

from functools import partial

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from dlos.api.methods import METHODS, CallFailedError, Gate, Method
from dlos.core.errors import BadRequestError, SetupError
from dlos.pipeline.caller import Caller
from dlos.pipeline.limits import MAX_MESSAGE_BYTES

_SERVICES = sorted({method.service for method in METHODS})
# Without the first, two servers would share a port in silence.
_OPTIONS = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]


class GrpcServer:
    def __init__(self, gate: Gate, host: str, port: int) -> None:
        self._server = grpc.aio.server(options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        for service in _SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
                method.name: grpc.unary_unary_rpc_method_handler(partial(_handle, gate, method))
                for method in METHODS
                if method.service == service
            }
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        try:
            self.address = f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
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

    async def stop(self) -> None:
        await self._server.stop(grace=1)


async def _handle(gate: Gate, method: Method, body: bytes, context: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
    def read() -> tuple[Caller, Message]:
        try:
            return Caller(timeout=context.time_remaining()), method.request_type.FromString(body)
        except DecodeError as error:
            raise BadRequestError("", f"the message is malformed, or nested too deeply: {error}") from None

    try:
        return (await gate.call(method, read)).SerializeToString()
    except CallFailedError as error:
        await context.abort(error.code, str(error))
