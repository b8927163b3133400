"""Reads OpenAI chat messages, in all their forms, as turns."""

import json
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from dlos.core.errors import BadRequestError
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Conversation, Turn
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest

_ORIGINS = {
    "system": pb.ORIGIN_SYSTEM,
    "developer": pb.ORIGIN_SYSTEM,
    "user": pb.ORIGIN_USER,
    "assistant": pb.ORIGIN_ASSISTANT,
    "tool": pb.ORIGIN_TOOL,
    "function": pb.ORIGIN_TOOL,
}


def read_turn(message: Struct, place: str) -> Turn:
    """Keys that DLOS has no use for are ignored, since OpenAI keeps adding them."""
    fields = MessageToDict(message)
    origin = origin_of(fields.get("role"), f"{place}.role")
    texts = _content_texts(fields.get("content"), f"{place}.content")
    if isinstance(refusal := fields.get("refusal"), str):
        texts.append(refusal)
    calls = fields.get("tool_calls") or []
    if not isinstance(calls, list):
        raise BadRequestError(f"{place}.tool_calls", "must be a list")
    if fields.get("function_call"):
        calls = [*calls, {"function": fields["function_call"]}]
    return Turn(
        origin=origin,
        text="\n".join(texts),
        tool_calls=[read_tool_call(call, f"{place}.tool_calls[{index}]") for index, call in enumerate(calls)],
        tool_call_id=str(fields.get("tool_call_id") or ""),
    )


def origin_of(role: Any, place: str) -> pb.Origin.ValueType:
    if not isinstance(role, str) or role not in _ORIGINS:
        raise BadRequestError(place, f"must be one of {', '.join(_ORIGINS)}")
    return _ORIGINS[role]


def _content_texts(content: Any, place: str) -> list[str]:
    if content is None:
        return []
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list) or not all(isinstance(part, dict) for part in content):
        raise BadRequestError(place, "must be a string, null or a list of content parts")
    # Images, audio and files have no text to judge by.
    return [text for part in content if isinstance(text := part.get("text", part.get("refusal")), str)]


def read_tool_call(call: Any, place: str) -> ToolCall:
    function = (call.get("function") or call.get("custom") or call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadRequestError(place, "must be an object with function.name")
    arguments = function.get("arguments", function.get("input", ""))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, sort_keys=True, ensure_ascii=False).encode(errors="replace").decode()
    try:
        return ToolCall(id=str(call.get("id") or ""), name=function["name"], arguments=arguments)
    except ValueError:
        raise BadRequestError(place, "holds half of a surrogate pair; the text was cut inside a character") from None


def question_of(request: ValidateRequest, conversation: Conversation) -> str:
    asked = (turn.text for turn in reversed(conversation.turns) if turn.origin == pb.ORIGIN_USER)
    return request.prompt or next(asked, "")
