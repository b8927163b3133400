"""With no evidence, the output is held only against what the system or the user said of the same thing."""

from dlos_facts.judging import Judge, overlap
from dlos_sdk import CheckRequest, Label, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb

_MOST_NEW_WORDS = 0.4
_SURE_CONTRADICTION = 0.8


def judge_by_turns(call: CheckRequest, judge: Judge) -> list[Unit]:
    """Silence counts against nothing. Most conversations have no such claim, and then cost no reading."""
    passages = [p for p in call.analysis.passages if p.origin in (pb.ORIGIN_SYSTEM, pb.ORIGIN_USER)]
    terms = {term for passage in passages for term in (*passage.terms, *passage.heading_terms)}
    claims = [claim for claim in claims_to_judge(call) if _was_spoken_of(claim, terms)]
    return [
        unit
        for unit in (judge.units(passages, needs_evidence=False) if claims else ())
        if any(overlap(unit, claim) for claim in claims)
        and (unit.label == Label.LABEL_SUPPORTED or unit.features.get("contradiction", 0) >= _SURE_CONTRADICTION)
    ]


def _was_spoken_of(claim: pb.Claim, known: set[str]) -> bool:
    valued = {word for value in claim.values for word in range(value.first_word, value.end_word)}
    terms = [word.term for position, word in enumerate(claim.words) if word.content and position not in valued]
    return bool(terms) and sum(term not in known for term in terms) <= _MOST_NEW_WORDS * len(terms)
