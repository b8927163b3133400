"""When a stream's text may go out: at once in shadow mode, and otherwise piece by piece, as each is checked."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress

from dlos.core.errors import DlosError
from dlos.core.units import Decision
from dlos.exchange.exchange import Exchange
from dlos.exchange.judgement import Judgement, with_output
from dlos.features.enforce.fallback import fallback_for, requiring_rules
from dlos.features.enforce.run import enforce
from dlos.features.enforce.stream_draft import Draft
from dlos.features.enforce.stream_pieces import PieceJudge
from dlos.text.json_leaves import is_json
from dlos_sdk.v1 import validate_pb2 as pb
from dlos_sdk.v1.decision_pb2 import Delivery
from dlos_sdk.v1.run_pb2 import AUTHOR_CALLER
from dlos_sdk.v1.stream_pb2 import ValidateStreamResponse

# Each check reads the context and the released text again. So where those are large, sentences are checked in groups,
# which keeps a stream's cost within a fixed multiple of Validate's.
_CONTEXT_BYTES_PER_CHARACTER, _RELEASED_PER_CHARACTER, _GROUPED_FROM = 1000, 50, 100


class Strategy(ABC):
    def __init__(self, exchange: Exchange, draft: Draft) -> None:
        self._exchange = exchange
        self._draft = draft
        self._released = ""
        self.has_finished = False
        """Whether its decision is on its way to the log."""

    @property
    def is_blocked(self) -> bool:
        return False

    @abstractmethod
    async def release(self) -> ValidateStreamResponse | None:
        """The next thing that may go out, if there is one yet."""

    @abstractmethod
    async def finish(self) -> ValidateStreamResponse:
        """Logs the decision, and gives the last message."""

    @abstractmethod
    async def abandon(self) -> None:
        """Logs what was released before the stream broke off."""

    async def _run_whole(self, calls: list[pb.ToolCall]) -> ValidateStreamResponse:
        self.has_finished = True
        draft = with_output(self._exchange.request, self._draft.text, calls)
        run = await enforce(self._exchange, draft, self._draft.terms)
        result = run.attempts[0].validation
        result.decision, result.reason, result.state = max(run.decision, result.decision), run.reason, run.state
        return ValidateStreamResponse(
            text=run.final_output[len(self._released) :],
            decision=result.decision,
            findings=result.findings,
            tool_calls=run.tool_calls,
            result=result,
        )

    def _stop_hurrying(self) -> None:
        """The caller's deadline may be what ended the stream."""
        self._exchange.setting.caller = self._exchange.setting.caller.unhurried()


class Shadow(Strategy):
    """Nothing waits, and the whole is judged at the end."""

    async def release(self) -> ValidateStreamResponse | None:
        text, self._released = self._draft.text[len(self._released) :], self._draft.text
        return ValidateStreamResponse(text=text, decision=pb.DECISION_PASS) if text else None

    async def finish(self) -> ValidateStreamResponse:
        self.has_finished = True
        # A caller who hangs up now has still been given the text.
        return await asyncio.shield(self._run_whole(self._draft.calls))

    async def abandon(self) -> None:
        if self._released:
            self._stop_hurrying()
            await self._run_whole([])


class Enforcing(Strategy):
    def __init__(self, exchange: Exchange, draft: Draft) -> None:
        super().__init__(exchange, draft)
        self._judge = PieceJudge(exchange)
        self._blocking: list[pb.Finding] = []
        self._context_bytes = exchange.request.ByteSize() + exchange.setting.conversation.ByteSize()

    @property
    def is_blocked(self) -> bool:
        return self._judge.decision is Decision.BLOCK

    async def release(self) -> ValidateStreamResponse | None:
        judge, draft = self._judge, self._draft
        while draft.cuts and not self.is_blocked and not self._is_held_whole():
            cut = draft.cuts.popleft()
            if self._waits_for_its_group(cut) and (draft.cuts or not draft.is_complete):
                continue
            findings = await judge.take(draft.text[:cut])
            if self.is_blocked:
                self._blocking = findings
            elif findings or judge.text != self._released:
                text, self._released = judge.text[len(self._released) :], judge.text
                return ValidateStreamResponse(text=text, decision=_on_wire(judge.decision), findings=findings)
        return None

    async def finish(self) -> ValidateStreamResponse:
        if self._is_held_whole():
            return await self._run_whole(self._draft.calls)
        findings, calls, closing = self._blocking, [], None
        if not self.is_blocked:
            calls = self._draft.calls
            findings, closing = await self._judge.close(self._draft.text, calls)
        final, blocked = self._judge.text, self.is_blocked
        if blocked:
            final = self._released + "\n\n" * bool(self._released) + await self._fallback(calls)
        self.has_finished = True
        # A caller who hangs up now has still been given the earlier text.
        result = await asyncio.shield(self._commit(calls, final, final if blocked else closing, self._judge.cause))
        return ValidateStreamResponse(
            text=final[len(self._released) :],
            decision=result.decision,
            findings=findings,
            tool_calls=[] if blocked else calls,
            result=result,
        )

    async def abandon(self) -> None:
        if self._judge.tally.findings or self._released:
            self._stop_hurrying()
            await self._commit([], self._released, self._released or None, "The stream broke off. ")

    def _is_held_whole(self) -> bool:
        """JSON is, and so is the text beside tool calls if none of it is out yet."""
        draft = self._draft
        untouched = draft.is_complete and not self._judge.sent
        return draft.terms.json_only or (untouched and (bool(draft.calls) or is_json(draft.text)))

    def _waits_for_its_group(self, cut: int) -> bool:
        done = len(self._judge.sent)
        least = self._context_bytes // _CONTEXT_BYTES_PER_CHARACTER + done // _RELEASED_PER_CHARACTER
        return least >= _GROUPED_FROM and cut - done < least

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
            broke_off=not self.has_finished,
        )
        await self._exchange.commit([total], delivered, [delivery])
        return result


def _on_wire(decision: Decision) -> pb.Decision.ValueType:
    return pb.Decision.ValueType(decision)
