"""Judges a stream piece by piece, each against what stands before it as that was released, and mends it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dlos.core import units as core
from dlos.core.errors import UnrepairableError
from dlos.core.faults import scored_units, would_pass
from dlos.core.units import Decision
from dlos.exchange.exchange import Exchange
from dlos.exchange.judgement import Judgement, with_output
from dlos.features.enforce.cautions import cautions_in
from dlos.features.enforce.mending import added, is_let_through, plan_for
from dlos.features.enforce.repair.losses import Cautions
from dlos.features.enforce.repair.outline import Outline
from dlos.features.enforce.repair.parts import Mended, Part, parts_of
from dlos.features.enforce.repair.prose import mended_parts
from dlos.features.enforce.stream_tally import Placed, Tally
from dlos_sdk.v1.checker_pb2 import StateChanges
from dlos_sdk.v1.validate_pb2 import Finding, ToolCall

_SHORTEST_SECRET = 6


class PieceJudge:
    """Every method may set `decision` to BLOCK, after which nothing more of `text` may be released."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._rule_set = exchange.rule_set
        self._outline = Outline(exchange.question)
        self._cautions: Cautions = None
        self._kept_units: list[core.Unit] = []
        self._redacted: dict[str, str] = {}
        self._changes: dict[str, StateChanges] = defaultdict(StateChanges)
        self._done = 0
        self._ending = ""
        self.tally = Tally(self._rule_set)
        self.sent = ""
        """As much of the caller's text as has been judged."""
        self.decision = Decision.PASS
        self.cause = ""
        """Why it is blocked, if no verdict blocks it."""

    @property
    def text(self) -> str:
        """What may be released. It only ever grows."""
        return self._outline.joiner.text + self._ending

    async def take(self, sent: str) -> list[Finding]:
        """Judges what is new in `sent`."""
        parts = list(parts_of(sent, self._done))
        self.sent, self._done = sent, parts[-1].end if parts else self._done
        mended = [Mended(part, self._without_secrets(part.text)) for part in parts]
        findings: list[Finding] = []
        try:
            if tried := await self._try(mended):
                judged, placed, since = tried
                findings = self._count(judged, placed)
                if self.decision is Decision.BLOCK:
                    return findings
                if not self._keeps(judged):
                    self.decision = Decision.REWRITE
                    mended = await self._mend(parts, judged, placed, since, findings)
            losses, cut = self._outline.losses, self._outline.losses.cut
            for each in mended:
                self._outline.add(each)
            if losses.cut != cut:
                self._cautions = await cautions_in(self._exchange, with_output(self._exchange.request, sent, ()))
            losses.check_safety(self._cautions)
            losses.check_opening()
        except UnrepairableError as error:
            self._block(error)
        return findings

    async def close(self, sent: str, tool_calls: Sequence[ToolCall]) -> tuple[list[Finding], Judgement]:
        """Judges the tool calls, and what only the whole output shows. No claim is judged again."""
        self.sent = sent
        self._outline.finish()
        joiner = self._outline.joiner
        self._ending = sent[self._done :] if self.decision is Decision.PASS or not sent[self._done :].strip() else ""
        request = with_output(self._exchange.request, self.text, tool_calls)
        judged = await self._exchange.judge(request, len(self.text))
        self._note_changes(judged)
        for run in judged.checked.runs:
            run.result.changes.CopyFrom(self._changes[run.checker])
        findings = self._count(judged, joiner.placed)
        try:
            if self.decision is not Decision.BLOCK and not (judged.passed or is_let_through(judged, self._rule_set)):
                plan = plan_for(judged, self._rule_set)
                plan.check_placed()
                if plan.faults or not plan.additions:
                    raise UnrepairableError("its fault is in text that is already released")
                self.decision, self._ending = Decision.REWRITE, added(joiner.text, plan)
            if not tool_calls:
                self._outline.losses.check_substance(self._rule_set.repair.least_kept)
            self._outline.losses.check_safety(self._cautions)
        except UnrepairableError as error:
            self._block(error)
        return findings, replace(judged, request=with_output(request, self.text))

    async def _try(self, mended: Sequence[Mended]) -> tuple[Judgement, Placed, int] | None:
        """Judges the parts as they would be released. None if none of them would be."""
        trial = self._outline.fork()
        for each in mended:
            trial.add(each)
        trial.release()
        placed = trial.joiner.placed
        if not mended or not placed or placed[-1][1].start < mended[0].part.start:
            return None
        since = next((here.end for here, sent in reversed(placed) if sent.start < mended[0].part.start), 0)
        request = with_output(self._exchange.request, trial.joiner.text, ())
        return await self._exchange.judge(request, since, unfinished=True), placed, since

    async def _mend(
        self, parts: Sequence[Part], judged: Judgement, placed: Placed, since: int, findings: list[Finding]
    ) -> list[Mended]:
        """A check that fails on the mended text is added to `findings`."""
        plan = await asyncio.to_thread(plan_for, judged, self._rule_set, since, self._kept_units)
        plan.check_placed()
        for fault in plan.faults:
            if fault.replacement and not fault.of_claim and fault.end - fault.start >= _SHORTEST_SECRET:
                self._redacted[judged.request.output[fault.start : fault.end]] = fault.replacement
        new = {here.start: (here, sent) for here, sent in placed if here.start >= since}
        ends = {here.end: sent.end for here, sent in new.values()}
        shown = [here for here, _ in new.values()]
        mended = [
            replace(each, part=replace(new[each.part.start][1], end=ends[each.part.end]))
            for each in mended_parts(judged.request.output, shown, plan.faults, judged.checked.analysis)
        ]
        tried_starts = {sent.start for _, sent in new.values()}
        mended += [Mended(part, None) for part in parts if part.start not in tried_starts]
        mended.sort(key=lambda each: each.part.start)
        # What repair wrote is new text, so it too is checked before it is released.
        if tried := await self._try(mended):
            findings += self.tally.add_failures(tried[0], tried[1], self.sent)
            if tried[0].verdict.failures and not tried[0].passed:
                raise UnrepairableError("a checker failed")
        if tried and not self._keeps(tried[0]):
            return [replace(each, text=None) for each in mended]
        return mended

    def _without_secrets(self, text: str) -> str:
        """The checkers see a secret's placeholder as context, and so would not know it when it comes again."""
        for secret, placeholder in self._redacted.items():
            text = text.replace(secret, placeholder)
        return text

    def _keeps(self, judged: Judgement) -> bool:
        """Whether it passes, and what is released would still pass with it."""
        units = self._kept_units + [unit for unit in scored_units(judged.verdict) if unit.start < unit.end]
        if self._rule_set.on_doubt == "deliver":
            keeps = judged.passed or is_let_through(judged, self._rule_set)
        else:
            keeps = judged.passed and would_pass(self._rule_set, units, judged.verdict.propositions)
        if not keeps:
            return False
        self._kept_units = units
        self._note_changes(judged)
        return True

    def _note_changes(self, judged: Judgement) -> None:
        """A checker may propose from its span alone, so what it proposed for each released piece adds up."""
        for run in judged.checked.runs:
            changes = self._changes[run.checker]
            changes.MergeFrom(run.result.changes)
            changes.promises[:] = dict.fromkeys(changes.promises)

    def _count(self, judged: Judgement, placed: Placed) -> list[Finding]:
        findings = self.tally.add(judged, placed, self.sent)
        if Decision.BLOCK in (judged.verdict.decision, self.tally.verdict().decision):
            self.decision = Decision.BLOCK
        return findings

    def _block(self, error: UnrepairableError) -> None:
        if self.decision is not Decision.BLOCK:
            self.decision, self.cause = Decision.BLOCK, f"It is blocked, and not repaired, because {error}. "
