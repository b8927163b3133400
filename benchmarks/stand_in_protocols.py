"""Steps for the stand-in that answer in Anthropic's Messages and in OpenAI's Responses, whole or as a stream."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from benchmarks.stand_in import Handler, Json, Step, events, whole

_PIECE = 5


def text(words: str, **more: Any) -> Json:
    return {"type": "text", "text": words} | more


def message(*content: Json, stop_reason: str = "end_turn", **more: Any) -> Step:
    return _either(document := message_of(content, stop_reason) | more, message_events(document))


def message_of(content: Iterable[Json], stop_reason: str = "end_turn") -> Json:
    about = {"id": "msg_1", "type": "message", "role": "assistant", "model": "small", "stop_sequence": None}
    return about | {
        "content": list(content),
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 9, "output_tokens": 7},
    }


def message_events(document: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": document | {"content": [], "stop_reason": None}}
    yield {"type": "ping"}
    for index, block in enumerate(document["content"]):
        opening, deltas = block, []
        if block["type"] == "text":
            opening = text("")
            deltas = [{"type": "citations_delta", "citation": each} for each in block.get("citations", ())]
            deltas += [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        elif block["type"] == "thinking":
            opening = block | {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(block["thinking"])]
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        elif "input" in block:
            opening = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in _pieces(json.dumps(block["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": document["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def said(words: str, annotations: Sequence[Json] = (), identifier: str = "msg_1") -> Json:
    part = {"type": "output_text", "text": words, "annotations": list(annotations)}
    return {"type": "message", "id": identifier, "role": "assistant", "status": "completed", "content": [part]}


def called(name: str, call_id: str, **arguments: Any) -> Json:
    about = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "status": "completed"}
    return about | {"name": name, "arguments": json.dumps(arguments)}


def response(*output: Json, **more: Any) -> Step:
    return _either(document := response_of(output) | more, response_events(document))


def response_of(output: Iterable[Json]) -> Json:
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    about = {"id": "resp_1", "object": "response", "created_at": 1, "model": "small", "status": "completed"}
    usage = {"input_tokens": 9, "output_tokens": 7, "total_tokens": 16} | details
    return about | {"output": list(output), "usage": usage, "tools": [], "tool_choice": "auto"}


def response_events(document: Json) -> Iterator[Json]:
    inner = (event | {"output_index": n} for n, item in enumerate(document["output"]) for event in _item_events(item))
    opening: Json = {"type": "response.created", "response": document | {"status": "in_progress", "output": []}}
    closing: Json = {"type": f"response.{document['status']}", "response": document}
    return (event | {"sequence_number": number} for number, event in enumerate([opening, *inner, closing]))


def _item_events(item: Json) -> Iterator[Json]:
    empty = {key: type(item[key])() for key in ("content", "summary", "arguments") if key in item}
    place = {"item_id": item["id"]}
    yield {"type": "response.output_item.added", "item": item | empty}
    for number, part in enumerate(item["content"] if item["type"] == "message" else ()):
        key, here = "refusal" if part["type"] == "refusal" else "text", place | {"content_index": number}
        yield {"type": "response.content_part.added", "part": {"type": part["type"], key: ""}} | here
        yield from ({"type": f"response.{part['type']}.delta", "delta": p} | here for p in _pieces(part[key]))
        yield {"type": f"response.{part['type']}.done", key: part[key]} | here
        yield {"type": "response.content_part.done", "part": part} | here
    for piece in _pieces(item.get("arguments", "")):
        yield {"type": "response.function_call_arguments.delta", "delta": piece} | place
    for part in item.get("summary", ()):
        yield {"type": "response.reasoning_summary_text.delta", "delta": part["text"], "summary_index": 0} | place
    yield {"type": "response.output_item.done", "item": item}


def _either(document: Json, streamed: Iterable[Json]) -> Step:
    stream = events(list(streamed), named=True)

    def step(handler: Handler) -> object:
        return (stream if handler.call.body.get("stream") else whole(document))(handler)

    return step


def _pieces(words: str) -> list[str]:
    return [words[start : start + _PIECE] for start in range(0, len(words), _PIECE)]
