"""The items of a response's output, as the engine's blocks and back."""

import uuid
from collections.abc import Iterable
from itertools import groupby

from dlos.features.proxy.draft import PARAGRAPH, Block, Draft, Kind, call_of
from dlos.features.proxy.protocols.base import unknown_in, without
from dlos.features.proxy.release import Release
from dlos.text.transcript import Json

OWN_ID = "msg_dlos"
FUNCTIONS = ("function_call", "custom_tool_call")
_NO_ARGUMENTS = ("id", "call_id", "type", "status", "pending_safety_checks", "caller", "execution")
# What a response says about itself, or repeats of its request.
_KNOWN_KEYS = (
    *("id", "object", "status", "error", "incomplete_details", "model", "usage", "output", "billing", "timings"),
    *("content_filters", "moderation", "tool_usage", "instructions", "metadata", "tool_choice", "tools", "text"),
    *("conversation", "previous_response_id", "prompt", "reasoning", "safety_identifier", "service_tier", "user"),
    *("truncation", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "prompt_cache_diagnostics"),
)


def spelled_call(item: Json) -> Json:
    """As a chat message has it. A built-in tool's call, such as `shell_call`, is named after its type."""
    identifier = item.get("call_id") or item.get("id")
    if item.get("name"):
        return {"id": identifier, "name": item["name"], "arguments": item.get("arguments", item.get("input", ""))}
    return {"id": identifier, "name": item["type"].removesuffix("_call"), "arguments": without(item, _NO_ARGUMENTS)}


def is_call(item: Json) -> bool:
    """Whether it waits for an item with its result."""
    kind = item["type"]
    return bool(kind in (*FUNCTIONS, "mcp_approval_request") or (kind.endswith("_call") and item.get("call_id")))


def block_of(item: Json) -> Block:
    """For any item but a message."""
    kind = item["type"]
    if kind == "reasoning":
        return Block(Kind.REASONING, item, kind * bool(item.get("summary") or item.get("content")))
    if is_call(item):
        return Block(Kind.CALL, item, kind, call=call_of(spelled_call(item)))
    return Block(Kind.HOSTED if kind.endswith(("_call", "_output")) else Kind.OTHER, item, kind)


def text_block(part: Json, message: Json) -> Block:
    name = "annotations" * bool(part.get("annotations"))
    return Block(Kind.TEXT, part, name, is_refusal=part["type"] == "refusal", parent=message)


def gap_before(draft: Draft, message: Json) -> str:
    return "" if draft.blocks and draft.blocks[-1].parent is message else PARAGRAPH


def add_parts(draft: Draft, message: Json, parts: Iterable[Json]) -> None:
    for part in parts:
        if part["type"] in ("output_text", "text", "refusal"):
            text = part["refusal" if part["type"] == "refusal" else "text"]
            draft.add_text(text_block(part, message), text, gap_before(draft, message))
        else:
            # No checker could read it, and it may say what the text does.
            draft.blocks.append(Block(Kind.OTHER, part, str(part["type"]), done=False))


def add_whole(draft: Draft, item: Json) -> None:
    if item["type"] == "message":
        add_parts(draft, item, item["content"])
    else:
        draft.blocks.append(block_of(item))


def end(draft: Draft, response: Json) -> None:
    answered = {block.raw.get("call_id") for block in draft.blocks if block.kind is Kind.HOSTED} - {None}
    for block in draft.blocks:
        if block.kind is Kind.CALL and block.raw.get("call_id") in answered:
            block.kind, block.call = Kind.HOSTED, None
    note_envelope(draft, response)
    draft.end(response.get("status") or "completed", is_whole=response.get("status") in ("completed", None))


def note_envelope(draft: Draft, response: Json) -> None:
    draft.envelope = response
    draft.extras |= dict.fromkeys(unknown_in(response, _KNOWN_KEYS))


def part_of(block: Block, text: str | None = None) -> Json:
    """With `text`, it is an empty shell for that."""
    kept = block.raw if block.intact and text is None else {}
    said = block.text if text is None else text
    if block.is_refusal:
        return kept | {"type": "refusal", "refusal": said}
    return {"type": "output_text", "annotations": []} | kept | {"text": said}


def message_of(block: Block, parts: list[Json]) -> Json:
    """The message that the block is a part of. One of DLOS's own gets its id here."""
    block.parent.setdefault("id", f"{OWN_ID}{uuid.uuid4().hex}")
    kept = {key: block.parent[key] for key in ("id", "phase") if key in block.parent}
    status = "incomplete" if block.parent.get("status") == "incomplete" else "completed"
    return {"type": "message", "role": "assistant", "status": status, "content": parts} | kept


def items_of(blocks: Iterable[Block]) -> list[Json]:
    items = []
    for _, group in groupby(blocks, lambda block: id(block.parent)):
        first, *rest = group
        is_text = first.kind is Kind.TEXT
        items.append(message_of(first, [part_of(each) for each in (first, *rest)]) if is_text else first.raw)
    return items


def ending_of(release: Release, *, json_only: bool) -> Json:
    """The Agents SDK shows no text of an incomplete response, so only a program that wanted JSON gets one."""
    if release.blocked and json_only:
        return {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    if release.blocked or release.draft is not release.first:
        return {"status": "completed", "incomplete_details": None}
    if release.draft.finish is None:
        return {"status": "failed", "error": {"code": "server_error", "message": "The answer broke off."}}
    return {"status": release.draft.finish}
