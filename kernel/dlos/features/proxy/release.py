"""Lays the text that the checks released over a draft's blocks, which gives the blocks to deliver.

While the two agree, each block goes out as it came. From the first difference on, all further text goes into one
block, without citations. No character of a draft's text is delivered unless the checks released it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from os.path import commonprefix
from typing import NamedTuple

from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.text.transcript import Json

THINKING = "<think>"


class Step(NamedTuple):
    block: Block
    text: str | None = None
    """More of its text, or None once the block is complete."""


class Release:
    def __init__(self, draft: Draft, conceal: Callable[[Block], Block | None], *, reasoning_is_bound: bool) -> None:
        self.first = self.draft = draft
        """The second differs if the upstream was asked again."""
        self.shows_reasoning = self.shows_thinking = False
        self.delivered: list[Block] = []
        self.unchecked: dict[str, None] = {}
        self.withheld: dict[str, None] = {}
        self.changed = False
        """Whether the text or the calls differ from the first draft's."""
        self.blocked = False
        self.verdict: Json = {}
        self._conceal = conceal
        self._reasoning_is_bound = reasoning_is_bound
        self._blocks = draft.blocks
        self._at = self._offset = self._thought = 0
        self._pending = ""
        self._open: Block | None = None
        self._diverged = False

    @property
    def is_verbatim(self) -> bool:
        return not (self.changed or self.withheld)

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.delivered)

    def of_kind(self, kind: Kind) -> list[Block]:
        return [block for block in self.delivered if block.kind is kind]

    def pass_on(self, text: str) -> Iterator[Step]:
        self._pending += text
        return self._advance(final=False)

    def finish(self, text: str, draft: Draft) -> Iterator[Step]:
        self._pending += text
        if draft is not self.draft:
            yield from self._close(intact=False)
            self._change_over(draft)
        yield from self._advance(final=True)
        yield from self._rest()

    def block(self, fallback: str) -> Iterator[Step]:
        self.blocked = self.changed = True
        self._pending += fallback
        for block in self._blocks[self._at :]:
            names = [block.name * (block.kind is not Kind.CALL), THINKING * bool(block.thinking and not self._thought)]
            self.withheld |= dict.fromkeys(filter(None, names))
        return self._rest()

    def as_it_came(self) -> None:
        """For shadow mode."""
        self.delivered = self._blocks
        for block in self._blocks:
            names = [block.name * (block.kind is not Kind.CALL), THINKING * bool(block.thinking)]
            self.unchecked |= dict.fromkeys(filter(None, names))

    def account_for_extras(self, *, may_pass: bool) -> None:
        """Last of all, since they pass only with an answer of which nothing was changed or withheld."""
        (self.unchecked if may_pass and self.is_verbatim else self.withheld).update(self.first.extras)

    def _change_over(self, draft: Draft) -> None:
        blocks = draft.blocks
        if self._reasoning_is_bound:
            # The new reasoning follows turns that the client never saw, so the upstream would not take it back.
            earlier = [block for block in self._blocks[self._at :] if block.kind is Kind.REASONING]
            blocks = earlier + [block for block in blocks if block.kind is not Kind.REASONING]
        self.draft, self._blocks, self.changed = draft, blocks, True
        self._at = self._offset = self._thought = 0

    def _advance(self, *, final: bool) -> Iterator[Step]:
        while self._at < len(self._blocks):
            block = self._blocks[self._at]
            if block.kind is Kind.TEXT:
                yield from self._text(block, final=final)
                if not final and (self._diverged or not block.done or self._offset < len(block.gap + block.text)):
                    return
                yield from self._close(intact=not self._diverged)
                self._offset = self._thought = 0
            elif final or (block.done and not self._waits(block)):
                yield from self._rest() if block.kind is Kind.CALL and not self._has_later_text() else ()
                yield from self._other(block)
            else:
                return
            self._at += 1

    def _waits(self, block: Block) -> bool:
        """Concealed reasoning goes out with what follows it, since a call may yet be asked for again."""
        is_concealed = block.kind is Kind.REASONING and not self.shows_reasoning
        return block.kind is Kind.CALL or (is_concealed and not self._pending)

    def _text(self, block: Block, *, final: bool) -> Iterator[Step]:
        if not self._diverged:
            if self.shows_thinking and (thinking := block.thinking[self._thought :]):
                self._thought = len(block.thinking)
                yield self._write(block, thinking)
            if not self._pending and not final and (block.text or not block.done):
                return
            said = block.gap + block.text
            end = self._offset + len(commonprefix([said[self._offset :], self._pending]))  # noqa: RUF071
            if same := said[max(self._offset, len(block.gap)) : end]:
                yield self._write(block, same)
            self._pending, self._offset = self._pending[end - self._offset :], end
            if end < len(said):
                self._diverged = final or bool(self._pending)
            else:
                self._diverged = bool(self._pending) and (not block.done or (final and not self._has_later_text()))
        if self._diverged:
            self.changed = True
            if self._pending:
                yield self._write(block, self._pending)
                self._pending = ""
        elif not said and not block.thinking:
            yield self._write(block, "")

    def _other(self, block: Block) -> Iterator[Step]:
        given: Block | None = block if block.done else None
        if given and block.kind is Kind.REASONING:
            if self._diverged and self._reasoning_is_bound:
                given = None
            elif block.name and not self.shows_reasoning:
                given = self._conceal(block)
        self.changed |= block.kind is Kind.CALL and not given
        if block.name and (given is not block or block.kind is not Kind.CALL):
            (self.unchecked if given is block else self.withheld)[block.name] = None
        if given:
            self.delivered.append(given)
            yield Step(given)

    def _rest(self) -> Iterator[Step]:
        """Text that has no block of the draft to go into."""
        if self._pending:
            self.changed = True
            yield self._write(Block(Kind.TEXT), self._pending)
            self._pending = ""
        if self._open:
            self._open.intact = False
            yield Step(self._open)
            self._open = None

    def _write(self, source: Block, text: str) -> Step:
        if self._open is None:
            self._open = replace(source, text="")
            self.delivered.append(self._open)
        self._open.text += text
        return Step(self._open, text)

    def _close(self, *, intact: bool) -> Iterator[Step]:
        for source in self._blocks[self._at : self._at + 1]:
            if source.thinking:
                (self.unchecked if self.shows_thinking else self.withheld)[THINKING] = None
                intact &= self.shows_thinking
            if source.name and source.kind is Kind.TEXT:
                (self.unchecked if intact else self.withheld)[source.name] = None
        if self._open:
            self._open.intact = intact
            yield Step(self._open)
            self._open = None

    def _has_later_text(self) -> bool:
        return any(block.text for block in self._blocks[self._at + 1 :])
