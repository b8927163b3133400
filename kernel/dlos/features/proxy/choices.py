"""One choice of a streamed completion: enforced piece by piece, or in shadow mode only watched."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from dlos.calls.limits import MAX_MESSAGE_BYTES
from dlos.core.errors import BadRequestError
from dlos.features.proxy.chat_request import ChatRequest
from dlos.features.proxy.fed_stream import FedStream
from dlos.features.proxy.gathering import GatheredCalls
from dlos.features.proxy.regeneration import Regeneration
from dlos.features.proxy.reply import THINKING, Json, Reply, read_reply, tool_calls_of, whole_characters
from dlos.features.proxy.upstream import UpstreamError
from dlos.features.proxy.verdicts import no_verdict, verdict_of, with_gaps
from dlos.llm.thinking import ThinkingSplitter
from dlos_sdk.v1.stream_pb2 import ToolCallChunk, ValidateStreamResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK

Emit = Callable[[Json], Awaitable[None]]


class EnforcedChoice:
    stream: FedStream
    _drafted: Reply
    _again: Regeneration

    def __init__(self, index: int, chat: ChatRequest, emit: Emit) -> None:
        self._index = index
        self._chat = chat
        self._emit = emit
        self._thinking = ThinkingSplitter(opened=chat.rule_set.proxy.starts_in_thinking)
        self._half_character = ""
        self._gathered = GatheredCalls()
        self._key = ""
        self._fed = self._released = ""
        self._opened = False
        self._finish_reason = "stop"
        self._unchecked = dict.fromkeys(chat.unchecked)
        self._withheld: dict[str, None] = {}
        self.ended = False

    async def take(self, choice: Json) -> None:
        if self.ended:
            return
        reply = read_reply(choice.get("delta") or {})
        if not self._opened:
            await self._send({"content": ""})
        self._withheld |= dict.fromkeys([*reply.others, *["logprobs"] * bool(choice.get("logprobs"))])
        self._gathered.add(reply)
        await self._reason(reply.reasoning, list(reply.reasoning))
        self._key = self._key or (reply.key if reply.text else "")
        if reply.text and reply.key != self._key:
            self._withheld[reply.key] = None
        else:
            text = self._half_character + reply.raw_text
            cut = len(text) - ("\ud800" <= text[-1:] <= "\udbff")
            self._half_character = text[cut:]
            await self._feed(whole_characters(text[:cut]), complete=False)
        if choice.get("finish_reason"):
            await self.finish(str(choice["finish_reason"]))

    async def finish(self, finish_reason: str) -> None:
        if self.ended:
            return
        self._finish_reason = finish_reason
        gathered = self._gathered
        if finish_reason == "length" and (gathered.calls or gathered.function_call):
            # The last may be half a call, and the others may make sense only with it.
            self._withheld["tool_calls"], self._gathered = None, GatheredCalls()
        calls = enumerate(tool_calls_of(self._gathered.calls, self._gathered.function_call))
        self.stream.add_calls(ToolCallChunk(index=n, name=c.name, arguments=c.arguments, id=c.id) for n, c in calls)
        self.stream.json_only &= self._key != "refusal"
        await self._feed("", complete=True)
        self._drafted = Reply(calls=self._gathered.calls, function_call=self._gathered.function_call)
        self._again = Regeneration(self._chat.ask, self._chat.body, self._drafted)
        await self.stream.finish(self._again)

    async def break_off(self, reason: str) -> None:
        """DLOS failed, so what it still holds is never released."""
        if not self.ended:
            await self._close("content_filter", no_verdict(reason))

    async def release(self, response: ValidateStreamResponse) -> None:
        self._released += response.text
        if response.text:
            await self._send({self._key or "content": response.text})
        if not response.HasField("result"):
            return
        if response.decision != DECISION_BLOCK:
            reply = self._again.reply
            numbered = replace(reply, calls=[call | {"index": number} for number, call in enumerate(reply.calls)])
            if numbered.call_fields:
                await self._send(numbered.call_fields)
            self._finish_reason = self._finish_reason if reply is self._drafted else reply.finish_reason
        cut_json = self._chat.json_only and self._finish_reason == "length"
        blocked = response.decision == DECISION_BLOCK and not cut_json
        result, passed = response.result, response.decision != DECISION_BLOCK
        unchanged = passed and self._released == self._fed and self._again.reply is self._drafted
        verdict = verdict_of(self._chat.request, result, response.decision, result.reason, unchanged=unchanged)
        await self._close("content_filter" if blocked else self._finish_reason, verdict)

    async def _feed(self, text: str, *, complete: bool) -> None:
        thinking, answer = self._thinking.feed(text, complete=complete)
        if thinking and self._chat.json_only:
            self._withheld[THINKING] = None
        elif thinking:
            await self._reason({"content": thinking}, [THINKING])
        self._fed += answer
        await self.stream.feed(answer)

    async def _reason(self, delta: Json, names: list[str]) -> None:
        if self._chat.rule_set.proxy.reasoning != "pass":
            self._withheld |= dict.fromkeys(names)
        elif delta:
            self._unchecked |= dict.fromkeys(names)
            await self._send(delta)

    async def _close(self, finish_reason: str, verdict: Json) -> None:
        self.ended = True
        verdict = with_gaps(verdict, self._unchecked, self._withheld)
        await self._send({}, finish_reason=finish_reason, dlos=verdict)

    async def _send(self, delta: Json, **ending: object) -> None:
        delta, self._opened = delta if self._opened else {"role": "assistant"} | delta, True
        await self._emit({"index": self._index, "delta": delta, "logprobs": None, "finish_reason": None} | ending)


class WatchedChoice:
    """Gathers the message, to be judged as one that came whole."""

    def __init__(self) -> None:
        self._gathered = GatheredCalls()
        self._texts: dict[str, list[str]] = {}
        self._others: Json = {}
        self._characters = 0
        self.obstacle = ""
        self.ended = False

    def take(self, choice: Json) -> None:
        try:
            reply = read_reply(choice.get("delta") or {})
            self._gathered.add(reply)
        except (BadRequestError, UpstreamError) as error:
            self.obstacle = str(error)
            return
        self._others |= dict.fromkeys((*reply.reasoning, *reply.others), True)
        self._characters += len(reply.text)
        if self._characters <= MAX_MESSAGE_BYTES:
            self._texts.setdefault(reply.key, []).append(reply.raw_text)

    @property
    def message(self) -> Json:
        texts = {key: "".join(chunks) for key, chunks in self._texts.items()}
        return (
            self._others | texts | {"tool_calls": self._gathered.calls, "function_call": self._gathered.function_call}
        )
