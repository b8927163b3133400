"""The Host service: the models, offered to plugins for the length of one check."""

import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import grpc

from dlos.config import HostSettings
from dlos.core.errors import OverloadedError, SetupError, UnavailableError
from dlos.inference.catalog import FAST, MEANING
from dlos.inference.reader_jobs import JOBS
from dlos.inference.scheduler import Grant, Scheduler
from dlos.traces import span
from dlos_sdk.plugin import MAX_ITEMS_PER_CALL
from dlos_sdk.v1 import host_pb2 as pb
from dlos_sdk.v1.host_pb2_grpc import HostServiceServicer, add_HostServiceServicer_to_server

_MAX_MESSAGE_BYTES = 32 * 2**20
_MAX_BLOCKS, _MAX_WORDS, _MAX_CHARACTERS = 128, 2000, 100_000

Context = grpc.aio.ServicerContext[Any, Any]


class HostService(HostServiceServicer):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._grants: dict[str, Grant] = {}

    async def listen(self, address: str) -> grpc.aio.Server:
        server = self._server()
        server.add_insecure_port(address)
        await server.start()
        return server

    async def listen_with_tls(
        self, settings: HostSettings, folder: Path, *, any_port: bool
    ) -> tuple[grpc.aio.Server, str]:
        """Also returns the address to give to plugins."""
        host, _, port = settings.listen.rpartition(":")
        server = self._server()
        try:
            pair = (folder / settings.key).read_bytes(), (folder / settings.cert).read_bytes()
            taken = server.add_secure_port(f"{host}:{0 if any_port else port}", grpc.ssl_server_credentials([pair]))
        except OSError as error:
            raise SetupError(f"plugins.host: {error.filename}: {error.strerror}") from None
        except RuntimeError:
            cause = "is it in use, or are cert and key no pair of PEM files?"
            raise SetupError(f"plugins.host: cannot listen on {settings.listen}; {cause}") from None
        await server.start()
        if settings.address and not any_port:
            return server, settings.address
        return server, f"{(settings.address or settings.listen).rpartition(':')[0]}:{taken}"

    def _server(self) -> grpc.aio.Server:
        options = [("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES), ("grpc.so_reuseport", 0)]
        server = grpc.aio.server(options=options)
        add_HostServiceServicer_to_server(self, server)
        return server

    @contextmanager
    def token_for(self, grant: Grant) -> Iterator[str]:
        token = secrets.token_urlsafe(16)
        self._grants[token] = grant
        try:
            yield token
        finally:
            self._grants.pop(token).end()

    async def Entail(self, request: pb.EntailRequest, context: Context) -> pb.EntailResponse:
        async with self._granted("Entail", request.host_token, len(request.pairs), context) as grant:
            if any(pair.model not in ("", FAST, MEANING) for pair in request.pairs):
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"model: must be empty, {FAST} or {MEANING}")
            return pb.EntailResponse(results=await self._scheduler.entail(grant, request.pairs))

    async def Read(self, request: pb.ReadRequest, context: Context) -> pb.ReadResponse:
        async with self._granted("Read", request.host_token, len(request.windows), context) as grant:
            if fault := _fault_of(request):
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, fault)
            return pb.ReadResponse(results=await self._scheduler.read(grant, request.blocks, request.windows))

    async def Embed(self, request: pb.EmbedRequest, context: Context) -> pb.EmbedResponse:
        async with self._granted("Embed", request.host_token, len(request.texts), context) as grant:
            return pb.EmbedResponse(vectors=await self._scheduler.embed(grant, request.texts))

    async def Recall(self, request: pb.RecallRequest, context: Context) -> pb.RecallResponse:
        async with self._granted("Recall", request.host_token, len(request.texts), context) as grant:
            assert grant.recall
            vectors = await self._scheduler.embed(grant, request.texts)
            return pb.RecallResponse(rejections=await grant.recall(vectors, request.similarity))

    async def Retrieve(self, request: pb.RetrieveRequest, context: Context) -> pb.RetrieveResponse:
        async with self._granted("Retrieve", request.host_token, len(request.queries), context) as grant:
            assert grant.retrieve
            return await grant.retrieve(grant, request)

    @asynccontextmanager
    async def _granted(self, method: str, token: str, items: int, context: Context) -> AsyncIterator[Grant]:
        grant = self._grants.get(token)
        if grant is None:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is unknown, or its check has ended")
        if items > MAX_ITEMS_PER_CALL:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"at most {MAX_ITEMS_PER_CALL} items in one call")
        try:
            with span(f"host {method}", grant.trace or None, items=items):
                yield grant
        except SetupError as error:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        except TimeoutError:
            await context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "the check's deadline has passed")
        except (OverloadedError, UnavailableError) as error:
            grant.refusal = error
            full = isinstance(error, OverloadedError)
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED if full else grpc.StatusCode.UNAVAILABLE, str(error))


def _fault_of(request: pb.ReadRequest) -> str:
    sizes = [sum(map(len, block.passages)) + len(block.passages) for block in request.blocks]
    for number, window in enumerate(request.windows):
        if any(block >= len(sizes) for block in window.blocks):
            return f"windows[{number}].blocks: there are only {len(sizes)} blocks"
        if window.job and window.job not in JOBS:
            return f"windows[{number}].job: must be empty, or one of {', '.join(JOBS)}"
        if window.job and window.language not in ("", "en"):
            return f"windows[{number}].job: jobs are done only in English"
        size = sum(sizes[block] for block in window.blocks) + len(window.question) + sum(map(len, window.words))
        if len(window.blocks) > _MAX_BLOCKS or len(window.words) > _MAX_WORDS or size > _MAX_CHARACTERS:
            return (
                f"windows[{number}]: at most {_MAX_BLOCKS} blocks, {_MAX_WORDS} words and {_MAX_CHARACTERS} characters"
            )
    return ""
