"""Adds up the checks of a stream's pieces into one decision, with offsets into the text as it was sent."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from dlos.checking.check_run import CheckRun
from dlos.checking.checkers import Checked
from dlos.core.rule_set import RuleSet
from dlos.core.verdict import Verdict, decide
from dlos.exchange.judgement import Judgement
from dlos.features.enforce.repair.parts import Part
from dlos_sdk.v1 import validate_pb2 as pb
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.checker_pb2 import CheckResponse, Span, Unit

Placed = Sequence[tuple[Part, Part]]
Spanned = TypeVar("Spanned", Unit, pb.Finding)

_WORSE = (pb.CHECK_STATUS_SKIPPED, pb.CHECK_STATUS_OK, pb.CHECK_STATUS_PARTIAL, pb.CHECK_STATUS_ERROR)


class Tally:
    def __init__(self, rule_set: RuleSet) -> None:
        self._rule_set = rule_set
        self._runs: dict[str, CheckRun] = {}
        self._models: dict[str, str] = {}
        self._seen: set[tuple[object, ...]] = set()
        self.findings: list[pb.Finding] = []

    def add(self, judged: Judgement, placed: Placed, sent: str) -> list[pb.Finding]:
        """Returns its new findings. What is about the whole output comes again with each piece, and counts once."""
        self._models |= judged.checked.models
        for run in judged.checked.runs:
            total = self._runs.get(run.checker) or replace(run, result=CheckResponse(), seconds=0)
            seconds, knowledge = total.seconds + run.seconds, [*total.knowledge, *run.knowledge]
            self._runs[run.checker] = replace(total, manifest=run.manifest, seconds=seconds, knowledge=knowledge)
            result = total.result
            if not result.status or _WORSE.index(run.result.status) > _WORSE.index(result.status):
                result.status, result.reason = run.result.status, run.result.reason
            result.proposition_count = max(result.proposition_count, run.result.proposition_count)
            result.changes.CopyFrom(run.result.changes)
            result.unchecked.extend([each for each in run.result.unchecked if each not in result.unchecked])
            units = [_moved_unit(unit, placed) for unit in run.result.units]
            result.units.extend(self._unseen(units, ("unit", run.checker)))
        findings = [pb.Finding.FromString(finding.SerializeToString()) for finding in judged.response.findings]
        for finding in findings:
            _move(finding, placed)
            finding.quote = sent[finding.start : finding.end]
        findings = self._unseen(findings, ("finding",))
        self.findings += findings
        return findings

    def add_failures(self, judged: Judgement, placed: Placed, sent: str) -> list[pb.Finding]:
        """For a text that repair wrote. Its units are about no text of the caller's, but a failed check counts."""
        failed = [
            replace(run, result=CheckResponse(status=run.result.status, reason=run.result.reason))
            for run in judged.checked.runs
            if run.failed
        ]
        checked = replace(judged.checked, runs=failed)
        return self.add(Judgement.of(judged.request, checked, self._rule_set), placed, sent) if failed else []

    def verdict(self) -> Verdict:
        return decide(self._rule_set, [run.report() for run in self._runs.values()])

    def total(self, request: pb.ValidateRequest) -> Judgement:
        judged = Judgement.of(request, Checked(list(self._runs.values()), self._models, Analysis()), self._rule_set)
        # A piece can be flagged for what the whole would have hidden in a mean, and the other way round.
        found = self.findings + self._unseen(list(judged.response.findings), ("finding",))
        found = [pb.Finding.FromString(finding.SerializeToString()) for finding in found]
        del judged.response.findings[:]
        judged.response.findings.extend(sorted(found, key=lambda finding: (-finding.risk, finding.start)))
        return judged

    def _unseen(self, items: list[Spanned], kind: tuple[str, ...]) -> list[Spanned]:
        keys = [(*kind, item.start, item.end, item.rule_id, item.risk, item.message) for item in items]
        fresh = [item for item, key in zip(items, keys, strict=True) if key not in self._seen]
        self._seen.update(keys)
        return fresh


def _moved_unit(unit: Unit, placed: Placed) -> Unit:
    moved = Unit()
    moved.CopyFrom(unit)
    _move(moved, placed)
    if moved.HasField("focus"):
        _move_span(moved.focus, placed)
    return moved


def _move(item: Unit | pb.Finding, placed: Placed) -> None:
    _move_span(item, placed)
    for citation in item.evidence:
        if citation.id == "output":
            _move_span(citation, placed)


def _move_span(span: Unit | pb.Finding | pb.Citation | Span, placed: Placed) -> None:
    if span.start < span.end and placed:
        first = min(bisect_right(placed, span.start, key=lambda pair: pair[0].end), len(placed) - 1)
        last = max(bisect_left(placed, span.end, key=lambda pair: pair[0].start) - 1, first)
        start = _as_sent(span.start, *placed[first])
        span.start, span.end = start, max(_as_sent(span.end, *placed[last]), start + 1)
    else:
        span.start = span.end = 0


def _as_sent(offset: int, here: Part, sent: Part) -> int:
    """Counted from the part's end, since joining changes only its start."""
    return sent.start if offset <= here.start else min(max(sent.end - (here.end - offset), sent.start), sent.end)
