"""The events by which clients expect an item, or a part of a message, to arrive."""

from collections.abc import Iterator

from dlos.features.proxy.protocols.responses.items import part_of
from dlos.features.proxy.release import Step
from dlos.text.transcript import Json

_GROWING = {"function_call": "arguments", "custom_tool_call": "input"}


def item_events(item: Json, index: int) -> Iterator[Json]:
    """For any but a message."""
    kind, place = item["type"], {"output_index": index, "item_id": item.get("id")}
    shell, inner = dict(item), list[Json]()
    if key := _GROWING.get(kind):
        shell |= {key: "", "status": "in_progress"}
        name, whole = f"response.{kind}_{key}", item.get(key, "")
        inner = [{"type": f"{name}.delta", "delta": whole}, {"type": f"{name}.done", "name": item["name"], key: whole}]
    elif kind == "reasoning":
        shell |= {name: [] for name in ("summary", "content") if item.get(name)}
        inner = list(_reasoning_events(item))
    yield {"type": "response.output_item.added", "output_index": index, "item": shell}
    yield from (event | place for event in inner)
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _reasoning_events(item: Json) -> Iterator[Json]:
    for number, part in enumerate(item.get("summary") or ()):
        name, place = "response.reasoning_summary", {"summary_index": number}
        yield {"type": f"{name}_part.added", "part": part | {"text": ""}} | place
        yield {"type": f"{name}_text.delta", "delta": part.get("text")} | place
        yield {"type": f"{name}_text.done", "text": part.get("text")} | place
        yield {"type": f"{name}_part.done", "part": part} | place
    for number, part in enumerate(item.get("content") or ()):
        yield {"type": "response.reasoning_text.delta", "delta": part.get("text"), "content_index": number}
        yield {"type": "response.reasoning_text.done", "text": part.get("text"), "content_index": number}


def part_events(step: Step, *, is_new: bool) -> Iterator[Json]:
    block = step.block
    name, key = ("response.refusal", "refusal") if block.is_refusal else ("response.output_text", "text")
    more: Json = {} if block.is_refusal else {"logprobs": []}
    if is_new:
        yield {"type": "response.content_part.added", "part": part_of(block, "")}
    if step.text:
        yield {"type": f"{name}.delta", "delta": step.text} | more
    elif step.text is None:
        part = part_of(block)
        for number, annotation in enumerate(part.get("annotations") or ()):
            yield {"type": f"{name}.annotation.added", "annotation_index": number, "annotation": annotation}
        yield {"type": f"{name}.done", key: block.text} | more
        yield {"type": "response.content_part.done", "part": part}
