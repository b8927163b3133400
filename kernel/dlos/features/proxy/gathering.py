"""Puts a streamed choice's tool calls together."""

from typing import Any

from dlos.calls.limits import MAX_ITEMS, MAX_TOOL_CALL_BYTES, at_most
from dlos.features.proxy.reply import Json, Reply

_JOINED = ("name", "arguments", "input")


class GatheredCalls:
    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._open: dict[int | None, Json] = {}
        self._characters = 0
        self.function_call: Json | None = None

    @property
    def calls(self) -> list[Json]:
        return [call | {"index": number} for number, call in enumerate(self._calls)]

    def add(self, reply: Reply) -> None:
        for piece in reply.calls:
            index = piece["index"] if isinstance(piece.get("index"), int) else None
            call = self._open.get(index)
            # Some servers give all calls one index or none, and start each with a new id.
            if call is None or (call.get("id") and piece.get("id") not in (None, "", call["id"])):
                call = self._open[index] = {}
                self._calls.append(call)
            self._merge(call, piece)
            at_most("tool_calls", len(self._calls), MAX_ITEMS, "items")
        if reply.function_call:
            self.function_call = self.function_call or {}
            self._merge(self.function_call, reply.function_call)

    def _merge(self, whole: Json, piece: dict[str, Any]) -> None:
        for key, value in piece.items():
            if key == "name" and value == whole.get(key):
                continue
            if key in _JOINED and isinstance(value, str) and isinstance(whole.get(key, ""), str):
                self._characters += len(value)
                at_most("tool_calls", self._characters, MAX_TOOL_CALL_BYTES, "characters")
                whole[key] = whole.get(key, "") + value
            elif key in ("function", "custom") and isinstance(value, dict) and isinstance(whole.get(key, {}), dict):
                self._merge(whole.setdefault(key, {}), value)
            elif value not in (None, ""):
                whole[key] = value
