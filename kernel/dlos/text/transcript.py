"""Reads messages whose content is a list of parts, OpenAI's or Anthropic's, as plain messages and evidence."""

import json
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from dlos.core.errors import BadRequestError
from dlos.text.turns import origin_of, read_tool_call
from dlos_sdk.v1.validate_pb2 import Evidence, Unchecked, ValidateRequest

Json = dict[str, Any]

_KEPT_KEYS = ("role", "tool_calls", "tool_call_id", "function_call", "refusal")
_THINKING = ("thinking", "redacted_thinking")
_DOCUMENTS = ("document", "search_result")
_FILES = ("file", "input_file", "container_upload")
_MAX_DEPTH, _LONGEST_NAME = 4, 200
_NOT_TEXT = "It is not text, so it supports no claim."
_UNREADABLE = "DLOS cannot read this source. Send its text too, so that claims can be checked against it."


@dataclass
class Transcript:
    history: list[Json] = field(default_factory=list)
    """OpenAI chat messages, each with one text."""
    evidence: list[Evidence] = field(default_factory=list)
    unseen: list[Unchecked] = field(default_factory=list)
    has_blocks: bool = False
    """Whether a message had one of Anthropic's blocks that are more than text."""

    def add(self, message: Json, place: str) -> None:
        origin_of(message.get("role"), f"{place}.role")
        plain = {key: message[key] for key in _KEPT_KEYS if message.get(key) is not None}
        if not isinstance(calls := plain.get("tool_calls", []), list):
            raise BadRequestError(f"{place}.tool_calls", "must be a list")
        for number, call in enumerate(calls):
            read_tool_call(call, f"{place}.tool_calls[{number}]")
        if plain.get("function_call"):
            read_tool_call(plain["function_call"], f"{place}.function_call")
        content, place = message.get("content"), f"{place}.content"
        if plain["role"] in ("tool", "function"):
            self._append(plain, [self.source_text(_checked(content, place), place)])
        elif isinstance(content := _checked(content, place), list):
            self._add_parts(plain, content, place)
        else:
            self._append(plain, [content or ""])

    def hide(self, place: str, reason: str = _UNREADABLE) -> None:
        """Notes evidence that the model has and DLOS has not."""
        self.unseen.append(Unchecked(part=place, reason=reason, is_evidence=True))

    def source_text(self, content: Any, place: str, depth: int = 0) -> str:
        """Of what a tool returned, or a document holds."""
        if content is None or isinstance(content, str):
            return content or ""
        if depth > _MAX_DEPTH:
            self.hide(place)
            return ""
        if isinstance(content, list):
            texts = (self.source_text(part, f"{place}[{number}]", depth + 1) for number, part in enumerate(content))
            return "\n".join(filter(None, texts))
        if not isinstance(content, dict):
            return json.dumps(content)
        kind, source = str(content.get("type")), content.get("source")
        if isinstance(content.get("text"), str):
            return str(content["text"])
        if kind == "document" and isinstance(source, dict) and source.get("type") in ("text", "content"):
            inner = source.get("data", source.get("content"))
        elif kind in ("search_result", "web_fetch_result"):
            inner = content.get("content")
        elif kind.endswith(("_result", "_error", "_reference")) and not any("encrypted" in key for key in content):
            return json.dumps(content, ensure_ascii=False, sort_keys=True)
        else:
            self.hide(place)
            return ""
        text = self.source_text(inner, place, depth + 1)
        about = (content.get(key) for key in ("title", "context", "source", "url"))
        return text and "\n".join([*(each for each in about if each and isinstance(each, str)), text])

    def _add_parts(self, plain: Json, parts: list[Json], place: str) -> None:
        texts: list[str] = []
        calls, before = [*plain.get("tool_calls", ())], len(self.history)
        for number, part in enumerate(parts):
            kind, here = str(part.get("type")), f"{place}[{number}]"
            self.has_blocks |= _is_block(kind)
            if kind.endswith("tool_use"):
                call = read_tool_call(part, here)
                calls.append({"id": call.id, "function": {"name": call.name, "arguments": call.arguments}})
            elif kind.endswith("tool_result"):
                # A tool that the provider runs has its call and its result in one message.
                if calls:
                    self._append(plain | {"tool_calls": calls}, texts)
                    texts, calls = [], []
                result = "Error: " * bool(part.get("is_error")) + self.source_text(
                    part.get("content"), f"{here}.content"
                )
                self._append({"role": "tool", "tool_call_id": str(part.get("tool_use_id") or "")}, [result])
            elif kind in _DOCUMENTS:
                if text := _whole_characters(self.source_text(part, here)):
                    name = _whole_characters(str(part.get("title") or "")[:_LONGEST_NAME])
                    # An app searches by itself, but a document may be its user's upload.
                    self.evidence.append(Evidence(id=name, text=text, from_user=kind == "document"))
            elif isinstance(said := part.get("text", part.get("refusal")), str):
                texts.append(said)
            elif kind in _FILES:
                self.hide(here)
            elif kind not in _THINKING:
                self.unseen.append(Unchecked(part=here, reason=_NOT_TEXT))
        if texts or calls or len(self.history) == before:
            self._append(plain | ({"tool_calls": calls} if calls else {}), texts)

    def _append(self, plain: Json, texts: list[str]) -> None:
        self.history.append(plain | {"content": _whole_characters("\n".join(texts))})


def spell_out_history(request: ValidateRequest) -> None:
    """Turns Anthropic's blocks into the turns and evidence that they are, and adds what has no text to `unseen`."""
    if not any(map(_has_more_than_text, request.history)):
        return
    transcript = Transcript()
    for number, message in enumerate(request.history):
        transcript.add(MessageToDict(message), f"history[{number}]")
    listed = {each.part for each in request.unseen}
    request.unseen.extend(each for each in transcript.unseen if each.part not in listed)
    if transcript.has_blocks:
        request.evidence.extend(transcript.evidence)
        del request.history[:]
        for plain in transcript.history:
            request.history.add().update(plain)


def _has_more_than_text(message: Struct) -> bool:
    parts = message.fields["content"].list_value.values if "content" in message.fields else ()
    return any("text" not in part.struct_value.fields for part in parts)


def _is_block(kind: str) -> bool:
    return kind in _DOCUMENTS or kind.endswith(("tool_use", "tool_result"))


def _checked(content: Any, place: str) -> str | list[Json] | None:
    if isinstance(content, str | None) or (isinstance(content, list) and all(isinstance(p, dict) for p in content)):
        return content
    raise BadRequestError(place, "must be a string, null or a list of content parts")


def _whole_characters(text: str) -> str:
    """A client that cuts text inside an emoji should not lose its answer over it."""
    return text.encode(errors="replace").decode()
