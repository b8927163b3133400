"""A stream that is handed its chunks, since the choices of one completion arrive mixed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager

from dlos.calls.caller import Caller
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.features.enforce.run import Regenerate, Terms
from dlos.features.enforce.stream import open_exchange, stream
from dlos.features.enforce.stream_draft import Chunk
from dlos_sdk.v1.stream_pb2 import ToolCallChunk, ValidateStreamResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest

Send = Callable[[ValidateStreamResponse], Awaitable[None]]


@asynccontextmanager
async def open_stream(
    exchanges: Exchanges, caller: Caller, request: ValidateRequest, send: Send, *, json_only: bool = False
) -> AsyncIterator["FedStream"]:
    async with (
        open_exchange(exchanges, caller, request) as exchange,
        aclosing(FedStream(exchange, send, json_only=json_only)) as fed,
    ):
        yield fed


class FedStream:
    """What it is handed after its last message is ignored."""

    def __init__(self, exchange: Exchange, send: Send, *, json_only: bool) -> None:
        self._send = send
        self._next: Chunk | None = None
        self._calls: list[ToolCallChunk] = []
        self._responses = stream(exchange, self._chunks())
        self.json_only = json_only

    def add_calls(self, chunks: Iterable[ToolCallChunk]) -> None:
        self._calls += chunks

    async def feed(self, text: str) -> None:
        await self._hand_over(Chunk(text, terms=Terms(json_only=self.json_only)))

    async def finish(self, regenerate: Regenerate | None = None) -> None:
        await self._hand_over(Chunk("", self._calls, Terms(json_only=self.json_only, regenerate=regenerate)))
        await self._hand_over(None)

    async def aclose(self) -> None:
        await self._responses.aclose()

    async def _hand_over(self, chunk: Chunk | None) -> None:
        self._next = chunk
        while response := await anext(self._responses, None):
            await self._send(response)

    async def _chunks(self) -> AsyncIterator[Chunk]:
        while self._next:
            yield self._next
