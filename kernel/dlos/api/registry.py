"""What the features register, and a kernel that runs with all of it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import sqlalchemy as sa
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from dlos.api.access import Need
from dlos.api.contract import RPCS
from dlos.api.features import entry_points
from dlos.api.trouble import Troubles
from dlos.calls.caller import Caller
from dlos.calls.key_ring import KeyRing
from dlos.checking.retriever import NoRetriever, OpenRetriever
from dlos.config import Config
from dlos.exchange.kernel import Kernel, running_kernel
from dlos.llm.chat import Chat
from dlos.llm.providers import open_chat
from dlos.store.database import Database

T = TypeVar("T")


@dataclass(frozen=True)
class App:
    kernel: Kernel
    chat: Chat | None
    """The configured LLM."""
    owners: dict[type, Any] = field(default_factory=dict)
    """The objects that answer calls, by their classes."""

    def __getitem__(self, kind: type[T]) -> T:
        owner: T = self.owners[kind]
        return owner


@dataclass(frozen=True)
class Method:
    """A call of the contract. gRPC serves each, and HTTP those with a path."""

    name: str
    need: Need
    owner: type
    handler: Callable[[Any, Caller, Any], Any]
    verb: str = ""
    path: str = ""

    @property
    def service(self) -> str:
        return RPCS[self.name].containing_service.full_name

    @property
    def request_type(self) -> type[Message]:
        return GetMessageClass(RPCS[self.name].input_type)

    async def answer(self, owners: Mapping[type, Any], caller: Caller, request: Message) -> Message:
        answer: Message = await self.handler(owners[self.owner], caller, request)
        return answer


@dataclass(frozen=True)
class Calls(Generic[T]):
    """Registers the calls that one object answers."""

    _registry: "Registry"
    _owner: type[T]

    def add(self, name: str, route: str, need: Need, handler: Callable[[T, Caller, Any], Awaitable[Message]]) -> None:
        """`route` is a verb and a path, such as "POST /v1/validate"."""
        self._registry.methods[name] = Method(name, need, self._owner, handler, *route.split())

    def add_stream(
        self, name: str, need: Need, handler: Callable[[T, Caller, AsyncIterator[Any]], AsyncGenerator[Message, None]]
    ) -> None:
        self._registry.streams[name] = Method(name, need, self._owner, handler)


class Registry:
    def __init__(self) -> None:
        self.methods: dict[str, Method] = {}
        self.streams: dict[str, Method] = {}
        self.on_start: list[Callable[[App], Awaitable[None]]] = []
        """Run in order, once the kernel has started and before its first call."""
        self.open_retriever: OpenRetriever = NoRetriever
        self.examinations: dict[str, Callable[[Config], Troubles]] = {}
        """Further areas for `dlos doctor`."""
        self.further_processes: Callable[[Config], int] = lambda _: 0
        """How many processes beside the kernel load the models."""
        self.on_move_to_postgres: list[Callable[[Path, sa.URL], None]] = []
        """Each copies what a backup holds beside its database, and may be run again."""
        self._builders: dict[type, Callable[[App], Any]] = {App: lambda app: app}
        self.app_calls = Calls(self, App)
        """For calls that need no object of their own."""

    @classmethod
    def of(cls, features: Iterable[str]) -> Self:
        registry = cls()
        for register in entry_points(features, "wiring"):
            register(registry)
        return registry

    def calls_of(self, owner: type[T], build: Callable[[App], T]) -> Calls[T]:
        self._builders[owner] = build
        return Calls(self, owner)

    @asynccontextmanager
    async def running(self, config: Config, database: Database, ring: KeyRing, *, serving: bool) -> AsyncIterator[App]:
        async with AsyncExitStack() as stack:
            if chat := await asyncio.to_thread(open_chat, config.llm):
                stack.push_async_callback(chat.close)
            starting = running_kernel(config, database, ring, self.open_retriever, serving=serving)
            app = App(await stack.enter_async_context(starting), chat)
            for owner, build in self._builders.items():
                app.owners[owner] = build(app)
            for start in self.on_start:
                await start(app)
            yield app
