"""Sorts the fields of a chat message, or of a piece of one, into blocks, and writes blocks as such fields."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from dlos.features.proxy.draft import Block, Draft, Kind, call_of
from dlos.features.proxy.errors import in_another_format
from dlos.features.proxy.protocols.base import unknown_in
from dlos.features.proxy.release import Release
from dlos.text.transcript import Json

ANSWER_NAME = "a chat completion"
ENVELOPE_KEYS = ("id", "object", "created", "model", "system_fingerprint", "service_tier")
# What vendors say about an answer, and which repeats none of it.
ANSWER_REMARKS = ("moderation", "prompt_filter_results", "citations", "search_results", "provider", "timings")
CHOICE_REMARKS = ("content_filter_results", "content_filter_offsets", "native_finish_reason", "error")
REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
_MESSAGE_KEYS = ("role", "content", "refusal", "tool_calls", "function_call", "annotations", *REASONING_KEYS)
_REASONS = re.compile("think|reason|thought")


def choices_of(choices: Any) -> list[Json]:
    if not isinstance(choices, list) or not all(isinstance(choice, dict) for choice in choices):
        raise in_another_format(ANSWER_NAME)
    return choices


def sort_choice(draft: Draft, choice: Json, key: str) -> tuple[str, bool]:
    """Notes all but the text and the calls of the message under `key`. Returns the text, and if it is a refusal."""
    message = choice.get(key) or {}
    draft.envelope |= {name: choice[name] for name in CHOICE_REMARKS if choice.get(name)}
    draft.blocks += [Block(Kind.REASONING, {name: message[name]}, name) for name in REASONING_KEYS if message.get(name)]
    others, text = unknown_in(message, _MESSAGE_KEYS), message.get("content") or ""
    if isinstance(text, list):
        others += [f"content.{part.get('type')}" for part in text if part.get("type") != "text"]
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    others += ["refusal"] * bool(text and message.get("refusal"))
    draft.blocks += [Block(Kind.REASONING, name=name) for name in others if _REASONS.search(name)]
    others += unknown_in(choice, (key, "finish_reason", *CHOICE_REMARKS))
    draft.extras |= dict.fromkeys(others)
    return text or message.get("refusal") or "", bool(message.get("refusal") and not text)


def cite(text: Block, annotations: Any) -> None:
    if annotations:
        text.name = "annotations"
        text.raw.setdefault("annotations", []).extend(annotations)


def call_blocks(calls: Iterable[Json], function_call: Json | None) -> list[Block]:
    blocks = [Block(Kind.CALL, call, "tool_calls", call=call_of(call)) for call in calls]
    if function_call:
        blocks.append(Block(Kind.CALL, function_call, "function_call", call=call_of({"function": function_call})))
    return blocks


def call_fields(blocks: Sequence[Block]) -> Json:
    calls = [block.raw for block in blocks if block.name == "tool_calls"]
    older = {block.name: block.raw for block in blocks if block.name == "function_call"}
    return ({"tool_calls": calls} if calls else {}) | older


def finish_reason(release: Release) -> str:
    if release.blocked:
        return "content_filter"
    if release.draft is not release.first:
        return next(iter(call_fields(release.delivered)), "stop")
    return str(release.draft.finish or ("stop" if release.draft.is_whole else "length"))
