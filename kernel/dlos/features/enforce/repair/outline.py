"""Keeps an output's structure whole while parts are dropped, one part at a time, so that it serves streams too.

What a dropped lead-in, header or item introduced goes with it. A heading, lead-in or header is held until something
under it is kept, and goes if all of that was dropped.
"""

import copy
from dataclasses import dataclass, replace
from typing import Self

from dlos.features.enforce.repair import cues
from dlos.features.enforce.repair.joining import Joiner
from dlos.features.enforce.repair.losses import Losses, asked_terms
from dlos.features.enforce.repair.parts import Mended, Part
from dlos.text.blocks import BlockKind


@dataclass(frozen=True, slots=True)
class _Scope:
    part: Part
    held: int | None
    """Its place among the held parts, until it is written."""
    bereft: bool = False
    """Whether something under it was dropped."""


class Outline:
    def __init__(self, question: str) -> None:
        self.joiner = Joiner()
        self.losses = Losses(asked_terms(question))
        self._held: list[Mended] = []
        self._scopes: list[_Scope] = []
        self._previous: Part | None = None
        self._lost_parent: Part | None = None
        self._orphaned = self._after_drop = self._block_kept = self._lost_referent = False

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.joiner, twin.losses = self.joiner.fork(), copy.copy(self.losses)
        twin._held, twin._scopes = list(self._held), list(self._scopes)
        return twin

    def add(self, mended: Mended) -> None:
        part = mended.part
        if part.opens:
            self._enter(part)
        leans = part.trails or (part.kind is not BlockKind.CODE and not part.opens and cues.DEPENDENT.match(part.text))
        refers = self._lost_referent and not part.opens and bool(cues.REFERRING.match(part.text))
        if self._orphaned or refers or (self._after_drop and leans):
            mended = Mended(part, None)
        self._lost_referent = refers or (mended.text is None and bool(cues.NOVELTY.search(part.text)))
        if mended.text is not None and part.opens and not part.introduces and not cues.answers(part.text):
            # A closing courtesy does not make up for a section that is gone.
            while self._scopes and self._scopes[-1].bereft:
                self._leave()
        self._held.append(mended)
        self._previous, self._after_drop = part, mended.text is None
        if mended.text is None:
            self._note_drop(part)
        else:
            self._block_kept, self._lost_parent = True, None
            if part.introduces:
                self._scopes.append(_Scope(part, len(self._held) - 1))
        if (mended.text is not None and not part.introduces) or all(scope.held is None for scope in self._scopes):
            self.release()

    def release(self) -> None:
        """Writes all that is held."""
        for mended in self._held:
            self.joiner.write(mended)
            self.losses.count(mended)
        self._held = []
        self._scopes = [replace(scope, held=None) for scope in self._scopes]

    def finish(self) -> None:
        while self._scopes:
            self._leave()
        self.release()

    def _enter(self, part: Part) -> None:
        if self._lost_parent and not _is_under(part, self._lost_parent, self._previous, prose_too=False):
            self._lost_parent = None
        self._orphaned, self._block_kept = self._lost_parent is not None, False
        while self._scopes and not _is_under(part, self._scopes[-1].part, self._previous, prose_too=True):
            self._leave()

    def _leave(self) -> None:
        scope = self._scopes.pop()
        if scope.held is not None and scope.bereft:
            self._held[scope.held] = Mended(scope.part, None)
        elif scope.held is not None:
            self.release()

    def _note_drop(self, part: Part) -> None:
        self._scopes = [replace(scope, bereft=True) for scope in self._scopes]
        self.losses.cut += (part, *(scope.part for scope in self._scopes))
        is_parent = part.introduces or (part.kind is BlockKind.ITEM and not self._block_kept)
        if is_parent and part.kind is not BlockKind.HEADING and not self._orphaned:
            self._lost_parent = part


def _is_under(part: Part, parent: Part, previous: Part | None, *, prose_too: bool) -> bool:
    if parent.kind is BlockKind.HEADING:
        return part.depth > parent.depth
    if parent.kind is BlockKind.TABLE_HEADER:
        return part.kind is BlockKind.TABLE_ROW
    if part.depth > parent.depth or part.kind is BlockKind.TABLE_ROW:
        return True
    is_prose = prose_too and part.kind is parent.kind is BlockKind.PARAGRAPH
    return (
        previous is parent and parent.introduces and (is_prose or part.kind in (BlockKind.CODE, BlockKind.TABLE_HEADER))
    )
