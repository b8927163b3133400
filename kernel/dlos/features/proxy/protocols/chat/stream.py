"""Chunks. Whatever happens, each choice that began gets a `finish_reason`, and the stream its [DONE]."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.errors import UnreadableError
from dlos.features.proxy.protocols.base import StreamCodec, unknown_in
from dlos.features.proxy.protocols.chat import message as chat
from dlos.features.proxy.protocols.chat.calls import GatheredCalls
from dlos.features.proxy.release import Release, Step
from dlos.llm.chat import is_whole
from dlos.text.transcript import Json

# OpenAI's `obfuscation` only pads a chunk.
_KNOWN_KEYS = (*chat.ENVELOPE_KEYS, *chat.ANSWER_REMARKS, "usage", "choices", "obfuscation")
_DONE = "[DONE]"


class ChatStream(StreamCodec):
    names_events = False

    def __init__(self, drafts: Sequence[Draft]) -> None:
        super().__init__(drafts)
        self._envelope: Json = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk", "model": ""}
        self._envelope["created"] = int(time.time())
        self._calls = [GatheredCalls() for _ in drafts]
        self._annotations: list[list[Any]] = [[] for _ in drafts]
        self._remarks: Json = {}
        self._usage: Json = {}
        self._late: Json = {}
        """What came after the last verdict went out."""
        self._verdict: Json = {}

    def read(self, event: Json) -> Iterable[Json]:
        choices = chat.choices_of(event.get("choices") or [])
        self._envelope |= {key: event[key] for key in chat.ENVELOPE_KEYS if event.get(key)}
        self._usage = {"usage": event["usage"]} if event.get("usage") else self._usage
        remarks = {key: event[key] for key in chat.ANSWER_REMARKS if event.get(key)}
        self._remarks, self._late = self._remarks | remarks, self._late | remarks
        unknown = unknown_in(event, _KNOWN_KEYS)
        for draft in self.drafts:
            draft.extras |= dict.fromkeys(unknown)
        if self._verdict and (unlisted := [name for name in unknown if name not in self._verdict["withheld"]]):
            self._late["dlos"] = self._verdict = self._verdict | {"withheld": self._verdict["withheld"] + unlisted}
        return [sent for choice in choices for sent in self._read_choice(choice)]

    def _read_choice(self, choice: Json) -> Iterator[Json]:
        index = choice.get("index") or 0
        if not isinstance(index, int) or not 0 <= index < len(self.drafts):
            raise UnreadableError("answered with more choices than were asked for")
        draft = self.drafts[index]
        if draft.ended:
            # Azure's filter may report after the text.
            if remarks := {key: choice[key] for key in chat.CHOICE_REMARKS if choice.get(key)}:
                yield self._chunk(index, {}, remarks)
            return
        if not draft.began:
            draft.began = True
            yield self._chunk(index, {"role": "assistant", "content": ""})
        text, is_refusal = chat.sort_choice(draft, choice, "delta")
        if text and not draft.open:
            draft.open_text(Block(Kind.TEXT, is_refusal=is_refusal))
        if text and draft.open and draft.open.is_refusal != is_refusal:
            draft.extras["refusal" if is_refusal else "content"] = None
        elif text:
            draft.write(text)
        delta = choice.get("delta") or {}
        self._calls[index].add(delta)
        self._annotations[index] += delta.get("annotations") or ()
        if reason := choice.get("finish_reason"):
            self._end(index, reason, is_whole=is_whole(reason))

    def read_done(self) -> None:
        for index, draft in enumerate(self.drafts):
            if not draft.ended and (draft.began or not any(each.began for each in self.drafts)):
                self._end(index, None, is_whole=True)

    def break_off(self, index: int) -> None:
        with suppress(UnreadableError):
            self._end(index, None, is_whole=False)
        super().break_off(index)

    def _end(self, index: int, reason: Any, *, is_whole: bool) -> None:
        draft, gathered = self.drafts[index], self._calls[index]
        if draft.open:
            chat.cite(draft.open, self._annotations[index])
        calls = [call | {"index": number} for number, call in enumerate(gathered.calls)]
        draft.blocks += chat.call_blocks(calls, gathered.function_call)
        draft.end(reason, is_whole=is_whole)

    def write(self, index: int, step: Step) -> Iterable[Json]:
        block = step.block
        if step.text:
            return [self._chunk(index, {"refusal" if block.is_refusal else "content": step.text})]
        has_fields = step.text is None and block.kind is not Kind.CALL and block.intact and block.raw
        return [self._chunk(index, block.raw)] if has_fields else ()

    def write_verdict(self, index: int, release: Release) -> Iterator[Json]:
        if fields := chat.call_fields(release.delivered):
            numbered = [call | {"index": number} for number, call in enumerate(fields.get("tool_calls", ()))]
            yield self._chunk(index, fields | ({"tool_calls": numbered} if numbered else {}))
        self._verdict, self._late = release.verdict, {}
        ending = release.first.envelope | {"finish_reason": chat.finish_reason(release), "dlos": release.verdict}
        yield self._chunk(index, {}, ending) | self._remarks | {"dlos": release.verdict}

    def write_end(self, error: Json | None) -> Iterator[Json | str]:
        if self._usage or self._late:
            yield self._envelope | {"choices": []} | self._usage | self._late
        yield from self.watch_end(error)

    def watch_verdict(self, index: int, verdict: Json, event: Json | None) -> Iterable[Json]:
        if event is None:
            reason = "stop" if self.drafts[index].is_whole else "length"
            return [self._chunk(index, {}, {"finish_reason": reason, "dlos": verdict}) | {"dlos": verdict}]
        for choice in event["choices"]:
            if (choice.get("index") or 0) == index:
                event["dlos"] = choice["dlos"] = verdict
        return ()

    def watch_end(self, error: Json | None) -> Iterable[Json | str]:
        return [{"error": error}, _DONE] if error else [_DONE]

    def _chunk(self, index: int, delta: Json, more: Json | None = None) -> Json:
        choice = {"index": index, "delta": delta, "logprobs": None, "finish_reason": None}
        return self._envelope | {"choices": [choice | (more or {})]}
