"""The server's life: listen, start the kernel, serve, and drain on SIGTERM."""

import asyncio
import contextlib
import gc
import signal
import socket
from collections.abc import Iterator

import structlog
import uvicorn

from dlos.api.gate import Gate
from dlos.api.grpc_server import GrpcServer
from dlos.api.http_app import http_app
from dlos.api.proxy.upstream import Upstream
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.pipeline.kernel import running_kernel

# Longer than the idle time of common proxies and client pools, so that they close a connection first.
_KEEP_ALIVE_SECONDS = 120

log = structlog.get_logger()


class _HttpServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The kernel drains both sides itself."""
        yield


async def serve(config: Config) -> None:
    gate = Gate(config.concurrent_requests, config.concurrent_streams)
    upstream = Upstream(config.proxy, config.concurrent_streams) if config.proxy.upstream else None
    # Both ports are taken first: a clash shows at once, and health answers during a download.
    http_host, http_port = _host_and_port(config.http, "--http")
    listener = _listen(http_host, http_port)
    grpc_server = GrpcServer(gate, *_host_and_port(config.grpc, "--grpc"))
    settings = uvicorn.Config(
        http_app(gate, upstream),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    http_server = _HttpServer(settings)
    http_task = asyncio.create_task(http_server.serve([listener]))
    await grpc_server.start()

    stopping = asyncio.Event()

    async def live() -> None:
        async with running_kernel(config, serving=True) as kernel:
            # What start-up made lives for ever, so the collector need not walk it during requests.
            gc.freeze()
            gate.open(kernel)
            await grpc_server.set_serving(serving=True)
            log.info("ready", grpc=grpc_server.address, http=f"http://{http_host}:{listener.getsockname()[1]}")
            await stopping.wait()
            gate.close()
            await grpc_server.set_serving(serving=False)
            log.info("draining")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(config.drain_seconds):
                    await gate.drained()

    life = asyncio.create_task(live())

    def stop() -> None:
        """Drain. During start-up, or at a second signal, stop at once."""
        if gate.state != "ready":
            life.cancel()
        stopping.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        with contextlib.suppress(asyncio.CancelledError):
            await life
    finally:
        http_server.should_exit = True
        await asyncio.gather(grpc_server.stop(), http_task)
        if upstream:
            await upstream.close()
    log.info("stopped")


def _host_and_port(address: str, flag: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535 or "/" in host:
        raise SetupError(f"{flag}: {address!r} is not HOST:PORT, such as 127.0.0.1:8080")
    return host or "127.0.0.1", int(port)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SetupError(
            f"cannot listen for HTTP on {host}:{port}: {error.strerror}. Choose another with --http"
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
