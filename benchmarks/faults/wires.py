"""Validate over gRPC and over HTTP, as cheaply as may be, since the sender shares the server's cores."""

import asyncio
import json
import re
from typing import Protocol

import grpc
from google.protobuf.json_format import MessageToDict

from benchmarks.server import Server
from dlos_sdk import CheckStatus, ValidateRequest, ValidateResponse
from dlos_sdk.v1.validate_service_pb2_grpc import ValidateServiceStub

GOOD, FAILED_CHECK = "good", "answered with a failed check"
_FAILED = (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL)


class Wire(Protocol):
    async def send(self, request: ValidateRequest, seconds: float) -> str:
        """Once, with no retry. Returns GOOD, FAILED_CHECK or an error's code."""

    async def aclose(self) -> None: ...


def has_failed_check(answer: ValidateResponse) -> bool:
    return any(check.status in _FAILED for check in answer.checks)


class GrpcWire:
    def __init__(self, server: Server) -> None:
        self._channel = grpc.aio.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)])
        self._validate = ValidateServiceStub(self._channel).Validate

    async def send(self, request: ValidateRequest, seconds: float) -> str:
        try:
            return FAILED_CHECK if has_failed_check(await self._validate(request, timeout=seconds)) else GOOD
        except grpc.aio.AioRpcError as error:
            return error.code().name

    async def aclose(self) -> None:
        await self._channel.close()


class HttpWire:
    """On bare streams: a call through httpx costs more than the server spends on refusing it."""

    def __init__(self, server: Server) -> None:
        self._address = server.url.removeprefix("http://")
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def send(self, request: ValidateRequest, seconds: float) -> str:
        body = json.dumps(MessageToDict(request, preserving_proto_field_name=True)).encode()
        head = (
            f"POST /v1/validate HTTP/1.1\r\nHost: {self._address}\r\nContent-Type: application/json\r\n"
            f"DLOS-Timeout-Ms: {seconds * 1000:.0f}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        try:
            async with asyncio.timeout(seconds):
                answer = json.loads(await self._exchange(head.encode() + body))
        except TimeoutError:
            return grpc.StatusCode.DEADLINE_EXCEEDED.name
        except (OSError, ValueError, asyncio.IncompleteReadError) as error:
            return type(error).__name__
        if "error" in answer:
            return str(answer["error"]["code"])
        return FAILED_CHECK if any(CheckStatus.Value(c["status"]) in _FAILED for c in answer["checks"]) else GOOD

    async def aclose(self) -> None:
        for _, writer in self._idle:
            writer.close()

    async def _exchange(self, message: bytes) -> bytes:
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection(*self._address.split(":"))
        try:
            writer.write(message)
            length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            body = await reader.readexactly(int(length[1]) if length else 0)
        except BaseException:
            writer.close()
            raise
        self._idle.append((reader, writer))
        return body
