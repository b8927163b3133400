"""One plugin process, and the gRPC endpoint that it serves on a private socket."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
import structlog

from dlos.config import PluginSettings
from dlos.supervisor.endpoint import CHANNEL_OPTIONS, Endpoint
from dlos.supervisor.launch import launch
from dlos.supervisor.vetting import CheckFailedError, vet_manifest
from dlos_sdk.v1.checker_pb2 import DescribeRequest

_KEPT_OUTPUT_BYTES = 2000
# gRPC would wait a second before it tries the socket again.
_OPTIONS = [*CHANNEL_OPTIONS, ("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]

log = structlog.get_logger()


def _ending(status: int | None) -> str:
    if status is not None and status < 0:
        return f"a signal ({signal.strsignal(-status)}) ended it as it started, as can happen if memory_mb is too low"
    return f"it exited with status {status} as it started"


class Child(Endpoint):
    def __init__(self, name: str, command: Sequence[str], socket: Path, settings: PluginSettings) -> None:
        super().__init__(name, grpc.aio.insecure_channel(f"unix:{socket}", _OPTIONS))
        self._command = command
        self._socket = socket
        self._settings = settings
        self._cleanup = contextlib.AsyncExitStack()
        self._process: asyncio.subprocess.Process | None = None
        self._reader: asyncio.Task[None] | None = None
        self._start_output = b""
        self._started = False
        self._killed = asyncio.Event()

    async def start(self) -> None:
        self._process = await self._cleanup.enter_async_context(
            launch(self._name, self._command, self._socket, self._settings)
        )
        self._reader = asyncio.create_task(self._read_output())
        described = asyncio.ensure_future(
            self.stub.Describe(DescribeRequest(), wait_for_ready=True, timeout=self._settings.start_seconds)
        )
        try:
            await self._first_of(described)
            if not described.done():
                last_line = self._start_output.decode(errors="replace").strip().rpartition("\n")[2]
                raise CheckFailedError(f"{_ending(self._process.returncode)}: {last_line or 'it printed nothing'}")
            self.manifest = vet_manifest(self._name, described.result())
        except grpc.aio.AioRpcError as error:
            if error.code() is not grpc.StatusCode.DEADLINE_EXCEEDED:
                raise CheckFailedError(f"it answered Describe with {error.code().name}: {error.details()}") from None
            raise CheckFailedError(f"it did not start within {self._settings.start_seconds:g} s") from None
        finally:
            described.cancel()
        self._started = True
        log.info("plugin started", plugin=self._name, version=self.manifest.version, pid=self._process.pid)

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.returncode is None and not self._killed.is_set()

    async def ended(self) -> None:
        await self._first_of()

    def give_up(self) -> str:
        if self._process and not self._killed.is_set():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._killed.set()
        return "its process died during the check"

    async def close(self) -> None:
        self.give_up()
        async with self._cleanup:
            await super().close()
            if self._process and self._reader:
                # A process that left the group could hold the pipes open for ever.
                with contextlib.suppress(TimeoutError):
                    # Not `wait_for`, which can swallow a cancellation, so that the pool would never close.
                    async with asyncio.timeout(2):
                        await self._process.wait()
                self._reader.cancel()
        self._socket.unlink(missing_ok=True)

    async def _first_of(self, *others: asyncio.Future[Any]) -> None:
        assert self._process
        endings: list[asyncio.Future[Any]] = [
            asyncio.ensure_future(self._process.wait()),
            asyncio.ensure_future(self._killed.wait()),
        ]
        try:
            await asyncio.wait([*endings, *others], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for ending in endings:
                ending.cancel()

    async def _read_output(self) -> None:
        """What a plugin prints once it has seen requests may hold users' text, so by default it is dropped."""
        assert self._process and self._process.stdout
        while chunk := await self._process.stdout.read(2**16):
            if self._settings.log_output:
                log.warning("plugin output", plugin=self._name, text=chunk.decode(errors="replace"))
            if not self._started:
                self._start_output = (self._start_output + chunk)[-_KEPT_OUTPUT_BYTES:]
