"""Calls a running server, with the key and certificates that the environment names."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from dlos.core.errors import BadRequestError, ConflictError, DlosError, NotFoundError, SetupError
from dlos.inference.models import PENDING, ModelPendingError
from dlos_sdk import Tls
from dlos_sdk.channel import key_metadata

Send = Callable[[MethodDescriptor, Message], Awaitable[Any]]

_OPTIONS = [("grpc.max_receive_message_length", -1)]
# A key's allowance is whole again after a minute.
_PATIENCE_SECONDS, _PAUSE_SECONDS = 65, 0.5
_ERRORS = {grpc.StatusCode.NOT_FOUND: NotFoundError, grpc.StatusCode.ABORTED: ConflictError}


@asynccontextmanager
async def remote(address: str) -> AsyncIterator[Send]:
    try:
        metadata, tls = key_metadata(os.environ.get("DLOS_API_KEY")), _tls()
    except ValueError as error:
        raise SetupError(f"DLOS_API_KEY, DLOS_CERT or DLOS_KEY: {error}") from None
    channel = (
        grpc.aio.secure_channel(address, tls.credentials(), _OPTIONS)
        if tls
        else grpc.aio.insecure_channel(address, _OPTIONS)
    )
    announced = set()

    async def send(rpc: MethodDescriptor, request: Message) -> Any:
        stub = channel.unary_unary(
            f"/{rpc.containing_service.full_name}/{rpc.name}",
            type(request).SerializeToString,
            message_factory.GetMessageClass(rpc.output_type).FromString,
        )
        until = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return await stub(request, metadata=metadata)
            except grpc.aio.AioRpcError as error:
                code, message = error.code(), error.details() or ""
            if code is not grpc.StatusCode.RESOURCE_EXHAUSTED or "try again" not in message or time.monotonic() > until:
                break
            await asyncio.sleep(_PAUSE_SECONDS)
        if code is grpc.StatusCode.UNAVAILABLE and PENDING in message:
            if message not in announced:
                announced.add(message)
                print(f"dlos: waiting, because {message.partition(';')[0]}", file=sys.stderr)
            raise ModelPendingError(message)
        raise _error(code, message, address, secure=bool(tls))

    async with channel:
        yield send


def _error(code: grpc.StatusCode, message: str, address: str, *, secure: bool) -> DlosError:
    if code is grpc.StatusCode.INVALID_ARGUMENT:
        return BadRequestError("", message)
    if code is grpc.StatusCode.UNAUTHENTICATED:
        return DlosError(f"{message.partition('; send')[0]}; set DLOS_API_KEY to a valid one")
    if code is grpc.StatusCode.UNAVAILABLE:
        hint = ". If it uses TLS, set DLOS_CA" if not secure and "failed to connect" in message else ""
        return DlosError(f"the server at {address} is unavailable: {message}{hint}")
    return _ERRORS.get(code, DlosError)(message)


def _tls() -> Tls | None:
    pems = {}
    for field in ("ca", "cert", "key"):
        if path := os.environ.get(variable := f"DLOS_{field.upper()}"):
            try:
                pems[field] = None if (field, path) == ("ca", "public") else Path(path).read_bytes()
            except OSError as error:
                # The value is not repeated, since people put their API key into DLOS_KEY.
                raise SetupError(f"{variable}: must name a PEM file: {error.strerror}") from None
    if wrong := [field for field, pem in pems.items() if pem is not None and b"-----BEGIN" not in pem]:
        raise SetupError(f"DLOS_{wrong[0].upper()}: must name a PEM file, and this is none")
    return Tls(**pems) if pems else None
