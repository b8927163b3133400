"""With no evidence, the output is held only against what the system or the user said of the same thing."""

import re

from dlos_facts.judging import Judge
from dlos_facts.spans import overlap
from dlos_sdk import CheckRequest, Label, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare

_MOST_NEW_WORDS = 0.4
_SURE_CONTRADICTION = 0.7
_DISAGREES = re.compile(r"\W*(?:no|actually|not quite|that(?:'s| is) not|in fact|不是|不对|其实)\b", re.IGNORECASE)


def judge_by_turns(call: CheckRequest, judge: Judge) -> list[Unit]:
    """Silence counts against nothing. Most conversations have no such claim, and then cost no reading."""
    passages = [p for p in call.analysis.passages if p.origin in (pb.ORIGIN_SYSTEM, pb.ORIGIN_USER)]
    terms = {term for passage in passages for term in (*passage.terms, *passage.heading_terms)}
    claims = [claim for claim in claims_to_judge(call) if _was_spoken_of(claim, terms)]
    by_user = {(passage.source, passage.start): passage for passage in passages if passage.origin == pb.ORIGIN_USER}

    def counts(unit: Unit) -> bool:
        said = next((by_user.get((each.id, each.start)) for each in unit.evidence), None)
        # An assistant may tell a user that they are wrong.
        is_excused = said and (
            _DISAGREES.match(call.request.output) or not any(_clash(c, said) for c in claims if overlap(c, unit))
        )
        is_sure = unit.label == Label.LABEL_CONTRADICTED and unit.features["contradiction"] >= _SURE_CONTRADICTION
        return unit.label == Label.LABEL_SUPPORTED or (is_sure and not is_excused)

    units = judge.units(passages, needs_evidence=False) if claims else []
    return [unit for unit in units if counts(unit) and any(overlap(unit, claim) for claim in claims)]


def _clash(claim: pb.Claim, said: pb.Passage) -> bool:
    """Most of what users say is a wish, which a report cannot contradict. So only another value or a denial counts."""
    differs = any(compare(value, other) is Match.DIFFERS for value in claim.values for other in said.values)
    return differs or any(word.term == "not" for word in claim.words) != ("not" in said.terms)


def _was_spoken_of(claim: pb.Claim, known: set[str]) -> bool:
    valued = {word for value in claim.values for word in range(value.first_word, value.end_word)}
    terms = [word.term for position, word in enumerate(claim.words) if word.content and position not in valued]
    return bool(terms) and sum(term not in known for term in terms) <= _MOST_NEW_WORDS * len(terms)
