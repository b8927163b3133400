"""Finds a claim that repeats an earlier one with a negation."""

from dlos_sdk import Axis, CheckRequest, CheckResponse, Host, Label, Manifest, claims_to_judge
from dlos_sdk.plugin import PROTOCOL_VERSION


class LogicChecker:
    manifest = Manifest(name="logic", version="0", protocol_version=PROTOCOL_VERSION, axis=Axis.AXIS_RCS)

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        response = CheckResponse(proposition_count=len(call.analysis.claims) + len(call.analysis.context))
        said: dict[tuple[str, ...], bool] = {}
        for claim in claims_to_judge(call):
            negated = any(word.term == "not" for word in claim.words)
            clash = said.setdefault(tuple(word.term for word in claim.words if word.content), negated) != negated
            response.units.add(
                start=claim.start,
                end=claim.end,
                part="direct",
                label=Label.LABEL_CONTRADICTED if clash else Label.LABEL_CONSISTENT,
                risk=0.95 if clash else 0,
                message="The output says the opposite earlier." if clash else "",
            )
        return response
