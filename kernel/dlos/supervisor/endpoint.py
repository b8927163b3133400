"""One place at which a checker answers: a child process or a remote address."""

from abc import ABC, abstractmethod

import grpc

from dlos_sdk.v1.checker_pb2 import Manifest
from dlos_sdk.v1.checker_pb2_grpc import CheckerServiceStub

CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 64 * 2**20),
    ("grpc.enable_http_proxy", 0),
    # A channel that shared another's connection would also share its wait after a failure.
    ("grpc.use_local_subchannel_pool", 1),
]


class Endpoint(ABC):
    """Serves once. The pool makes a new one after each end."""

    def __init__(self, name: str, channel: grpc.aio.Channel) -> None:
        self._name = name
        self._channel = channel
        self.stub = CheckerServiceStub(channel)
        self.manifest = Manifest()
        self.calls = 0
        self.has_answered = False

    @abstractmethod
    async def start(self) -> None:
        """Reads and vets the manifest, or raises CheckFailedError."""

    @property
    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    async def ended(self) -> None: ...

    @abstractmethod
    def give_up(self) -> str:
        """For a call that hung or was cut. Returns what to tell its caller."""

    async def close(self) -> None:
        await self._channel.close()
