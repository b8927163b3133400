"""A TCP balancer that acts as a Kubernetes Service does.

A new connection goes to a replica that was ready at its last probe. It is not tried elsewhere if that replica refuses
it, and an open connection is never moved or closed.
"""

import asyncio
import itertools
import socket
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Self

import httpx

from benchmarks.server import Server

_PROBE_SECONDS = 1


class Balancer:
    def __init__(self, servers: Sequence[Server]) -> None:
        self.ready: set[str] = set()
        """The gRPC addresses that get new connections."""
        self._turns = itertools.count()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(servers)])
        self._thread.start()

    async def _serve(self, servers: Sequence[Server]) -> None:
        with closing(await asyncio.start_server(self._connect, sock=self._listener)):
            async with httpx.AsyncClient(timeout=_PROBE_SECONDS, trust_env=False) as http:
                while not self._stopping.is_set():
                    self.ready = {server.grpc for server in servers if await _is_ready(http, server)}
                    await asyncio.sleep(_PROBE_SECONDS)

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            if ready := sorted(self.ready):
                host, port = ready[next(self._turns) % len(ready)].split(":")
                answers, requests = await asyncio.open_connection(host, port)
                await asyncio.gather(_copy(reader, requests), _copy(answers, writer))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()


async def _is_ready(http: httpx.AsyncClient, server: Server) -> bool:
    try:
        return (await http.get(f"{server.url}/health")).status_code == 200
    except httpx.TransportError:
        return False


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
