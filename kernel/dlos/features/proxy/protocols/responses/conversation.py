"""Reads Responses' items as the turns and evidence of a conversation."""

import json
from typing import Any

from dlos.core.errors import BadRequestError
from dlos.features.proxy.protocols.base import HOSTED, without
from dlos.features.proxy.protocols.responses.items import is_call, spelled_call
from dlos.text.transcript import Json, Transcript
from dlos_sdk.v1.validate_pb2 import Evidence

_ELSEWHERE = "The provider holds this part of the conversation. Send the items themselves."
_SAYS_NOTHING = ("reasoning", "mcp_list_tools", "mcp_approval_response", "additional_tools", "image_generation_call")
_RESULTS = ("output", "outputs", "result", "error")
_LONGEST_NAME = 200


def add_item(transcript: Transcript, item: Json, place: str) -> None:
    kind = item.get("type") or ("message" if "role" in item else "item_reference")
    if not isinstance(kind, str):
        raise BadRequestError(f"{place}.type", "must be a string")
    item = item | {"type": kind}
    if kind == "message":
        transcript.add(item, place)
    elif is_call(item):
        _add_call(transcript, item, place)
    elif kind.endswith("_output"):
        _add_result(transcript, item, place)
    elif kind == "file_search_call" and isinstance(item.get("results"), list):
        found = [each for each in item["results"] if isinstance(each, dict)]
        # With no result there is still evidence: that nothing was found.
        transcript.evidence += [_found(each) for each in found] or [Evidence()]
    elif kind.endswith("_call") and kind not in _SAYS_NOTHING and any(map(item.get, _RESULTS)):
        _add_call(transcript, without(item, _RESULTS), place)
        _add_result(transcript, item, place)
    elif kind not in _SAYS_NOTHING:
        transcript.hide(place, HOSTED if kind.endswith("_call") else _ELSEWHERE)


def _add_call(transcript: Transcript, item: Json, place: str) -> None:
    """Calls that follow each other, and the text before them, are one turn."""
    transcript.add({"role": "assistant", "content": [{"type": "tool_use"} | _as_input(spelled_call(item))]}, place)
    if len(transcript.history) > 1 and transcript.history[-2]["role"] == "assistant":
        calls, before = transcript.history.pop()["tool_calls"], transcript.history[-1]
        transcript.history[-1] = before | {"tool_calls": [*before.get("tool_calls", ()), *calls]}


def _as_input(call: Json) -> Json:
    return without(call, ["arguments"]) | {"input": call["arguments"]}


def _add_result(transcript: Transcript, item: Json, place: str) -> None:
    result = next((item[key] for key in _RESULTS if item.get(key)), "")
    parts = result if isinstance(result, list) else [result]
    text = "\n".join(_result_text(transcript, part, f"{place}.output[{n}]") for n, part in enumerate(parts))
    failed = "Error: " * bool(item.get("error") or item.get("status") == "failed")
    identifier = str(item.get("call_id") or item.get("id") or "")
    transcript.add({"role": "tool", "tool_call_id": identifier, "content": failed + text}, place)


def _result_text(transcript: Transcript, part: Any, place: str) -> str:
    is_record = isinstance(part, dict) and not any(
        word in str(part.get("type")) for word in ("text", "image", "file", "screenshot")
    )
    return json.dumps(part, ensure_ascii=False) if is_record else transcript.source_text(part, place)


def _found(result: Json) -> Evidence:
    name, text = (str(result.get(key) or "").encode(errors="replace").decode() for key in ("filename", "text"))
    return Evidence(id=name[:_LONGEST_NAME], text=text)
