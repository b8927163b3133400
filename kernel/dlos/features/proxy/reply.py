"""Sorts a message or delta from the upstream into what DLOS checks and what it cannot."""

from dataclasses import dataclass, field
from typing import Any

from dlos.core.errors import BadRequestError
from dlos.features.proxy.upstream import UpstreamError
from dlos.text.turns import read_tool_call
from dlos_sdk.v1.validate_pb2 import ToolCall

Json = dict[str, Any]

REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
THINKING = "<think>"
ENVELOPE_KEYS = ("id", "object", "created", "model", "system_fingerprint", "service_tier", "usage")
NOT_CHAT = "answered with something other than a chat completion; check proxy.upstream"
_CHECKED_KEYS = ("role", "content", "refusal", "tool_calls", "function_call")


@dataclass
class Reply:
    key: str = "content"
    """Or `refusal`: where its text stood."""
    text: str = ""
    calls: list[Json] = field(default_factory=list)
    function_call: Json | None = None
    """The older form of a single call."""
    reasoning: Json = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    """The names of all else that it holds."""
    raw_text: str = ""
    """It may hold half of a character."""

    @property
    def call_fields(self) -> Json:
        fields = {"tool_calls": self.calls, "function_call": self.function_call}
        return {key: value for key, value in fields.items() if value}

    @property
    def finish_reason(self) -> str:
        return next(iter(self.call_fields), "stop")


def whole_characters(text: str) -> str:
    """Joins surrogate pairs, and replaces a half that has no other."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_reply(message: Any) -> Reply:
    if not isinstance(message, dict):
        raise UpstreamError(NOT_CHAT)
    reply = Reply(
        calls=message.get("tool_calls") or [],
        function_call=message.get("function_call") or None,
        reasoning={key: message[key] for key in REASONING_KEYS if message.get(key)},
        others=[key for key, value in message.items() if value and key not in (*_CHECKED_KEYS, *REASONING_KEYS)],
    )
    text = message.get("content") or ""
    if isinstance(text, list) and all(isinstance(part, dict) for part in text):
        readable = [part for part in text if part.get("type") == "text" and isinstance(part.get("text"), str)]
        reply.others += [f"content.{part.get('type')}" for part in text if part not in readable]
        text = "".join(part["text"] for part in readable)
    if message.get("refusal") and text:
        reply.others.append("refusal")
    elif message.get("refusal"):
        reply.key, text = "refusal", message["refusal"]
    calls = [*reply.calls, reply.function_call or {}] if isinstance(reply.calls, list) else [None]
    if not isinstance(text, str) or not all(isinstance(call, dict) for call in calls):
        raise UpstreamError(NOT_CHAT)
    reply.text, reply.raw_text = whole_characters(text), text
    return reply


def tool_calls_of(calls: list[Json], function_call: Json | None) -> list[ToolCall]:
    try:
        return [read_tool_call(call, "") for call in calls + [{"function": function_call}] * bool(function_call)]
    except (BadRequestError, UnicodeError):
        raise UpstreamError("made a tool call that has no name, or is not text") from None


def choices_of(document: Any) -> list[Json]:
    choices = document.get("choices") if isinstance(document, dict) else None
    if not isinstance(choices, list) or not all(isinstance(choice, dict) for choice in choices):
        raise UpstreamError(NOT_CHAT)
    return choices
