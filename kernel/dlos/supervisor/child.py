"""One plugin process, and the gRPC endpoint that it serves on a private socket."""

import asyncio
import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Any

import grpc
import structlog

from dlos.config import PluginSettings
from dlos.supervisor.vetting import CheckFailedError, vet_manifest
from dlos_sdk.v1.checker_pb2 import DescribeRequest, Manifest
from dlos_sdk.v1.checker_pb2_grpc import CheckerServiceStub

_MAX_RESPONSE_BYTES = 64 * 2**20
_KEPT_OUTPUT_BYTES = 2000
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", _MAX_RESPONSE_BYTES),
    ("grpc.enable_http_proxy", 0),
    # gRPC would wait a second before it tries the socket again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
]

log = structlog.get_logger()


class Child:
    """Runs once. The pool makes a new one for each restart."""

    def __init__(self, name: str, socket: Path, host_address: str, settings: PluginSettings) -> None:
        self._name = name
        self._socket = socket
        self._host_address = host_address
        self._settings = settings
        self._channel = grpc.aio.insecure_channel(f"unix:{socket}", _CHANNEL_OPTIONS)
        self._process: asyncio.subprocess.Process | None = None
        self._reader: asyncio.Task[None] | None = None
        self._start_output = b""
        self._started = False
        self._killed = asyncio.Event()
        self.stub = CheckerServiceStub(self._channel)
        self.calls = 0
        self.has_answered = False

    async def start(self) -> Manifest:
        # Its own session keeps Ctrl-C from it, and lets one signal end all that it starts.
        self._process = await asyncio.create_subprocess_exec(
            *(
                sys.executable,
                "-P",
                "-u",
                "-m",
                "dlos_sdk.serve",
                self._name,
                f"unix:{self._socket}",
                self._host_address,
            ),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        self._reader = asyncio.create_task(self._read_output())
        described = asyncio.ensure_future(
            self.stub.Describe(DescribeRequest(), wait_for_ready=True, timeout=self._settings.start_seconds)
        )
        try:
            await self._first_of(described)
            if not described.done():
                last_line = self._start_output.decode(errors="replace").strip().rpartition("\n")[2]
                raise CheckFailedError(f"it exited with status {self._process.returncode} as it started: {last_line}")
            manifest = described.result().manifest
        except grpc.RpcError:
            raise CheckFailedError(f"it did not start within {self._settings.start_seconds:g} s") from None
        finally:
            described.cancel()
        vet_manifest(self._name, manifest)
        self._started = True
        log.info("plugin started", plugin=self._name, version=manifest.version, pid=self._process.pid)
        return manifest

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.returncode is None and not self._killed.is_set()

    async def ended(self) -> None:
        await self._first_of()

    def kill(self) -> None:
        if self._process and not self._killed.is_set():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._killed.set()

    async def close(self) -> None:
        self.kill()
        await self._channel.close()
        if self._process and self._process.stdin and self._reader:
            self._process.stdin.close()
            # A process that left the group could hold the pipes open for ever.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 2)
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
