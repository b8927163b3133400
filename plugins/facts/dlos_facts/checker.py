"""The facts checker: does the evidence support what the output says?"""

from typing import Any

from google.protobuf.json_format import MessageToDict

from dlos_facts.agents import cues
from dlos_facts.agents.arguments import judge_calls
from dlos_facts.agents.call_contents import judge_call_contents
from dlos_facts.agents.judging import has_calls, judge_agent, with_actions
from dlos_facts.calculator.weighing import WEIGHTS_VERSION
from dlos_facts.citations import dangling_marks, unknown_links
from dlos_facts.consulting import Consultation
from dlos_facts.gaps import with_gaps
from dlos_facts.judgement import CALIBRATION_VERSION
from dlos_facts.judging import Judge
from dlos_facts.turns import judge_by_turns
from dlos_sdk import Axis, CheckRequest, CheckResponse, CheckStatus, Host, Manifest, claims_to_judge

_NO_EVIDENCE = "the request has no evidence and no tool turn, so its claims were not checked"
_PARTLY = "there is no evidence; only tool calls, and what the system or the user spoke of, were checked"
_FEATURES = (
    *("spread", "contradiction", "claim", "general", "stated_figure", "derived_figure", "unknown_figure"),
    *("by_records", "action", "names_only"),
)
_SETTINGS: dict[str, Any] = {
    "thorough": {"deprecated": True, "description": "the reader reads every word, so delete this setting"},
    "attribute_everything": {"type": "boolean"},
    "exempt_arguments": {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "string"}}},
}


class FactsChecker:
    def __init__(self) -> None:
        version = f"8+{CALIBRATION_VERSION}.{WEIGHTS_VERSION}.{cues.VERSION}"
        self.manifest = Manifest(name="facts", version=version, axis=Axis.AXIS_FCS)
        self.manifest.generation = 1
        self.manifest.features.extend(_FEATURES)
        self.manifest.settings_schema.update({"type": "object", "additionalProperties": False, "properties": _SETTINGS})

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        request, has_evidence = call.request, call.analysis.has_evidence
        settings: dict[str, Any] = MessageToDict(call.settings)
        exempt = settings.get("exempt_arguments", {})
        judge = Judge(call, host, attributes_all=settings.get("attribute_everything", False))
        consultation = Consultation(call, host, judge)
        is_agent = has_calls(call) and has_evidence
        needs_evidence = has_evidence or request.require_evidence or bool(request.knowledge)

        if is_agent:
            units = judge_agent(call, judge)
        elif has_evidence or (request.require_evidence and not request.knowledge):
            units = judge.units(list(call.analysis.passages))
        else:
            units = [] if request.knowledge else judge_by_turns(call, judge)
        if request.knowledge:
            units = consultation.revised(units)
        if not is_agent and (request.tools or has_calls(call)):
            units = with_actions(call, units)
        if needs_evidence:
            units += [
                *unknown_links(call, judge.sentences, consultation.passages),
                *dangling_marks(call, judge.sentences),
            ]
        units += [*judge_calls(call, exempt), *(judge_call_contents(call, judge, exempt) if has_evidence else ())]

        units, unchecked = with_gaps(call, units, had_evidence=needs_evidence)
        response = CheckResponse(units=units, unchecked=unchecked)
        if judge.unjudged:
            claims = max(len(claims_to_judge(call)), len(judge.unjudged))
            response.status = CheckStatus.CHECK_STATUS_PARTIAL
            response.reason = f"{len(judge.unjudged)} of {claims} claims could not be judged: {judge.unjudged[0]}"
        elif not needs_evidence:
            response.reason = _PARTLY if units or request.tool_calls else _NO_EVIDENCE
            if response.reason == _NO_EVIDENCE:
                response.status = CheckStatus.CHECK_STATUS_SKIPPED
        return response
