"""Anthropic's content blocks, as the engine's and back."""

from dlos.features.proxy.draft import PARAGRAPH, Block, Draft, Kind, call_of
from dlos.features.proxy.release import Release
from dlos.llm.chat import is_whole
from dlos.text.transcript import Json

KNOWN_KEYS = (
    *("id", "type", "role", "model", "content", "usage", "stop_reason", "stop_sequence", "stop_details"),
    *("container", "context_management", "diagnostics"),
)


def block_of(raw: Json) -> Block:
    kind = raw["type"]
    if kind == "text":
        return Block(Kind.TEXT, raw, "citations" * bool(raw.get("citations")))
    if kind == "tool_use":
        return Block(Kind.CALL, raw, kind, call=call_of(raw))
    if kind in ("thinking", "redacted_thinking"):
        return Block(Kind.REASONING, raw, kind * bool(raw.get("thinking")))
    if kind.endswith(("tool_use", "tool_result")):
        return Block(Kind.HOSTED, raw, kind)
    # A client might show the text of a kind of block that no checker reads.
    return Block(Kind.OTHER, raw, kind, done="text" not in raw)


def gap_after(draft: Draft) -> str:
    """A citation cuts a sentence into blocks that follow each other."""
    return "" if draft.blocks and draft.blocks[-1].kind is Kind.TEXT else PARAGRAPH


def add_whole(draft: Draft, raw: Json) -> None:
    block = block_of(raw)
    if block.kind is Kind.TEXT:
        draft.add_text(block, raw["text"], gap_after(draft))
    else:
        draft.blocks.append(block)


def end(draft: Draft, reason: object) -> None:
    draft.end(reason, is_whole=reason in (None, "pause_turn") or is_whole(reason))


def raw_of(block: Block) -> Json:
    if block.kind is not Kind.TEXT:
        return block.raw
    return (block.raw if block.intact else {}) | {"type": "text", "text": block.text}


def ending_of(release: Release) -> Json:
    """The fields that differ from the first draft's."""
    if release.blocked:
        return {"stop_reason": "refusal", "stop_sequence": None}
    return {"stop_reason": release.draft.finish or ("end_turn" if release.draft.is_whole else "max_tokens")}
