"""LiteLLM's generic guardrail API. Its call before the LLM has the conversation, and the one after has the answer."""

import json
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from starlette.responses import Response

from dlos.api.access import secrets_offered
from dlos.api.http_io import Call
from dlos.calls.json_codec import expect, read_json
from dlos.calls.limits import MAX_ITEMS, at_most
from dlos.core.errors import BadRequestError
from dlos.features.enforce.run import Runner, order_of
from dlos.features.proxy.grounds import add_tools, add_transcript, own_fields
from dlos.features.proxy.memory import Memory, note_of, transcript_in
from dlos.features.proxy.protocols.base import MAX_CHOICES, objects_in, without
from dlos.features.proxy.verdicts import strictest, verdict_of_run
from dlos.llm.chat import Answer, LlmError
from dlos.llm.thinking import split_thinking
from dlos.text.transcript import Json, Transcript
from dlos.text.turns import read_tool_call
from dlos_sdk.v1.run_pb2 import RunResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK, ValidateRequest

_PARAMETERS = "additional_provider_specific_params"
_NOT_SENT = "LiteLLM did not send the conversation. Give the guardrail the modes pre_call and post_call."
_LIFETIME = timedelta(hours=1)
_ENDED = re.compile(r"[.!?。！？\n]\W{0,3}$")


async def guard_for_litellm(call: Call) -> Response:
    document = read_json(call.body)
    expect(document, dict, "the request")
    if document.get("input_type") not in ("request", "response"):
        raise BadRequestError("input_type", "must be request or response")
    expect(parameters := document.get(_PARAMETERS) or {}, dict, _PARAMETERS)
    expect(repairs := parameters.get("repair", False), bool, f"{_PARAMETERS}.repair")
    request = own_fields(without(parameters, ["repair"]), call.request.headers, _PARAMETERS)
    exchanges = call.app[Runner].exchanges
    rule_set = exchanges.book.chosen(call.caller, request.rule_set).rule_set
    memory, name = Memory(exchanges, call.caller, secrets_offered(call.request.headers)), _name_of(document)
    is_before = document["input_type"] == "request"
    answer: Json = {"action": "NONE"}
    try:
        note = _conversation_in(document) if is_before else (await memory.find([name])).get(name)
        transcript = transcript_in(note) if note else Transcript()
        if not transcript.history:
            transcript.hide("messages", _NOT_SENT)
        add_transcript(request, transcript, rule_set.proxy)
        add_tools(request, _objects(note or {}, "tools"))
        exchanges.vet(call.caller, request)
        decision = ""
        if not is_before:
            answer = await _judged(call, document, request, repairs=repairs)
            decision = answer["dlos"]["request_id"]
        # Kept again after the call, so that erasing its decision takes it along.
        if note and name:
            await memory.keep(name, note, decision, _LIFETIME)
    except BadRequestError:
        if not rule_set.shadow:
            raise
    return Response(json.dumps(answer), media_type="application/json")


def _name_of(document: Json) -> str:
    """LiteLLM's clients may choose a call's id, so it counts only with their key."""
    about = document.get("request_data")
    client = about.get("user_api_key_hash") if isinstance(about, dict) else None
    identifier = document.get("litellm_call_id")
    return json.dumps(["litellm", identifier, document.get("litellm_trace_id"), client]) if identifier else ""


def _conversation_in(document: Json) -> Json:
    transcript = Transcript()
    for place, message in _objects(document, "structured_messages"):
        transcript.add(message, place)
    tools = [tool for _, tool in _objects(document, "tools")]
    # A provider's own tool has its results where LiteLLM does not show them.
    for number, tool in enumerate(tools):
        if tool.get("type") not in ("function", "custom", None):
            transcript.hide(f"tools[{number}]", "LiteLLM does not send what this tool finds.")
    return note_of(transcript) | {"tools": tools if all(tool.get("type") for tool in tools) else []}


async def _judged(call: Call, document: Json, request: ValidateRequest, *, repairs: bool) -> Json:
    """In a stream LiteLLM delivers the draft whatever text it gets back, so without `repairs` a fault blocks."""
    expect(texts := document.get("texts") or [], list, "texts")
    at_most("texts", len(texts), MAX_ITEMS, "items")
    for number, text in enumerate(texts):
        expect(text, str, f"texts[{number}]")
    calls = [read_tool_call(each, place) for place, each in _objects(document, "tool_calls")]
    groups = list(_answers_among(texts)) or [range(0)]
    at_most("texts", len(groups), MAX_CHOICES, "answers")
    runs: list[RunResponse] = []
    delivered = list(texts)
    for group in groups:
        order = order_of(request)
        _, order.output = split_thinking("".join(texts[group.start : group.stop]).encode(errors="replace").decode())
        order.tool_calls.extend(calls if group is groups[-1] else ())
        if not repairs:
            order.max_rewrites = 0
        runs.append(run := await call.app[Runner].run(call.caller, order, regenerate=_no_other_call))
        if run.final_output != order.output and group:
            delivered[group.start : group.stop] = [run.final_output, *[""] * (len(group) - 1)]
    verdict = strictest([verdict_of_run(request, run, unchanged=not run.rewrite_count) for run in runs])
    if blocked := [run for run in runs if run.decision == DECISION_BLOCK and not run.shadow]:
        return {"action": "BLOCKED", "blocked_reason": blocked[0].final_output, "dlos": verdict}
    changes = {"action": "GUARDRAIL_INTERVENED", "texts": delivered} if delivered != texts else {"action": "NONE"}
    return changes | {"dlos": verdict}


async def _no_other_call(_: object) -> Answer:
    raise LlmError("LiteLLM takes no other call from a guardrail")


def _answers_among(texts: list[str]) -> Iterator[range]:
    """The texts are the choices of an answer, or the blocks of one, which a citation may cut inside a sentence."""
    start = 0
    for end, text in enumerate(texts, 1):
        if end == len(texts) or _ENDED.search(text[-8:]):
            yield range(start, end)
            start = end


def _objects(document: Json, key: str) -> Iterator[tuple[str, Any]]:
    return objects_in(key, document.get(key) or [])
