"""Keeps the reasoning that the client was not given, and puts it back when the client returns that turn."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from dlos.features.proxy.draft import Block, Kind
from dlos.features.proxy.memory import Memory
from dlos.features.proxy.protocols.chat.message import REASONING_KEYS, call_fields
from dlos.features.proxy.release import THINKING, Release
from dlos.text.transcript import Json

_RANDOM = re.compile(r"(?=[A-Za-z]{0,40}[0-9])[0-9A-Za-z]{20}")
_GROWING = ("text", "summary", "thinking")


class KeptReasoning:
    def __init__(self, memory: Memory, document: Json) -> None:
        self._memory = memory
        self._document = document
        self._before = hashlib.sha256()
        self._uses_tools = bool(document.get("tools") or document.get("functions"))

    async def restore(self) -> bool:
        """Returns whether it changed the request."""
        messages = self._document.get("messages")
        messages = [each for each in messages if isinstance(each, dict)] if isinstance(messages, list) else []
        self._uses_tools |= any(message.get("tool_calls") for message in messages)
        lacking = []
        for message in messages if self._uses_tools else ():
            if message.get("role") != "assistant":
                self._before.update(json.dumps(_text_of(message)).encode())
            elif not any(map(message.get, REASONING_KEYS)):
                lacking.append((self._name_of(message), message))
        notes = await self._memory.find([name for name, _ in lacking])
        for name, message in lacking:
            if note := notes.get(name):
                message |= note["fields"]
                if note["thinking"] and isinstance(message.get("content"), str | None):
                    message["content"] = note["thinking"] + (message.get("content") or "")
        return bool(notes)

    async def keep(self, release: Release) -> None:
        """Upstreams want it back only in a conversation with tools."""
        blocks, withheld = release.draft.blocks, release.withheld
        fields = joined(block for block in blocks if block.kind is Kind.REASONING and block.name in withheld)
        thinking = "".join(block.thinking for block in blocks if THINKING in withheld)
        if self._uses_tools and (fields or thinking):
            name = self._name_of({"content": release.text} | call_fields(release.delivered))
            await self._memory.keep(name, {"fields": fields, "thinking": thinking}, release.verdict["request_id"])

    def _name_of(self, message: Json) -> str:
        """An id such as `call_0` recurs in other conversations, so it counts only with all that came before."""
        calls = message.get("tool_calls")
        call = calls[0] if isinstance(calls, list) and calls and isinstance(calls[0], dict) else {}
        identifier, function = str(call.get("id") or ""), call.get("function")
        tool = str(function.get("name")) if isinstance(function, dict) else ""
        is_unique = _RANDOM.search(identifier.replace("-", "")) and not (tool and tool in identifier)
        turn = [identifier] if is_unique else [self._before.hexdigest(), identifier, tool or _text_of(message).strip()]
        return json.dumps(["reasoning", str(self._document.get("model")), *turn])


def joined(pieces: Iterable[Block]) -> Json:
    """The fields of a message, from those of its deltas."""
    texts: dict[str, list[str]] = {}
    fields: Json = {}
    for key, value in (pair for piece in pieces for pair in piece.raw.items()):
        if isinstance(value, str):
            texts.setdefault(key, []).append(value)
        elif isinstance(value, list) and isinstance(fields.get(key), list):
            for part in value:
                _add_part(fields[key], part)
        else:
            fields[key] = list(value) if isinstance(value, list) else value
    return {key: "".join(chunks) for key, chunks in texts.items()} | fields


def _add_part(parts: list[Any], part: Any) -> None:
    last = parts[-1]
    is_open = isinstance(last, dict) and isinstance(part, dict) and not (last.get("signature") or last.get("data"))
    if is_open and all(last.get(key) == part.get(key) for key in ("type", "index")):
        grown = {key: f"{last.get(key) or ''}{part[key]}" for key in _GROWING if part.get(key)}
        parts[-1] = last | {key: value for key, value in part.items() if value} | grown
    else:
        parts.append(part)


def _text_of(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "".join(str(part.get("text", part)) for part in content if isinstance(part, dict))
    return str(content or "")
