"""The facts checker: does the evidence support each claim?"""

import re
from collections.abc import Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict

from dlos_facts.agents import cues
from dlos_facts.agents.arguments import judge_calls
from dlos_facts.agents.judging import has_calls, judge_agent, with_actions, with_derived
from dlos_facts.combiner import Combiner
from dlos_facts.conflicts import PLAIN
from dlos_facts.consulting import Consultation
from dlos_facts.explanation import SURE_CONTRADICTION, counts, dispute_of, is_contradicted, unit_of
from dlos_facts.judging import FLAGGED, Effort, Judge, Judgement
from dlos_facts.reading import EvidenceReader
from dlos_sdk import Axis, CheckRequest, CheckResponse, CheckStatus, Host, Manifest, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb

_NO_EVIDENCE = "the request has no evidence and no tool turn, so its claims were not checked"
_PARTLY = "there is no evidence; only tool calls, and what the system or the user spoke of, were checked"
# Without evidence, a claim is judged only if the system or the user spoke of the same thing in mostly the same words.
_MOST_NEW_WORDS = 0.4
_MOST_WORDS_ELSEWHERE = 0.25
_SETTINGS: dict[str, Any] = {
    "thorough": {"type": "boolean"},
    "exempt_arguments": {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "string"}}},
}
_DISAGREES = re.compile(r"\W*(?:no|actually|not quite|that(?:'s| is) not|in fact|不是|不对|其实)\b", re.IGNORECASE)


class FactsChecker:
    def __init__(self, combiner: Combiner | None = None) -> None:
        self._combiner = combiner or Combiner()
        self.manifest = Manifest(name="facts", version=f"3+{self._combiner.version}.{cues.VERSION}", axis=Axis.AXIS_FCS)
        self.manifest.settings_schema.update({"type": "object", "additionalProperties": False, "properties": _SETTINGS})

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        response = CheckResponse()
        unjudged: list[str] = []

        def judge_words(claims: Sequence[pb.Claim], passages: Sequence[pb.Passage], values: bool = True) -> list[Unit]:
            reader = EvidenceReader(passages if claims else (), compares_values=values)
            judgements = self._judge(call, host, claims, reader)
            unjudged.extend(judgement.unjudged for judgement in judgements if judgement.unjudged)
            response.units.extend(dispute_of(j) for j in judgements if j.reading.disputes)
            return [unit_of(j, call.request.output) for j in judgements if not j.unjudged]

        claims, passages = claims_to_judge(call), list(call.analysis.passages)
        if not call.analysis.has_evidence:
            passages = [passage for passage in passages if passage.origin in (pb.ORIGIN_SYSTEM, pb.ORIGIN_USER)]
        asserted = [claim for claim in claims if not cues.says("abstaining", claim.text)]
        is_agent, has_knowledge = has_calls(call) and call.analysis.has_evidence, bool(call.request.knowledge)
        if is_agent:
            units = list(judge_agent(call, host, judge_words))
        elif call.analysis.has_evidence or not has_knowledge:
            units = with_derived(call, judge_words(asserted, passages))
        else:
            units = []
        if has_knowledge:
            consultation = Consultation(call, host, Judge(self._combiner, host, _effort(call)))
            units = consultation.revised(units, asserted)
            unjudged += consultation.unjudged
            response.units.extend(consultation.disputes)
        declares_tools = not is_agent and (call.request.tools or has_calls(call))
        response.units.extend(with_actions(call, units) if declares_tools else units)
        settings: dict[str, Any] = MessageToDict(call.settings)
        response.units.extend(judge_calls(call, settings.get("exempt_arguments", {})))

        if unjudged:
            response.status = CheckStatus.CHECK_STATUS_PARTIAL
            response.reason = f"{len(unjudged)} of {len(claims)} claims could not be judged: {unjudged[0]}"
        elif not (call.analysis.has_evidence or call.request.require_evidence or has_knowledge):
            response.reason = _PARTLY if response.units or call.request.tool_calls else _NO_EVIDENCE
            if response.reason == _NO_EVIDENCE:
                response.status = CheckStatus.CHECK_STATUS_SKIPPED
        return response

    def _judge(
        self, call: CheckRequest, host: Host, claims: Sequence[pb.Claim], reader: EvidenceReader
    ) -> list[Judgement]:
        judge = Judge(self._combiner, host, _effort(call))
        if call.analysis.has_evidence or call.request.require_evidence:
            judgements = judge.judge([(claim, reader) for claim in claims])
        else:
            judgements = judge.judge(
                [(c, reader) for c in claims if reader.index.passages and _was_spoken_of(c, reader)]
            )
            judgements = [j for j in judgements if j.unjudged or j.risk < FLAGGED or _contradicts_turn(j, reader, call)]
        return list(filter(counts, judgements))


def _effort(call: CheckRequest) -> Effort:
    if MessageToDict(call.settings).get("thorough"):
        return Effort.THOROUGH
    return Effort.THOROUGH_IF_FLAGGED if call.exhaustive else Effort.QUICK


def _was_spoken_of(claim: pb.Claim, reader: EvidenceReader) -> bool:
    valued = {word for value in claim.values for word in range(value.first_word, value.end_word)}
    terms = [word.term for position, word in enumerate(claim.words) if word.content and position not in valued]
    return bool(terms) and sum(term not in reader.index for term in terms) <= _MOST_NEW_WORDS * len(terms)


def _contradicts_turn(judgement: Judgement, reader: EvidenceReader, call: CheckRequest) -> bool:
    """Silence counts against nothing, and an assistant may tell a user that they are wrong."""
    conflict = judgement.reading.conflict
    plain = bool(conflict and conflict.denies and conflict.strength >= PLAIN)
    if judgement.passages and reader.index.is_hearsay(judgement.passages[0]):
        return plain and not _DISAGREES.match(call.request.output)
    # "I can assist you further" is not contradicted by any rule that has the word "assist".
    elsewhere = judgement.features["absent_share"] + judgement.features["spread_share"]
    if elsewhere > _MOST_WORDS_ELSEWHERE and cues.says("talk", judgement.reading.claim.text):
        return plain
    return plain or (is_contradicted(judgement) and judgement.contradiction >= SURE_CONTRADICTION)
