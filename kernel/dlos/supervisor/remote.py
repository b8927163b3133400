"""A plugin that someone else runs, at an address."""

import asyncio
from pathlib import Path

import grpc
import structlog

from dlos.config import PluginSource
from dlos.supervisor.endpoint import CHANNEL_OPTIONS, Endpoint
from dlos.supervisor.vetting import CheckFailedError, Vet, vet_manifest
from dlos_sdk.v1.checker_pb2 import DescribeRequest

# Asking again finds a plugin that is gone, or has been upgraded.
_ASK_EVERY_SECONDS = 2
_ANSWER_SECONDS = 10

log = structlog.get_logger()


class Remote(Endpoint):
    def __init__(self, name: str, source: PluginSource, folder: Path, vet: Vet) -> None:
        assert source.address
        pems = [(folder / file).read_bytes() if file else None for file in (source.ca, source.key, source.cert)]
        credentials = grpc.ssl_channel_credentials(*pems)
        super().__init__(name, grpc.aio.secure_channel(source.address, credentials, CHANNEL_OPTIONS))
        self._address = source.address
        self._vet = vet
        self._alive = False

    async def start(self) -> None:
        await self._describe()
        self._alive = True
        log.info("plugin started", plugin=self._name, version=self.manifest.version, address=self._address)

    @property
    def alive(self) -> bool:
        return self._alive

    async def ended(self) -> None:
        try:
            while True:
                await asyncio.sleep(_ASK_EVERY_SECONDS)
                known = self.manifest
                await self._describe()
                if self.manifest != known:
                    self._vet(self.manifest)
        finally:
            self._alive = False

    def give_up(self) -> str:
        """Other calls may fare better, since several servers can stand behind one address."""
        return f"the connection to {self._address} failed during the check"

    async def _describe(self) -> None:
        try:
            answer = await self.stub.Describe(DescribeRequest(), timeout=_ANSWER_SECONDS)
        except grpc.aio.AioRpcError as error:
            raise CheckFailedError(f"it cannot be reached with TLS at {self._address}: {error.details()}") from None
        manifest = vet_manifest(self._name, answer)
        if manifest.screening:
            raise CheckFailedError("it screens, which a remote plugin cannot, since it gets only screened text")
        self.manifest = manifest
