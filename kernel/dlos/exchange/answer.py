"""Writes a verdict as the contract's response."""

from collections.abc import Mapping

from dlos.checking.check_run import CheckRun
from dlos.core import units as core
from dlos.core.rule_set import RuleSet
from dlos.core.scores import CLASSIC_CLAIM_RISKS, shares_of
from dlos.core.verdict import Verdict
from dlos_sdk.v1 import validate_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Unit


def answer(
    request_id: str, output: str, rule_set: RuleSet, verdict: Verdict, runs: Mapping[str, CheckRun]
) -> pb.ValidateResponse:
    def original(unit: core.Unit) -> Unit:
        return runs[unit.checker].result.units[unit.index]

    claims = [unit for unit in verdict.units if unit.axis is core.Axis.FCS and unit.label in CLASSIC_CLAIM_RISKS]
    return pb.ValidateResponse(
        request_id=request_id,
        decision=pb.Decision.ValueType(verdict.decision),
        hri=verdict.scores.hri,
        fcs=verdict.scores.fcs,
        rcs=verdict.scores.rcs,
        sas=verdict.scores.sas,
        reason=verdict.reason,
        findings=[
            *(_failure_finding(runs[report.checker]) for report in verdict.failures),
            *(_finding(output, unit, original(unit)) for unit in verdict.findings),
        ],
        checks=[
            pb.Check(
                checker=name,
                status=run.result.status,
                reason=run.result.reason,
                elapsed_ms=round(1000 * run.seconds, 1),
            )
            for name, run in runs.items()
        ],
        rule_set=rule_set.name,
        rule_set_version=rule_set.version,
        shadow=rule_set.shadow,
        scale=scale_of(rule_set),
        claims=[_claim(output, unit, original(unit)) for unit in sorted(claims, key=lambda unit: unit.start)],
    )


def scale_of(rule_set: RuleSet) -> pb.Scale:
    return pb.Scale(rewrite=rule_set.thresholds.rewrite, block=rule_set.thresholds.block, **shares_of(rule_set.weights))


def _finding(output: str, unit: core.Unit, original: Unit) -> pb.Finding:
    span = original.focus if original.HasField("focus") else original
    return pb.Finding(
        axis=original.axis,
        checker=unit.checker,
        rule_id=original.rule_id,
        risk=unit.risk,
        message=original.message or f"Review this text: the checker {unit.checker} gives it a risk of {unit.risk:.2f}.",
        start=span.start,
        end=span.end,
        quote=output[span.start : span.end],
        evidence=original.evidence,
        replacement=original.replacement if original.HasField("replacement") else None,
        addition=original.addition,
        decided_by=original.decided_by,
    )


def _failure_finding(run: CheckRun) -> pb.Finding:
    failure = f"The checker {run.checker} could not judge all of the output: {run.result.reason.rstrip('.')}."
    return pb.Finding(
        axis=run.manifest.axis if run.manifest else pb.AXIS_UNSPECIFIED,
        checker=run.checker,
        rule_id="checker-failed" if run.failed else "unchecked",
        risk=1,
        message=failure if run.failed else run.result.unchecked[0].reason,
    )


def _claim(output: str, unit: core.Unit, original: Unit) -> pb.JudgedClaim:
    return pb.JudgedClaim(
        start=unit.start,
        end=unit.end,
        quote=output[unit.start : unit.end],
        label=pb.Label.ValueType(unit.label),
        risk=unit.risk,
        evidence=original.evidence,
        checker=unit.checker,
        working=original.working,
        decided_by=original.decided_by,
    )
