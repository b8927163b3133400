"""Enforces a chat completion that comes whole."""

import json
import re
from collections.abc import Mapping

from starlette.responses import Response

from dlos.api.gate import failure_of
from dlos.calls.caller import Caller
from dlos.features.enforce.run import Runner, order_of
from dlos.features.proxy.chat_request import MAX_CHOICES, ChatRequest
from dlos.features.proxy.regeneration import Regeneration
from dlos.features.proxy.reply import ENVELOPE_KEYS, NOT_CHAT, THINKING, Json, choices_of, read_reply, tool_calls_of
from dlos.features.proxy.upstream import UpstreamError
from dlos.features.proxy.verdicts import no_verdict, strictest, verdict_headers, verdict_of, with_gaps
from dlos.llm.thinking import split_thinking
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK

_CHOICE_KEYS = ("index", "message", "finish_reason")
_REASONS = re.compile("think|reason|thought")


async def enforced_completion(
    runner: Runner, caller: Caller, chat: ChatRequest, body: bytes, headers: Mapping[str, str]
) -> Response:
    try:
        completion = json.loads(body)
    except (ValueError, RecursionError):
        raise UpstreamError(NOT_CHAT) from None
    choices = choices_of(completion)
    if len(choices) > (1 if chat.request.session_id else MAX_CHOICES) and not chat.obstacle:
        raise UpstreamError("answered with more choices than were asked for")
    for choice in choices:
        choice["dlos"] = await verdict_on(runner, caller, chat, choice)
    verdict = strictest([choice["dlos"] for choice in choices] or [no_verdict("The upstream gave no choice.")])
    if not chat.rule_set.shadow and any(c["dlos"]["decision"] != "PASS" or c["dlos"]["withheld"] for c in choices):
        # Some servers repeat the text in fields of their own.
        completion = {key: completion[key] for key in (*ENVELOPE_KEYS, "choices") if key in completion}
    content = json.dumps(completion | {"dlos": verdict})
    return Response(content, headers={**headers, **verdict_headers(verdict)}, media_type="application/json")


async def verdict_on(runner: Runner, caller: Caller, chat: ChatRequest, choice: Json) -> Json:
    """Also changes the choice into what may be delivered. In shadow mode not even a failure of DLOS changes it."""
    if chat.obstacle:
        return no_verdict(chat.obstacle) | {"shadow": True}
    try:
        return await _enforce(runner, caller, chat, choice)
    except Exception as error:
        if not chat.rule_set.shadow:
            raise
        cause = error if isinstance(error, UpstreamError) else failure_of(error, "ChatCompletions")
        return no_verdict(str(cause)) | {"shadow": True}


async def _enforce(runner: Runner, caller: Caller, chat: ChatRequest, choice: Json) -> Json:
    reply = read_reply(choice.get("message"))
    thinking, text = split_thinking(reply.text, opened=chat.rule_set.proxy.starts_in_thinking)
    order = order_of(chat.request)
    order.output = text
    order.tool_calls.extend(tool_calls_of(reply.calls, reply.function_call))
    again = Regeneration(chat.ask, chat.body, reply)
    run = await runner.run(caller, order, json_only=chat.json_only and reply.key == "content", regenerate=again)
    draft = run.attempts[0].validation
    draft.state = run.state
    unchanged = run.final_output == text and not run.rewrite_count
    verdict = verdict_of(chat.request, draft, max(run.decision, draft.decision), run.reason, unchanged=unchanged)
    verdict["rewrite_count"] = run.rewrite_count

    reasoning = [
        *reply.reasoning,
        *[THINKING] * bool(thinking),
        *(name for name in reply.others if _REASONS.search(name)),
    ]
    unread = [*reasoning, *reply.others, *(key for key, value in choice.items() if value and key not in _CHOICE_KEYS)]
    shows_reasoning = chat.rule_set.proxy.reasoning == "pass" and not (thinking and chat.json_only)
    untouched = unchanged and run.decision != DECISION_BLOCK
    if run.shadow or (untouched and (shows_reasoning or not reasoning)):
        return with_gaps(verdict, [*chat.unchecked, *unread], [])

    # Any other field may repeat the draft or the reasoning.
    index, finish_reason = choice.get("index"), choice.get("finish_reason")
    message: Json = {"role": "assistant", "content": None}
    if run.decision == DECISION_BLOCK:
        message["content"] = run.final_output
        # A program that asked for JSON should learn that raising max_tokens would help.
        finish_reason = "length" if chat.json_only and finish_reason == "length" else "content_filter"
    else:
        message[again.reply.key] = run.final_output or (None if run.tool_calls else "")
        message |= again.reply.call_fields
        finish_reason = finish_reason if again.reply is reply else again.reply.finish_reason
    choice.clear()
    choice |= {"index": index, "message": message, "finish_reason": finish_reason, "logprobs": None}
    return with_gaps(verdict, chat.unchecked, unread)
