"""The ports that a server listens on: gRPC, HTTP, and perhaps one for monitoring."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Iterator
from typing import Any

import uvicorn
from starlette.routing import Route
from starlette.types import ASGIApp

from dlos.api.addresses import bound_address, host_and_port, is_loopback
from dlos.api.gate import Gate
from dlos.api.registry import Registry
from dlos.app.grpc_server import GrpcServer
from dlos.app.http_app import http_app, monitor_app
from dlos.app.origins import SameOrigin
from dlos.app.tls import grpc_credentials, http_context
from dlos.config import Config
from dlos.core.errors import SetupError

# Longer than the idle time of common proxies and client pools, so that they close a connection first.
_KEEP_ALIVE_SECONDS = 120
_LAST_SECONDS = 1


class _HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, address: str, setting: str, context: ssl.SSLContext | None) -> None:
        host, port = host_and_port(address, setting)
        self.listener = _listen(host, port, setting)
        self.url = f"http{'s' * bool(context)}://{host}:{self.listener.getsockname()[1]}"
        settings = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_LAST_SECONDS,
            ssl_context_factory=(lambda *_: context) if context else None,
        )
        super().__init__(settings)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The kernel drains both sides itself."""
        yield


class Ports:
    def __init__(self, config: Config, gate: Gate, registry: Registry, routes: list[Route]) -> None:
        context = http_context(config.tls) if config.tls else None
        places = {
            config.http: host_and_port(config.http, "--http"),
            config.grpc: host_and_port(config.grpc, "--grpc"),
        }
        self.exposed = [address for address, (host, _) in places.items() if not is_loopback(host)]
        hosts = {host.lower() for host in config.access.hosts}
        app = SameOrigin(http_app(gate, registry, routes), gate, hosts, config.http not in self.exposed)
        self._http = {"http": _HttpServer(app, config.http, "--http", context)}
        if config.monitor:
            local = is_loopback(host_and_port(config.monitor, "monitor")[0])
            app = SameOrigin(monitor_app(gate), None, hosts if local else (), local)
            self._http["monitor"] = _HttpServer(app, config.monitor, "monitor", None)
        self.grpc = GrpcServer(
            gate, registry, *places[config.grpc], grpc_credentials(config.tls) if config.tls else None
        )
        self.addresses = {"grpc": self.grpc.address} | {name: server.url for name, server in self._http.items()}
        self._tasks: list[asyncio.Task[Any]] = []

    async def start(self) -> None:
        self._tasks += [asyncio.create_task(server.serve([server.listener])) for server in self._http.values()]
        await self.grpc.start()

    def drain(self, seconds: float) -> None:
        """HTTP stays open, so that health can say what is happening."""
        self._tasks.append(asyncio.create_task(self.grpc.stop(seconds + _LAST_SECONDS)))

    async def close(self) -> None:
        for server in self._http.values():
            server.should_exit = True
        await asyncio.gather(self.grpc.stop(_LAST_SECONDS), *self._tasks)


def _listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        family, address = bound_address(host)
        listener = socket.create_server((address, port), family=family, dualstack_ipv6=address == "::")
    except OSError as error:
        raise SetupError(
            f"cannot listen for HTTP on {host}:{port}: {error.strerror}. Choose another with {setting}"
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
