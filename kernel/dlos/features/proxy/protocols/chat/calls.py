"""Puts a streamed choice's tool calls together."""

import json
from typing import Any

from dlos.calls.limits import MAX_ITEMS, MAX_TOOL_CALL_BYTES, at_most
from dlos.text.transcript import Json

_JOINED = ("name", "arguments", "input")


class GatheredCalls:
    def __init__(self) -> None:
        self.calls: list[Json] = []
        self.function_call: Json = {}
        """The older form of a single call."""
        self._open: dict[int | None, Json] = {}
        self._characters = 0

    def add(self, delta: Json) -> None:
        for piece in delta.get("tool_calls") or ():
            index = piece["index"] if isinstance(piece.get("index"), int) else None
            call = self._open.get(index)
            if call is None or _starts_another(call, piece):
                call = self._open[index] = {}
                self.calls.append(call)
            self._merge(call, piece)
            at_most("tool_calls", len(self.calls), MAX_ITEMS, "items")
        self._merge(self.function_call, delta.get("function_call") or {})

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
            elif value is not None and (value != "" or key not in whole):
                whole[key] = value


def _starts_another(call: Json, piece: Json) -> bool:
    """Some servers give all calls one index or none. Some of those give no id, and others repeat the name."""
    if call.get("id") and piece.get("id"):
        return bool(piece["id"] != call["id"])
    before, now = call.get("function") or {}, piece.get("function") or {}
    is_named = now.get("name") and (now["name"] != before.get("name") or now.get("arguments"))
    return bool(is_named) and _is_complete(before.get("arguments"))


def _is_complete(arguments: Any) -> bool:
    try:
        return isinstance(arguments, dict) or (arguments.rstrip().endswith("}") and json.loads(arguments) is not None)
    except (AttributeError, ValueError, RecursionError):
        return False
