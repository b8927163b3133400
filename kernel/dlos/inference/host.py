"""The Host service: the models, offered to plugins for the length of one check."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from dlos.core.errors import OverloadedError, UnavailableError
from dlos.inference.scheduler import Grant, Scheduler
from dlos_sdk.plugin import MAX_PAIRS_PER_CALL
from dlos_sdk.v1.host_pb2 import EntailRequest, EntailResponse
from dlos_sdk.v1.host_pb2_grpc import HostServiceServicer, add_HostServiceServicer_to_server

_MAX_MESSAGE_BYTES = 32 * 2**20


class HostService(HostServiceServicer):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._grants: dict[str, Grant] = {}

    async def listen(self, address: str) -> grpc.aio.Server:
        server = grpc.aio.server(options=[("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES)])
        add_HostServiceServicer_to_server(self, server)
        server.add_insecure_port(address)
        await server.start()
        return server

    @contextmanager
    def token_for(self, grant: Grant) -> Iterator[str]:
        token = secrets.token_urlsafe(16)
        self._grants[token] = grant
        try:
            yield token
        finally:
            self._grants.pop(token).end()

    async def Entail(
        self, request: EntailRequest, context: grpc.aio.ServicerContext[EntailRequest, EntailResponse]
    ) -> EntailResponse:
        grant = self._grants.get(request.host_token)
        if grant is None:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is unknown, or its check has ended")
        if len(request.pairs) > MAX_PAIRS_PER_CALL:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"pairs: at most {MAX_PAIRS_PER_CALL} in one call")
        try:
            return EntailResponse(results=await self._scheduler.entail(grant, request.pairs))
        except TimeoutError:
            await context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "the check's deadline has passed")
        except (OverloadedError, UnavailableError) as error:
            grant.refusal = error
            full = isinstance(error, OverloadedError)
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED if full else grpc.StatusCode.UNAVAILABLE, str(error))
