"""One answer of the upstream, in no protocol's terms: a row of blocks, which grows while it is streamed."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from dlos.core.errors import BadRequestError
from dlos.features.proxy.errors import UnreadableError
from dlos.llm.thinking import ThinkingSplitter, split_thinking
from dlos.text.transcript import Json
from dlos.text.turns import read_tool_call
from dlos_sdk.v1.validate_pb2 import ToolCall

PARAGRAPH = "\n\n"


class Kind(Enum):
    TEXT = auto()
    REASONING = auto()
    CALL = auto()
    """One that the client is to make."""
    HOSTED = auto()
    """A call that the provider made itself, or its result."""
    OTHER = auto()


@dataclass(eq=False)
class Block:
    kind: Kind
    raw: Json = field(default_factory=dict)
    """As the upstream wrote it. Empty for a text of DLOS's own."""
    name: str = ""
    """What the verdict calls the part of it that no checker reads: all of it, or a text's citations."""
    done: bool = True
    call: ToolCall | None = None
    text: str = ""
    thinking: str = ""
    """The `<think>` block that opened its text."""
    gap: str = ""
    """What the checkers read between it and the text before."""
    is_refusal: bool = False
    intact: bool = True
    """Whether it is delivered as it came, so that its citations still hold."""
    parent: Json = field(default_factory=dict)
    """The item that it is a part of, where the protocol has such."""


class Draft:
    def __init__(self, *, starts_in_thinking: bool) -> None:
        self.blocks: list[Block] = []
        self.envelope: Json = {}
        """What the protocol says of the answer beside its blocks."""
        self.extras: dict[str, None] = {}
        """The names of fields that DLOS does not know, any of which may repeat the text."""
        self.began = self.ended = self.is_whole = False
        self.finish: Any = None
        """Why it ended, in the protocol's word. None if the upstream did not say."""
        self.open: Block | None = None
        self._starts_in_thinking = starts_in_thinking
        self._splitter: ThinkingSplitter | None = None
        self._has_text_block = self._has_text = False
        self._gap = self._half_character = self._fresh = ""

    @property
    def text(self) -> str:
        return "".join(block.gap + block.text for block in self.blocks)

    @property
    def calls(self) -> list[ToolCall]:
        return [block.call for block in self.blocks if block.call and block.done]

    def add_text(self, block: Block, text: Any, gap: str = "") -> None:
        """All of a block at once."""
        self.open_text(block, gap)
        if self._splitter:
            block.thinking, text = split_thinking(_whole_characters(text), opened=self._starts_in_thinking)
            self._splitter = None
        self.write(text)
        self.close_text()

    def open_text(self, block: Block, gap: str = "") -> None:
        self.close_text()
        self._splitter = None if self._has_text_block else ThinkingSplitter(opened=self._starts_in_thinking)
        self.open, self._gap, self._has_text_block, block.done = block, self._gap or gap, True, False
        self.blocks.append(block)

    def write(self, chunk: Any, *, complete: bool = False) -> None:
        if self.open is None:
            raise ValueError("text outside a block")
        text = self._half_character + chunk
        cut = len(text) - (not complete and "\ud800" <= text[-1:] <= "\udbff")
        text, self._half_character = _whole_characters(text[:cut]), text[cut:]
        if self._splitter:
            thinking, text = self._splitter.feed(text, complete=complete)
            self.open.thinking += thinking
        if text and not self.open.text:
            self.open.gap, self._gap, self._has_text = self._gap * self._has_text, "", True
            self._fresh += self.open.gap
        self.open.text += text
        self._fresh += text

    def close_text(self) -> None:
        if self.open:
            self.write("", complete=True)
            self.open.done, self.open = True, None

    def take_text(self) -> str:
        """What has been added to `text` since the last time."""
        fresh, self._fresh = self._fresh, ""
        return fresh

    def end(self, finish: Any, *, is_whole: bool) -> None:
        if not self.ended:
            self.close_text()
            self.began, self.ended, self.finish, self.is_whole = True, True, finish, is_whole

    def drop_doubtful_calls(self) -> None:
        """The last may be half a call, and the others may make sense only with it."""
        for block in self.blocks:
            block.done = block.done and (self.is_whole or block.kind is not Kind.CALL)


def call_of(spelled: Json) -> ToolCall:
    try:
        return read_tool_call(spelled, "")
    except BadRequestError:
        raise UnreadableError("made a tool call that has no name, or is not text") from None


def _whole_characters(text: str) -> str:
    """Joins surrogate pairs, and replaces a half that has no other."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
