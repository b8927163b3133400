"""ValidateStream: take an output in chunks, and release each piece once it has been checked."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress

from dlos.calls import limits
from dlos.calls.caller import Caller
from dlos.core.errors import BadRequestError, DlosError
from dlos.core.units import Decision
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.exchange.judgement import Judgement, with_output
from dlos.features.enforce.fallback import fallback_for, requiring_rules
from dlos.features.enforce.run import Regenerate, Terms, enforce
from dlos.features.enforce.stream_pieces import PieceJudge
from dlos.text.json_leaves import is_json
from dlos.text.pieces import Cutter
from dlos_sdk.v1 import validate_pb2 as pb
from dlos_sdk.v1.decision_pb2 import Delivery
from dlos_sdk.v1.run_pb2 import AUTHOR_CALLER
from dlos_sdk.v1.stream_pb2 import ToolCallChunk, ValidateStreamResponse

Send = Callable[[ValidateStreamResponse], Awaitable[None]]

# Each check reads the context and the released text again. So where those are large, sentences are checked in groups,
# which keeps a stream's cost within a fixed multiple of Validate's.
_CONTEXT_BYTES_PER_CHARACTER, _RELEASED_PER_CHARACTER, _GROUPED_FROM = 1000, 50, 100


@asynccontextmanager
async def open_stream(
    exchanges: Exchanges, caller: Caller, request: pb.ValidateRequest, send: Send, *, json_only: bool = False
) -> AsyncIterator["Stream"]:
    """However it ends, what was released is logged and remembered."""
    if request.idempotency_key:
        raise BadRequestError("idempotency_key", "a stream takes none, since its text is not known when it starts")
    async with exchanges.open(caller, with_output(request, "", ()), repeatable=False) as exchange:
        stream = Stream(exchange, send, json_only=json_only)
        try:
            await stream.start(request)
            yield stream
        finally:
            await stream.abandon()


class Stream:
    def __init__(self, exchange: Exchange, send: Send, *, json_only: bool) -> None:
        self._exchange = exchange
        self._send = send
        self.json_only = json_only
        self._shadow = exchange.rule_set.shadow
        self._cutter = Cutter()
        self._judge = PieceJudge(exchange)
        self._calls: dict[int, pb.ToolCall] = {}
        self._call_bytes = 0
        self._released = ""
        self._context_bytes = exchange.request.ByteSize() + exchange.setting.conversation.ByteSize()
        self.ended = False
        """Whether its last message is on its way. Further chunks are ignored."""

    async def start(self, request: pb.ValidateRequest) -> None:
        calls = enumerate(request.tool_calls)
        self.add_calls(ToolCallChunk(index=n, name=c.name, arguments=c.arguments, id=c.id) for n, c in calls)
        await self.feed(request.output)

    async def feed(self, text: str) -> None:
        if self.ended or not text:
            return
        limits.at_most("output", len(self._cutter.text) + len(text), limits.MAX_OUTPUT_CHARACTERS, "characters")
        cuts = list(self._cutter.feed(text))
        if self._shadow:
            await self._send(ValidateStreamResponse(text=text, decision=pb.DECISION_PASS))
        elif not self.json_only:
            await self._take(cuts)

    def add_calls(self, chunks: Iterable[ToolCallChunk]) -> None:
        for chunk in chunks:
            self._call_bytes += len(f"{chunk.name}{chunk.arguments}".encode())
            limits.at_most("tool_calls", self._call_bytes, limits.MAX_TOOL_CALL_BYTES, "bytes")
            call = self._calls.setdefault(chunk.index, pb.ToolCall())
            limits.at_most("tool_calls", len(self._calls), limits.MAX_ITEMS, "items")
            call.name, call.arguments, call.id = (
                call.name + chunk.name,
                call.arguments + chunk.arguments,
                chunk.id or call.id,
            )

    async def finish(self, regenerate: Regenerate | None = None) -> None:
        if self.ended:
            return
        text, calls = self._cutter.text, [call for _, call in sorted(self._calls.items())]
        limits.check_limits(pb.ValidateRequest(tool_calls=calls))
        if self._shadow or self.json_only or (not self._judge.sent and (calls or is_json(text))):
            self.ended = True
            enforcing = self._enforce_whole(calls, regenerate)
            await self._send(await (asyncio.shield(enforcing) if self._shadow else enforcing))
            return
        await self._take(list(self._cutter.feed("", complete=True)))
        if not self.ended:
            await self._piece(len(text))
        if not self.ended:
            findings, closing = await self._judge.close(text, calls)
            await self._end(findings, calls, closing)

    async def abandon(self) -> None:
        if self.ended or not (self._cutter.text if self._shadow else self._judge.tally.findings or self._released):
            return
        # The caller's deadline may be what ended it.
        self._exchange.setting.caller = self._exchange.setting.caller.unhurried()
        if self._shadow:
            await self._enforce_whole([], None)
        else:
            await self._commit([], self._released, self._released or None, "The stream broke off. ")

    async def _take(self, cuts: Sequence[int]) -> None:
        for cut in cuts:
            done = len(self._judge.sent)
            least = self._context_bytes // _CONTEXT_BYTES_PER_CHARACTER + done // _RELEASED_PER_CHARACTER
            if not self.ended and (least < _GROUPED_FROM or cut - done >= least):
                await self._piece(cut)

    async def _piece(self, cut: int) -> None:
        judge = self._judge
        findings = await judge.take(self._cutter.text[:cut])
        if judge.decision is Decision.BLOCK:
            await self._end(findings, [], None)
        elif findings or judge.text != self._released:
            text, self._released = judge.text[len(self._released) :], judge.text
            await self._send(ValidateStreamResponse(text=text, decision=_on_wire(judge.decision), findings=findings))

    async def _end(self, findings: list[pb.Finding], calls: list[pb.ToolCall], closing: Judgement | None) -> None:
        blocked = self._judge.decision is Decision.BLOCK
        final = self._judge.text
        if blocked:
            final = self._released + "\n\n" * bool(self._released) + await self._fallback(calls)
        self.ended = True
        # A caller who hangs up now has still been given the earlier text.
        result = await asyncio.shield(self._commit(calls, final, final if blocked else closing, self._judge.cause))
        last = ValidateStreamResponse(
            text=final[len(self._released) :],
            decision=result.decision,
            findings=findings,
            tool_calls=[] if blocked else calls,
            result=result,
        )
        await self._send(last)

    async def _fallback(self, calls: list[pb.ToolCall]) -> str:
        """What a rule requires is judged at a stream's end, which a blocked one may not reach."""
        exchange, sent, runs = self._exchange, self._judge.sent, []
        if requiring_rules(exchange):
            with suppress(DlosError):
                runs = (await exchange.judge(with_output(exchange.request, sent, calls), len(sent))).checked.runs
        return fallback_for(exchange, sent, runs, self._released)

    async def _commit(
        self, calls: list[pb.ToolCall], final: str, delivered: Judgement | str | None, cause: str
    ) -> pb.ValidateResponse:
        request = with_output(self._exchange.request, self._judge.sent, calls)
        if final != request.output:
            await self._exchange.screen(request)
        total = self._judge.tally.total(request)
        result = total.response
        result.decision = _on_wire(max(self._judge.decision, total.verdict.decision))
        if not cause and self._judge.decision > total.verdict.decision:
            cause = f"A piece of it got {self._judge.decision.name}. As a whole: "
        result.reason = cause + result.reason
        delivery = Delivery(
            request_ids=[result.request_id],
            decision=result.decision,
            reason=result.reason,
            final_output=final,
            author=AUTHOR_CALLER,
            streamed=True,
            broke_off=not self.ended,
        )
        await self._exchange.commit([total], delivered, [delivery])
        return result

    async def _enforce_whole(self, calls: list[pb.ToolCall], regenerate: Regenerate | None) -> ValidateStreamResponse:
        """For JSON, for calls of whose text nothing is out yet, and in shadow mode, where nothing waited."""
        draft = with_output(self._exchange.request, self._cutter.text, calls)
        run = await enforce(self._exchange, draft, Terms(json_only=self.json_only, regenerate=regenerate))
        result = run.attempts[0].validation
        result.decision, result.reason, result.state = max(run.decision, result.decision), run.reason, run.state
        return ValidateStreamResponse(
            text="" if self._shadow else run.final_output,
            decision=result.decision,
            findings=result.findings,
            tool_calls=run.tool_calls,
            result=result,
        )


def _on_wire(decision: Decision) -> pb.Decision.ValueType:
    return pb.Decision.ValueType(decision)
