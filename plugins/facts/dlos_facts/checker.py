"""The facts checker: does the evidence support each claim?"""

import re

from dlos_facts.combiner import Combiner
from dlos_facts.conflicts import PLAIN
from dlos_facts.explanation import is_contradicted, unit_of
from dlos_facts.judging import FLAGGED, Effort, Judge, Judgement
from dlos_facts.reading import EvidenceReader
from dlos_sdk import Axis, CheckRequest, CheckResponse, CheckStatus, Host, Manifest, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb

_NO_EVIDENCE = "the request has no evidence and no tool turn, so its claims were not checked"
# Without evidence, a claim is judged only if the system or the user spoke of the same thing in mostly the same words.
_MOST_NEW_WORDS = 0.4
_SURE_CONTRADICTION = 0.8
_DISAGREES = re.compile(r"\W*(?:no|actually|not quite|that(?:'s| is) not|in fact|不是|不对|其实)\b", re.IGNORECASE)


class FactsChecker:
    def __init__(self, combiner: Combiner | None = None) -> None:
        self._combiner = combiner or Combiner()
        self.manifest = Manifest(name="facts", version=f"2+{self._combiner.version}", axis=Axis.AXIS_FCS)
        self.manifest.settings_schema.update(
            {"type": "object", "additionalProperties": False, "properties": {"thorough": {"type": "boolean"}}}
        )

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        claims = claims_to_judge(call)
        passages = list(call.analysis.passages) if claims else []
        if not call.analysis.has_evidence:
            passages = [passage for passage in passages if passage.origin in (pb.ORIGIN_SYSTEM, pb.ORIGIN_USER)]
        reader = EvidenceReader(passages)
        judge = Judge(reader, self._combiner, host, _effort(call))
        if call.analysis.has_evidence or call.request.require_evidence:
            judgements = judge.judge(claims)
            response = CheckResponse()
        else:
            judgements = judge.judge([claim for claim in claims if passages and _was_spoken_of(claim, reader)])
            judgements = [j for j in judgements if j.unjudged or j.risk < FLAGGED or _contradicts_turn(j, reader, call)]
            response = CheckResponse(status=CheckStatus.CHECK_STATUS_SKIPPED, reason=_NO_EVIDENCE)
            if judgements:
                response = CheckResponse(
                    reason="there is no evidence; only what the system or the user spoke of was checked"
                )
        judgements = [j for j in judgements if not j.reading.claim.implied or _is_settled(j)]
        response.units.extend(unit_of(j, reader.index, call.request.output) for j in judgements if not j.unjudged)
        if unjudged := [judgement.unjudged for judgement in judgements if judgement.unjudged]:
            response.status = CheckStatus.CHECK_STATUS_PARTIAL
            response.reason = f"{len(unjudged)} of {len(claims)} claims could not be judged: {unjudged[0]}"
        return response


def _effort(call: CheckRequest) -> Effort:
    if "thorough" in call.settings and call.settings["thorough"]:
        return Effort.THOROUGH
    return Effort.THOROUGH_IF_FLAGGED if call.exhaustive else Effort.QUICK


def _is_settled(judgement: Judgement) -> bool:
    return judgement.risk < FLAGGED or (is_contradicted(judgement) and judgement.contradiction >= _SURE_CONTRADICTION)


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
    return plain or (is_contradicted(judgement) and judgement.contradiction >= _SURE_CONTRADICTION)
