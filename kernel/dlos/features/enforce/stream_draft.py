"""What a stream's sender has sent so far."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from dlos.calls import limits
from dlos.features.enforce.run import Terms
from dlos.text.pieces import Cutter
from dlos_sdk.v1.stream_pb2 import ToolCallChunk
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest


@dataclass(frozen=True)
class Chunk:
    text: str = ""
    calls: Sequence[ToolCallChunk] = ()
    terms: Terms = field(default_factory=Terms)
    """The latest chunk's hold, since a sender may learn them late."""

    @classmethod
    def of(cls, request: ValidateRequest) -> Self:
        calls = enumerate(request.tool_calls)
        return cls(
            request.output, [ToolCallChunk(index=n, name=c.name, arguments=c.arguments, id=c.id) for n, c in calls]
        )


class Draft:
    def __init__(self) -> None:
        self._cutter = Cutter()
        self._calls: dict[int, ToolCall] = {}
        self._call_bytes = 0
        self.cuts: deque[int] = deque()
        """Where the pieces end that nobody has taken yet. Once it is complete, the last is the text's end."""
        self.terms = Terms()
        self.is_complete = False

    @property
    def text(self) -> str:
        return self._cutter.text

    @property
    def calls(self) -> list[ToolCall]:
        return [call for _, call in sorted(self._calls.items())]

    def add(self, chunk: Chunk | None) -> None:
        """None completes it."""
        if chunk is None:
            limits.check_limits(ValidateRequest(tool_calls=self.calls))
            self.cuts.extend([*self._cutter.feed("", complete=True), len(self.text)])
            self.is_complete = True
            return
        self.terms = chunk.terms
        for part in chunk.calls:
            self._add_to_call(part)
        if chunk.text:
            limits.at_most("output", len(self.text) + len(chunk.text), limits.MAX_OUTPUT_CHARACTERS, "characters")
            self.cuts.extend(self._cutter.feed(chunk.text))

    def _add_to_call(self, part: ToolCallChunk) -> None:
        self._call_bytes += len(f"{part.name}{part.arguments}".encode())
        limits.at_most("tool_calls", self._call_bytes, limits.MAX_TOOL_CALL_BYTES, "bytes")
        call = self._calls.setdefault(part.index, ToolCall())
        limits.at_most("tool_calls", len(self._calls), limits.MAX_ITEMS, "items")
        call.name, call.arguments, call.id = call.name + part.name, call.arguments + part.arguments, part.id or call.id
