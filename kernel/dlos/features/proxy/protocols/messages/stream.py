"""Events. A block's number is its place among those that are delivered."""

import json
from collections.abc import Iterable, Iterator, Sequence

from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.protocols.base import StreamCodec, unknown_in, without
from dlos.features.proxy.protocols.messages import blocks
from dlos.features.proxy.release import Release, Step
from dlos.text.transcript import Json

_NO_MESSAGE = {"id": "", "type": "message", "role": "assistant", "model": "", "stop_reason": None}
_NO_USAGE = {"input_tokens": 0, "output_tokens": 0}


class MessagesStream(StreamCodec):
    def __init__(self, drafts: Sequence[Draft]) -> None:
        super().__init__(drafts)
        (self._draft,) = drafts
        self._unfinished: dict[int, Block] = {}
        self._inputs: dict[int, list[str]] = {}
        self._ending: Json = {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 0}}
        self._has_started = self._is_writing = False
        self._number = 0

    def read(self, event: Json) -> Iterable[Json]:
        kind, draft = event["type"], self._draft
        if kind == "message_start":
            message = event["message"]
            for raw in message.get("content") or ():
                blocks.add_whole(draft, raw)
            draft.extras |= dict.fromkeys(unknown_in(message, blocks.KNOWN_KEYS))
            draft.began = True
            return list(self._start(without(message, draft.extras)))
        if kind == "content_block_start":
            self._open(event["index"], dict(event["content_block"]))
        elif kind == "content_block_delta":
            self._grow(event["index"], event["delta"])
        elif kind == "content_block_stop":
            self._stop(event["index"])
        elif kind == "message_delta":
            draft.extras |= dict.fromkeys(unknown_in(event, (*blocks.KNOWN_KEYS, "delta")))
            self._ending = without(event, draft.extras) | {"delta": dict(event["delta"])}
            for index in list(self._unfinished):
                self._stop(index)
            blocks.end(draft, event["delta"].get("stop_reason"))
        elif kind == "message_stop":
            blocks.end(draft, None)
            self.is_over = True
        elif kind != "ping":
            draft.extras[str(kind)] = None
        return ()

    def _open(self, index: int, raw: Json) -> None:
        block = self._unfinished[index] = blocks.block_of(raw)
        if block.kind is Kind.TEXT:
            self._draft.open_text(block, blocks.gap_after(self._draft))
            self._draft.write(raw.get("text") or "")
        else:
            block.done = False
            self._draft.blocks.append(block)

    def _grow(self, index: int, delta: Json) -> None:
        block = self._unfinished[index]
        if delta["type"] == "text_delta":
            self._draft.write(delta["text"])
        elif delta["type"] == "citations_delta":
            block.name, block.raw["citations"] = "citations", [*(block.raw.get("citations") or ()), delta["citation"]]
        elif delta["type"] == "input_json_delta":
            self._inputs.setdefault(index, []).append(delta["partial_json"])
        elif block.kind is not Kind.TEXT:
            for key, value in without(delta, ["type"]).items():
                block.raw[key] = (block.raw.get(key) or "") + value if isinstance(value, str) else value

    def _stop(self, index: int) -> None:
        block = self._unfinished.pop(index)
        if block is self._draft.open:
            self._draft.close_text()
        elif block.kind is not Kind.TEXT:
            try:
                if spelled := "".join(self._inputs.pop(index, ())):
                    block.raw["input"] = json.loads(spelled)
            except ValueError:
                return
            whole = blocks.block_of(block.raw)
            block.name, block.call, block.done = whole.name, whole.call, whole.done

    def write(self, index: int, step: Step) -> Iterator[Json]:
        yield from self._start(_NO_MESSAGE | {"usage": _NO_USAGE})
        raw, deltas = step.block.raw, list[Json]()
        if step.block.kind is Kind.TEXT:
            opening: Json = {"type": "text", "text": ""}
            if step.text:
                deltas = [{"type": "text_delta", "text": step.text}]
            elif step.text is None and step.block.intact:
                deltas = [{"type": "citations_delta", "citation": each} for each in raw.get("citations") or ()]
        elif raw["type"] == "thinking":
            opening = raw | {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: raw[key]} for key in ("thinking", "signature") if raw.get(key)]
        elif raw["type"].endswith("tool_use"):
            opening = raw | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(raw.get("input", {}))}]
        else:
            opening = raw
        if not self._is_writing:
            yield {"type": "content_block_start", "index": self._number, "content_block": opening}
        yield from ({"type": "content_block_delta", "index": self._number, "delta": delta} for delta in deltas)
        self._is_writing = step.text is not None
        if not self._is_writing:
            yield {"type": "content_block_stop", "index": self._number}
            self._number += 1

    def write_verdict(self, index: int, release: Release) -> Iterator[Json]:
        yield from self._start(_NO_MESSAGE | {"usage": _NO_USAGE})
        delta = {"stop_sequence": None} | self._ending["delta"] | blocks.ending_of(release)
        yield self._ending | {"delta": delta, "dlos": release.verdict}

    def write_end(self, error: Json | None) -> Iterable[Json]:
        return [{"type": "error", "error": error} if error else {"type": "message_stop"}]

    def _start(self, message: Json) -> Iterator[Json]:
        if not self._has_started:
            self._has_started = True
            yield {"type": "message_start", "message": message | {"content": []}}
