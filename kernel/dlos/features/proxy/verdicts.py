"""The `dlos` field and headers. They hold nothing of a draft that was changed, since they travel with the answer."""

from collections.abc import Sequence
from urllib.parse import quote

from dlos.checking.provenance import discreet_messages
from dlos.core.units import Decision
from dlos.features.proxy.release import Release
from dlos.text.analysis import conversation_of
from dlos.text.transcript import Json
from dlos_sdk.plugin import FACTS
from dlos_sdk.v1.run_pb2 import RunResponse
from dlos_sdk.v1.validate_pb2 import Axis, CheckStatus, ValidateRequest, ValidateResponse

UNCHECKED = "UNCHECKED"
_STRICTNESS = ("PASS", "REWRITE", "BLOCK", UNCHECKED)
_NOT_READ = "No checker reads this part of an answer."
_PARTS_IN_HEADER = 10
_HEADERS = {
    "decision": "DLOS-Decision",
    "request_id": "DLOS-Request-Id",
    "hri": "DLOS-HRI",
    "rule_set": "DLOS-Rule-Set",
}


def verdict_of(
    request: ValidateRequest, draft: ValidateResponse, decision: int, reason: str, *, unchanged: bool
) -> Json:
    """`decision` says what became of the draft: REWRITE that it was changed, unless it went out `unchanged`."""
    as_written = unchanged and decision == Decision.REWRITE and not draft.shadow
    explains = draft.findings and (draft.shadow or decision == Decision.PASS or as_written)
    messages = discreet_messages(draft.findings, conversation_of(request)) if explains else []
    return {
        "decision": Decision(decision).name,
        "request_id": draft.request_id,
        "reason": reason,
        "as_written": as_written,
        **{
            name: getattr(draft, name)
            for name in ("hri", "fcs", "rcs", "sas", "rule_set", "rule_set_version", "shadow", "state")
        },
        "findings": [
            {
                "axis": Axis.Name(finding.axis),
                "checker": finding.checker,
                "rule_id": finding.rule_id,
                "risk": finding.risk,
            }
            | ({"message": messages[n], "start": finding.start, "end": finding.end} if explains else {})
            for n, finding in enumerate(draft.findings)
        ],
        "checks": [
            {"checker": check.checker, "status": CheckStatus.Name(check.status), "elapsed_ms": check.elapsed_ms}
            for check in draft.checks
        ],
        "unchecked": list(dict.fromkeys(each.part for each in draft.unchecked)),
        "why_unchecked": {each.part: each.reason for each in draft.unchecked},
        "withheld": [],
    }


def verdict_of_run(request: ValidateRequest, run: RunResponse, *, unchanged: bool) -> Json:
    first = run.attempts[0].validation
    first.state = run.state
    verdict = verdict_of(request, first, max(run.decision, first.decision), run.reason, unchanged=unchanged)
    return verdict | {"rewrite_count": run.rewrite_count}


def no_verdict(reason: str, *, shadow: bool = False) -> Json:
    gaps = {"unchecked": [FACTS], "why_unchecked": {FACTS: reason}, "withheld": []}
    return {"decision": UNCHECKED, "reason": reason, "shadow": shadow} | gaps


def with_gaps(verdict: Json, release: Release) -> Json:
    """Adds the parts of the answer that no checker reads."""
    reasons = verdict["why_unchecked"] | dict.fromkeys(release.unchecked, _NOT_READ)
    return verdict | {"unchecked": list(reasons), "why_unchecked": reasons, "withheld": list(release.withheld)}


def strictest(verdicts: Sequence[Json]) -> Json:
    return max(verdicts, key=lambda verdict: (_STRICTNESS.index(verdict["decision"]), verdict.get("hri", 0)))


def verdict_headers(verdict: Json) -> dict[str, str]:
    headers = {header: quote(str(verdict[key])) for key, header in _HEADERS.items() if key in verdict}
    if parts := list(dict.fromkeys(verdict.get("unchecked", ())))[:_PARTS_IN_HEADER]:
        headers["DLOS-Unchecked"] = ", ".join(quote(part[:100], safe="[]<>", errors="replace") for part in parts)
    return headers | {"DLOS-Shadow": "true"} if verdict.get("shadow") else headers
