"""One choice of a stream: its draft goes to the checks as it grows, and what they release goes to the client."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, aclosing

from dlos.calls.caller import Caller
from dlos.features.enforce.run import Terms
from dlos.features.enforce.stream import open_exchange, stream
from dlos.features.enforce.stream_draft import Chunk
from dlos.features.proxy.events import EventWriter
from dlos.features.proxy.protocols.base import StreamCodec
from dlos.features.proxy.proxied import Proxied
from dlos.features.proxy.regeneration import Regeneration
from dlos.features.proxy.release import Step
from dlos.features.proxy.verdicts import no_verdict, verdict_of, with_gaps
from dlos.features.proxy.whole import enforce
from dlos_sdk.v1.stream_pb2 import ValidateStreamResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK, ValidateRequest


class Choice:
    def __init__(self, proxied: Proxied, caller: Caller, codec: StreamCodec, index: int, writer: EventWriter) -> None:
        self._proxied, self._caller, self._codec, self._index, self._writer = proxied, caller, codec, index, writer
        self.draft = codec.drafts[index]
        self._release = proxied.release_of(self.draft)
        self._again = Regeneration(proxied, self.draft)
        self._checks: AsyncIterator[ValidateStreamResponse | None] | None = None
        self._next: Chunk | None = None
        self.has_ended = False

    async def open(self, stack: AsyncExitStack) -> None:
        """JSON, and an answer that may bring its own evidence, are judged whole."""
        protocol, exchanges = self._proxied.protocol, self._proxied.runner.exchanges
        if not protocol.json_only and not protocol.has_hosted_tools:
            exchange = await stack.enter_async_context(open_exchange(exchanges, self._caller, self._proxied.request))
            self._checks = await stack.enter_async_context(aclosing(stream(exchange, self._chunks())))

    async def follow(self) -> None:
        """Catches up with its draft."""
        if self.has_ended or not self.draft.began:
            return
        if self._checks is None:
            if self.draft.ended:
                await self._end(await enforce(self._proxied, self._caller.unhurried(), self._release, streamed=True))
            return
        await self._write(self._release.pass_on(""))
        if text := self.draft.take_text():
            await self._check(Chunk(text))
        if self.draft.ended:
            self.draft.drop_doubtful_calls()
            calls = Chunk.of(ValidateRequest(tool_calls=self.draft.calls)).calls
            await self._check(Chunk("", calls, Terms(regenerate=self._again)))
            await self._check(None)

    async def break_off(self, reason: str) -> None:
        """DLOS failed, so what it still holds is never released."""
        if not self.has_ended:
            self._release.verdict = no_verdict(reason)
            await self._end(self._release.block(""))

    async def _check(self, chunk: Chunk | None) -> None:
        self._next = chunk
        while self._checks and (response := await anext(self._checks, None)):
            if response.HasField("result"):
                await self._conclude(response)
            else:
                await self._write(self._release.pass_on(response.text))

    async def _chunks(self) -> AsyncIterator[Chunk]:
        while self._next:
            yield self._next

    async def _conclude(self, last: ValidateStreamResponse) -> None:
        release, result = self._release, last.result
        is_blocked = last.decision == DECISION_BLOCK
        await self._write(release.block(last.text) if is_blocked else release.finish(last.text, self._again.draft))
        release.account_for_extras(may_pass=False)
        verdict = verdict_of(self._proxied.request, result, last.decision, result.reason, unchanged=not release.changed)
        release.verdict = with_gaps(verdict, release)
        await self._proxied.protocol.remember(release)
        await self._end(())

    async def _end(self, steps: Iterable[Step]) -> None:
        await self._write(steps)
        self.has_ended = True
        await self._writer.write(self._codec.write_verdict(self._index, self._release))

    async def _write(self, steps: Iterable[Step]) -> None:
        await self._writer.write([event for step in steps for event in self._codec.write(self._index, step)])
