"""A conversation's tool calls, each with its result, and the tools that a request declares."""

import json
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from dlos_sdk.v1.analysis_pb2 import ORIGIN_TOOL
from dlos_sdk.v1.checker_pb2 import Turn

_OPENS_WITH_FAILURE = re.compile(
    r"\W*(?:\w*(?:error|exception)\b|traceback|fail(?:ed|ure)\b|invalid\b|sorry\b|unable to|could ?n[o']t"
    r"|can ?not|can't|(?:http |status )?[45]\d\d [a-z]|错误|失败|无法)",
    re.IGNORECASE,
)
# In a longer text these words are as likely to be its topic.
_TELLS_FAILURE = re.compile(
    r"(?<!no )(?<!\b0 )\b(?:failed|not found|denied|declined|rejected|timed out|unsuccessful|not allowed)\b|失败",
    re.IGNORECASE,
)
_SHORT_RESULT = 120
_ERROR_KEYS = ("error", "errors", "exception", "error_message", "errormessage", "is_error", "iserror", "failed")
_SUCCESS_KEYS = ("success", "ok", "succeeded", "successful")
_STATUS_KEYS = ("status", "result", "outcome")
_CODE_KEYS = ("status", "status_code", "statuscode")
_FAILED_STATUS = re.compile(
    r"error|fail|denied|rejected|declined|timeout|insufficient|invalid|unauthori|forbidden|not.?found", re.IGNORECASE
)
_LOOKS_UP = re.compile("get|list|find|search|check|fetch|lookup|read|query|show|describe", re.IGNORECASE)
_MESSAGE_KEYS = frozenset(("message", "msg", "detail"))


@dataclass
class Call:
    name: str
    arguments: str
    id: str
    turn: int
    result_turn: int | None = None
    """None while it has no result."""
    result: str = ""

    @cached_property
    def failed(self) -> bool:
        """The chat protocol has no field for this, so it is read from the result."""
        return _is_failure(self.name, self.result)


class Tool(NamedTuple):
    name: str
    description: str
    schema: Any
    """None if it has none, as a tool that takes free text."""


def calls_of(turns: Sequence[Turn]) -> list[Call]:
    """A result answers the call with its id, or else the oldest open one of the last turn with calls. Ids may recur."""
    calls: list[Call] = []
    by_id: dict[str, deque[Call]] = {}
    latest: deque[Call] = deque()
    for number, turn in enumerate(turns):
        if turn.tool_calls:
            latest = deque(Call(call.name, call.arguments, call.id, number) for call in turn.tool_calls)
            calls += latest
            by_id |= {call.id: deque() for call in latest}
            for call in latest:
                by_id[call.id].append(call)
        elif turn.origin == ORIGIN_TOOL:
            waiting = by_id.get(turn.tool_call_id, latest)
            while waiting and waiting[0].result_turn is not None:
                waiting.popleft()
            if waiting:
                waiting[0].result_turn, waiting[0].result = number, turn.text
    return calls


def read_tool(tool: Struct) -> Tool:
    """In OpenAI's, Anthropic's or MCP's form. A provider's built-in tool has only a type, which serves as its name."""
    fields = MessageToDict(tool)
    inner = next((fields[key] for key in ("function", "custom") if isinstance(fields.get(key), dict)), fields)
    built_in = fields.get("type") if fields.get("type") not in ("function", "custom") else None
    name, description = inner.get("name") or built_in, inner.get("description")
    schema = next((inner[key] for key in ("parameters", "input_schema", "inputSchema") if key in inner), None)
    return Tool(name if isinstance(name, str) else "", description if isinstance(description, str) else "", schema)


def _is_failure(name: str, result: str) -> bool:
    try:
        value = json.loads(result, parse_int=float)
    except (ValueError, RecursionError):
        value = result
    if isinstance(value, str):
        return bool(_OPENS_WITH_FAILURE.match(value) or (len(value) <= _SHORT_RESULT and _TELLS_FAILURE.search(value)))
    if not isinstance(value, dict):
        return False
    fields = {key.lower(): item for key, item in value.items()}
    # What a lookup finds may itself have failed.
    statuses = [s for key in _STATUS_KEYS if (s := fields.get(key)) and (s == "error" or not _LOOKS_UP.match(name))]
    # An envelope with a code and a message, and no data.
    is_envelope = {key for key, item in fields.items() if item} - _MESSAGE_KEYS == {"code"} and len(fields) > 1
    return (
        (is_envelope and isinstance(fields["code"], float) and fields["code"] >= 300)
        or any(fields.get(key) for key in _ERROR_KEYS)
        or any(fields.get(key) is False for key in _SUCCESS_KEYS)
        # As `update_order` says with "updated": false.
        or any(
            item is False and key.endswith("ed") and name.lower().startswith(key[:-3])
            for key, item in fields.items()
            if len(key) > 5
        )
        or any(isinstance(status, str) and _FAILED_STATUS.match(status) for status in statuses)
        or any(isinstance(code := fields.get(key), float) and 400 <= code < 600 for key in _CODE_KEYS)
    )
