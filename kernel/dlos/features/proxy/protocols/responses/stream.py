"""Events. An item is read from the event that has it whole, and only a message's text from its deltas."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence

from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.protocols.base import StreamCodec, without
from dlos.features.proxy.protocols.responses import items
from dlos.features.proxy.protocols.responses.events import item_events, part_events
from dlos.features.proxy.release import Release, Step
from dlos.text.transcript import Json

_OPENING = ("response.created", "response.queued", "response.in_progress")
_CLOSING = ("response.completed", "response.incomplete", "response.failed")
_TEXT_DELTAS = {"response.output_text.delta": "output_text", "response.refusal.delta": "refusal"}


class ResponsesStream(StreamCodec):
    def __init__(
        self, drafts: Sequence[Draft], response: Callable[[Release, list[Json]], Json], shown: Callable[[Json], Json]
    ) -> None:
        super().__init__(drafts)
        (self._draft,) = drafts
        self._response, self._shown = response, shown
        self._unfinished: list[Block] = []
        self._message: Json = {}
        self._parts_read = self._items_read = 0
        self._has_deltas = False
        self._sequence = 0
        self._output: list[Json] = []
        self._parts: list[Block] = []
        """Those of the message that is being written."""

    def read(self, event: Json) -> Iterable[Json]:
        kind, draft = event["type"], self._draft
        if kind in _OPENING:
            items.note_envelope(draft, event["response"])
            draft.began = True
            return [self._opening(kind)]
        if kind == "response.output_item.added":
            self._open_item(event["item"])
        elif kind == "response.output_item.done":
            self._close_item(event["item"])
        elif kind == "response.content_part.added" and event["part"]["type"] in _TEXT_DELTAS.values():
            self._open_part(event["part"]["type"])
        elif kind in _TEXT_DELTAS:
            if not draft.open:
                self._open_part(_TEXT_DELTAS[kind])
            draft.write(event["delta"])
            self._has_deltas = True
        elif kind == "response.content_part.done" and event["part"]["type"] in _TEXT_DELTAS.values():
            self._close_part(event["part"])
        elif kind in _CLOSING:
            for item in (event["response"].get("output") or [])[self._items_read :]:
                self._close_item(item)
            items.end(draft, {"status": kind.removeprefix("response.")} | event["response"])
            self.is_over = True
        elif "item_id" not in event and "output_index" not in event and kind not in ("keepalive", "ping"):
            draft.extras[str(kind)] = None
        return ()

    def _open_item(self, item: Json) -> None:
        if item["type"] == "message":
            self._draft.close_text()
            self._message, self._parts_read = dict(item), 0
        else:
            self._unfinished.append(block := Block(Kind.OTHER, item, str(item["type"]), done=False))
            self._draft.blocks.append(block)

    def _close_item(self, item: Json) -> None:
        self._items_read += 1
        if item["type"] == "message":
            parts = item.get("content") or []
            if self._draft.open and len(parts) >= self._parts_read:
                self._close_part(parts[self._parts_read - 1])
            self._message.update(item)
            items.add_parts(self._draft, self._message, parts[self._parts_read :])
            self._message, self._parts_read = {}, 0
            return
        whole = items.block_of(item)
        alike = [block for block in self._unfinished if block.raw["type"] == item["type"]]
        same = [block for block in alike if all(block.raw.get(key) == item.get(key) for key in ("id", "call_id"))]
        if block := next(iter(same or alike), None):
            self._unfinished.remove(block)
            block.kind, block.raw, block.name, block.call, block.done = whole.kind, item, whole.name, whole.call, True
        else:
            self._draft.blocks.append(whole)

    def _open_part(self, kind: str) -> None:
        self._parts_read, self._has_deltas = self._parts_read + 1, False
        block = items.text_block({"type": kind}, self._message)
        self._draft.open_text(block, items.gap_before(self._draft, self._message))

    def _close_part(self, part: Json) -> None:
        if block := self._draft.open:
            if not self._has_deltas:
                self._draft.write(part.get("text") or part.get("refusal") or "")
            block.raw.update(part)
            block.name = items.text_block(part, self._message).name
            self._draft.close_text()

    def write(self, index: int, step: Step) -> Iterator[Json]:
        yield from self._start()
        block = step.block
        if self._parts and block.parent is not self._parts[0].parent:
            yield from self._finish_message()
        if block.kind is not Kind.TEXT:
            yield from map(self._numbered, item_events(self._shown(block.raw), len(self._output)))
            self._output.append(block.raw)
            return
        message, place = items.message_of(block, []), {"output_index": len(self._output)}
        if not self._parts:
            opened = message | {"status": "in_progress"}
            yield self._numbered({"type": "response.output_item.added", "item": opened} | place)
        is_new = block not in self._parts[-1:]
        self._parts += [block] * is_new
        place |= {"item_id": message["id"], "content_index": len(self._parts) - 1}
        yield from (self._numbered(event | place) for event in part_events(step, is_new=is_new))

    def write_verdict(self, index: int, release: Release) -> Iterator[Json]:
        yield from self._start()
        yield from self._finish_message()
        response = self._response(release, self._output) | {"dlos": release.verdict}
        kind = f"response.{response['status']}"
        kind = kind if kind in _CLOSING else "response.failed"
        yield self._numbered({"type": kind, "response": response, "dlos": release.verdict})

    def write_end(self, error: Json | None) -> Iterable[Json]:
        """OpenAI's clients raise for the key `error`."""
        flat = {key: (error or {}).get(key) for key in ("code", "message", "param")}
        return [self._numbered({"type": "error", "error": error} | flat)] if error else ()

    def watch_verdict(self, index: int, verdict: Json, event: Json | None) -> Iterable[Json]:
        if event is not None:
            event["dlos"] = event["response"]["dlos"] = verdict
        return ()

    def _finish_message(self) -> Iterator[Json]:
        for message in items.items_of(self._parts):
            yield self._numbered(
                {"type": "response.output_item.done", "output_index": len(self._output), "item": message}
            )
            self._output.append(message)
        self._parts = []

    def _start(self) -> Iterator[Json]:
        if not self._sequence:
            own = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": int(time.time())}
            self._draft.envelope = self._draft.envelope or own
            yield self._opening("response.created")

    def _opening(self, kind: str) -> Json:
        response = without(self._draft.envelope, self._draft.extras) | {"status": "in_progress", "output": []}
        return self._numbered({"type": kind, "response": response})

    def _numbered(self, event: Json) -> Json:
        self._sequence += 1
        return event | {"sequence_number": self._sequence - 1}
