"""Where a command gets its answers: a running server, or a kernel of its own."""

import getpass
import sys
import tempfile
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.message import Message

from dlos.api.methods import METHODS, Method
from dlos.config import Config
from dlos.core.errors import BadRequestError, DlosError, NotFoundError, SetupError
from dlos.inference.models import FETCHING, ModelFetchingError, patiently
from dlos.pipeline.caller import Caller
from dlos.pipeline.kernel import Kernel, running_kernel
from dlos.store.database import FILE_NAME

Send = Callable[[Method, Message], Awaitable[Any]]

_BY_REQUEST = {method.request_type: method for method in METHODS}


@dataclass(frozen=True)
class Connection:
    send: Send

    async def once(self, request: Message) -> Any:
        """The request's type says which method it is for."""
        return await self.send(_BY_REQUEST[type(request)], request)

    async def call(self, request: Message) -> Any:
        return await patiently(lambda: self.once(request))


@asynccontextmanager
async def connect(options: Namespace, config: Config, data: Path | None) -> AsyncIterator[Connection]:
    if options.server:
        if options.server.startswith(("http://", "https://")):
            raise SetupError("--server: give the server's gRPC address, such as 127.0.0.1:50051, not its HTTP URL")
        if options.rules or options.data or options.config:
            raise SetupError(
                "--rules, --data and --config have no effect on a running server; give them to `dlos serve`"
            )
        async with grpc.aio.insecure_channel(options.server, [("grpc.max_receive_message_length", -1)]) as channel:
            yield Connection(_remote(channel, options.server))
    else:
        # Only a run needs the LLM, whose SDK is slow to import.
        config = config if getattr(options, "run", False) else config.model_copy(update={"llm": None})
        async with own_kernel(config, data) as kernel:
            yield Connection(lambda method, request: method.handler(kernel, Caller(), request))


@asynccontextmanager
async def connect_to_log(options: Namespace, config: Config) -> AsyncIterator[Connection]:
    """A mistyped folder must not pass for an empty log."""
    if not options.server and not config.database and not (config.data / FILE_NAME).exists():
        raise SetupError(f"{config.data}: holds no decision log; name the server with --server, or its --data")
    async with connect(options, config, config.data) as connection:
        yield connection


@asynccontextmanager
async def own_kernel(config: Config, data: Path | None) -> AsyncIterator[Kernel]:
    """Without `data`, nothing is kept."""
    with tempfile.TemporaryDirectory(prefix="dlos-") as scratch:
        async with running_kernel(config, serving=False, log=None if data else Path(scratch)) as kernel:
            yield kernel


def signature(given: str | None, flag: str = "--author") -> str:
    try:
        return given or getpass.getuser()
    except (KeyError, OSError):
        raise SetupError(f"{flag}: is required, since this account has no name") from None


def _remote(channel: grpc.aio.Channel, address: str) -> Send:
    announced = set()

    async def send(method: Method, request: Message) -> Any:
        answer = descriptor_pool.Default().FindMethodByName(f"{method.service}.{method.name}").output_type
        stub = channel.unary_unary(
            f"/{method.service}/{method.name}",
            type(request).SerializeToString,
            message_factory.GetMessageClass(answer).FromString,
        )
        try:
            return await stub(request)
        except grpc.aio.AioRpcError as error:
            code, message = error.code(), error.details() or ""
        if code is grpc.StatusCode.INVALID_ARGUMENT:
            raise BadRequestError("", message)
        if code is not grpc.StatusCode.UNAVAILABLE:
            raise NotFoundError(message) if code is grpc.StatusCode.NOT_FOUND else DlosError(message)
        if FETCHING not in message:
            raise DlosError(f"the server at {address} is unavailable: {message}")
        if message not in announced:
            announced.add(message)
            print(f"dlos: waiting, because {message.partition(';')[0]}", file=sys.stderr)
        raise ModelFetchingError(message)

    return send
