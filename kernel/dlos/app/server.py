"""The server's life: listen, start the kernel, serve, and drain on SIGTERM."""

import asyncio
import contextlib
import gc
import signal
from collections.abc import Sequence

import structlog

from dlos.api.features import entry_points
from dlos.api.gate import Gate
from dlos.api.registry import Registry
from dlos.app.ports import Ports
from dlos.calls.key_ring import KeyRing
from dlos.config import Config
from dlos.core.errors import DlosError, SetupError
from dlos.store.database import Database, DatabaseAwayError

_HEALTH_SECONDS, _DATABASE_RETRY_SECONDS = 0.25, 2

log = structlog.get_logger()


async def serve(config: Config, features: Sequence[str]) -> None:
    gate, registry = Gate(config), Registry.of(features)
    async with contextlib.AsyncExitStack() as stack:
        routes = [route for routes in entry_points(features, "routes") for route in routes(gate, config, stack)]
        # The ports are taken first: a clash shows at once, and health answers during a download.
        ports = Ports(config, gate, registry, routes)
        await ports.start()
        stack.push_async_callback(ports.close)
        await _until_stopped(config, registry, gate, ports)
    log.info("stopped")


async def _until_stopped(config: Config, registry: Registry, gate: Gate, ports: Ports) -> None:
    stopping = asyncio.Event()
    life = asyncio.create_task(_live(config, registry, gate, ports, stopping))

    def stop() -> None:
        """Drain. During start-up, or at a second signal, stop at once."""
        if gate.state != "ready":
            life.cancel()
        stopping.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with contextlib.suppress(asyncio.CancelledError):
        await life


async def _live(config: Config, registry: Registry, gate: Gate, ports: Ports, stopping: asyncio.Event) -> None:
    with contextlib.closing(await _database(config)) as database:
        ring = KeyRing(database)
        await ring.refresh()
        _check_exposure(config, ports.exposed, ring)
        async with registry.running(config, database, ring, serving=True) as app:
            # What start-up made lives for ever, so the collector need not walk it during requests.
            gc.freeze()
            gate.open(app)
            await ports.grpc.set_serving(serving=True)
            log.info("ready", **ports.addresses, keys=gate.asks_for_keys)
            while not stopping.is_set():
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_HEALTH_SECONDS):
                        await stopping.wait()
                await ports.grpc.set_serving(serving=gate.health == "ready" and not stopping.is_set())
            gate.close()
            ports.drain(config.drain_seconds)
            log.info("draining")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(config.drain_seconds):
                    await gate.drained()
            with contextlib.suppress(DlosError):
                await ring.save_counts()


async def _database(config: Config) -> Database:
    """A replica may start before its database does."""
    while True:
        try:
            return await asyncio.to_thread(Database, config.data, config.database)
        except DatabaseAwayError as error:
            log.error("waiting for the database", cause=str(error))
            await asyncio.sleep(_DATABASE_RETRY_SECONDS)


def _check_exposure(config: Config, exposed: list[str], ring: KeyRing) -> None:
    certified = config.tls and config.tls.client_ca
    if exposed and config.access.keys == "auto" and not ring.tenants and not certified:
        raise SetupError(
            f"{exposed[0]} is beyond loopback, and anyone could call it. Make a key first, with "
            '`dlos keys create NAME --scope admin`; or set tls.client_ca; or allow it with keys = "off" under [access]'
        )
    if exposed and config.access.keys == "off" and not certified:
        log.warning("anyone who reaches this address can do everything", address=exposed[0])
    elif exposed and not config.tls:
        log.warning("keys and texts travel unencrypted; set [tls]", address=exposed[0])
