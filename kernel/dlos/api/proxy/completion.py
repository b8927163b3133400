"""Enforces a chat completion that comes whole."""

import json
from collections.abc import Mapping

from starlette.responses import Response

from dlos.api.gate import failure_of
from dlos.api.proxy.chat_request import MAX_CHOICES, ChatRequest
from dlos.api.proxy.reply import ENVELOPE_KEYS, NOT_CHAT, THINKING, Json, choices_of, read_reply, tool_calls_of
from dlos.api.proxy.upstream import UpstreamError
from dlos.api.proxy.verdicts import no_verdict, strictest, verdict_headers, verdict_of, with_gaps
from dlos.llm.thinking import split_thinking
from dlos.pipeline.caller import Caller
from dlos.pipeline.run import Runner, order_of
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK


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
    thinking, text = split_thinking(reply.text)
    order = order_of(chat.request)
    order.output = text
    order.tool_calls.extend(tool_calls_of(reply.calls, reply.function_call))
    run = await runner.run(caller, order, json_only=chat.json_only and reply.key == "content")
    draft = run.attempts[0].validation
    draft.state = run.state
    verdict = verdict_of(draft, max(run.decision, draft.decision), run.reason) | {"rewrite_count": run.rewrite_count}

    reasoning = [*reply.reasoning, *[THINKING] * bool(thinking)]
    if run.shadow:
        return with_gaps(verdict, [*chat.unchecked, *reasoning, *reply.others], [])
    unchanged = verdict["decision"] == "PASS"
    # Reasoning often holds the draft, so it goes wherever that does.
    shows_reasoning = unchanged and chat.rule_set.proxy.reasoning == "pass"
    withheld = [*([] if shows_reasoning else reasoning), *([] if unchanged else reply.others)]
    message: Json = choice["message"] if unchanged else {"role": "assistant", "content": None}
    if not shows_reasoning:
        message = {key: value for key, value in message.items() if key not in reply.reasoning}
    if not unchanged or withheld:
        withheld += ["logprobs"] * bool(choice.get("logprobs"))
        kept = {key: choice.get(key) for key in ("index", "finish_reason")}
        choice.clear()
        choice |= kept | {"logprobs": None}
    if run.decision == DECISION_BLOCK:
        message["content"] = run.final_output
        # A program that asked for JSON should learn that raising max_tokens would help.
        choice["finish_reason"] = (
            "length" if chat.json_only and choice["finish_reason"] == "length" else "content_filter"
        )
    else:
        final = (thinking if shows_reasoning and not chat.json_only else "") + run.final_output
        if final != reply.text or not unchanged:
            message[reply.key] = final or (None if run.tool_calls else "")
        message |= {
            key: calls for key, calls in (("tool_calls", reply.calls), ("function_call", reply.function_call)) if calls
        }
    choice["message"] = message
    passed_on = [name for name in (*reasoning, *reply.others) if name not in withheld]
    return with_gaps(verdict, [*chat.unchecked, *passed_on], withheld)
