"""Asks the upstream again after a faulty tool call, and tells it why, as the call's result."""

import json
from collections.abc import Awaitable, Callable

from dlos.features.proxy.reply import Json, Reply, choices_of, read_reply, tool_calls_of
from dlos.features.proxy.upstream import UpstreamError
from dlos.llm.chat import CUT_OFF, Answer, LlmError
from dlos.llm.prompts import not_run
from dlos.llm.thinking import split_thinking
from dlos_sdk.v1.validate_pb2 import ValidateResponse

Ask = Callable[[bytes], Awaitable[bytes]]


class Regeneration:
    def __init__(self, ask: Ask, body: bytes, reply: Reply) -> None:
        self._ask = ask
        self._body = body
        self._turns: list[Json] = []
        self.reply = reply
        """The latest."""

    async def __call__(self, response: ValidateResponse) -> Answer:
        self._turns += _withheld(self.reply, not_run(response))
        request = {k: v for k, v in json.loads(self._body).items() if k not in ("stream", "stream_options", "n")}
        request["messages"] += self._turns
        try:
            choice, *_ = choices_of(json.loads(await self._ask(json.dumps(request).encode())))
            reply = read_reply(choice.get("message"))
            calls = tool_calls_of(reply.calls, reply.function_call)
        except UpstreamError as error:
            raise LlmError(str(error)) from None
        except (ValueError, RecursionError):
            raise LlmError("the upstream gave no chat completion") from None
        text = split_thinking(reply.text)[1]
        if choice.get("finish_reason") == "length" or not (text.strip() or calls):
            raise LlmError(CUT_OFF.partition(";")[0])
        self.reply = reply
        return Answer(text, calls)


def _withheld(reply: Reply, result: str) -> list[Json]:
    message = {"role": "assistant", "content": reply.text or None} | reply.reasoning
    if reply.function_call:
        answer = {"role": "function", "name": reply.function_call["name"], "content": result}
        return [message | {"function_call": reply.function_call}, answer]
    if not reply.calls:
        return [message, {"role": "user", "content": result}]
    calls = [{key: value for key, value in call.items() if key != "index"} for call in reply.calls]
    answers = [{"role": "tool", "tool_call_id": call.get("id"), "content": result} for call in calls]
    return [message | {"tool_calls": calls}, *answers]
