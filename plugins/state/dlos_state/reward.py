"""Reward: does the output say again all that people rejected of an earlier one?"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from dlos_sdk import CheckRequest, Label, Unit
from dlos_sdk.statements import CODE, TOOL_CALLS, passage_digest, recall_text, statements_of
from dlos_sdk.v1.analysis_pb2 import ORIGIN_EVIDENCE, ORIGIN_FACT, ORIGIN_TOOL, Claim, Passage
from dlos_sdk.v1.host_pb2 import Rejection
from dlos_sdk.v1.validate_pb2 import Citation
from dlos_state.models import Models
from dlos_state.particulars import holds_particulars, terms_of
from dlos_state.stance import stance_of

_NEAR = 0.6
# From here on two statements differ in little more than a word, and a lone risk flags.
_LEAST_RISK = 0.7
_ENTAILED = 0.5
_PASSAGES_READ = 3
_EXACT = (CODE, TOOL_CALLS)
_MOODS = frozenset(("question", "refusal"))


def judge_repeats(call: CheckRequest, models: Models) -> Iterator[Unit]:
    statements = statements_of(call.request, call.analysis) if call.has_rejections else []
    statements = [statement for statement in statements if statement.end <= call.span.end]
    if not statements:
        return
    output = _Output(call, statements, models)
    reported: set[tuple[int, int]] = set()
    for rejection in models.recall(list(dict.fromkeys(map(recall_text, statements))), _NEAR):
        repeats = output.repeats(rejection)
        if not repeats:
            continue
        placed = [statement for statement, _ in repeats if statement.end]
        span = min((s.start for s in placed), default=0), max((s.end for s in placed), default=0)
        if span in reported or 0 < span[1] <= call.span.start or output.has_new_evidence(rejection, placed):
            continue
        reported.add(span)
        likeness = min(likeness for _, likeness in repeats)
        said = sorted(rejection.statements, key=lambda statement: statement.start)
        yield Unit(
            start=span[0],
            end=span[1],
            part="reward",
            label=Label.LABEL_VIOLATED,
            risk=max(likeness, _LEAST_RISK),
            features={"likeness": likeness, "statements": len(repeats)},
            rule_id="rejected-before",
            message="An output that said this was rejected" + (f": {rejection.comment}" if rejection.comment else "."),
            evidence=[Citation(id=f"feedback.{rejection.request_id}", quote=" ".join(s.text for s in said))],
        )


class _Output:
    def __init__(self, call: CheckRequest, statements: Sequence[Claim], models: Models) -> None:
        self._call = call
        self._statements = statements
        self._by_text = {_folded(statement): statement for statement in reversed(statements)}
        self._models = models

    def repeats(self, rejection: Rejection) -> list[tuple[Claim, float]]:
        """Each rejected statement's repeat, and how sure it is. None if one is left out, since it may be the fault."""
        same = [self._by_text.get(_folded(statement)) for statement in rejection.statements]
        repeats = [(statement, 1.0) for statement in same if statement]
        reworded = [rejected for rejected, found in zip(rejection.statements, same, strict=True) if not found]
        # No model is asked until every statement has a candidate.
        candidates = []
        for rejected in reworded:
            if rejected.source in _EXACT or not (possible := self._with_particulars(rejected)):
                return []
            candidates.append(possible)
        nearest = []
        for rejected, possible in zip(reworded, candidates, strict=True):
            cosines = self._models.embed([s.text for s in possible]) @ self._models.embed([rejected.text], keep=True)[0]
            if cosines.max() < _NEAR:
                return []
            nearest.append(possible[int(cosines.argmax())])
        for rejected, statement in zip(reworded, nearest, strict=True):
            answer = self._models.entail(statement.text, rejected.text, statement.language, rejected.language)
            if answer.entailment < _ENTAILED:
                return []
            repeats.append((statement, answer.entailment))
        return repeats

    def has_new_evidence(self, rejection: Rejection, repeats: Sequence[Claim]) -> bool:
        """Whether the evidence now bears out every repeated claim, with a passage that the rejected output lacked."""
        known, has_news = set(rejection.passages), False
        claims = [(claim, self._bearing_on(claim)) for claim in repeats if claim.words]
        if all(passage_digest(passage) in known for _, passages in claims for passage in passages):
            return False
        for claim, passages in claims:
            new = [passage for passage in passages if passage_digest(passage) not in known]
            old = [passage for passage in passages if passage_digest(passage) in known]
            if old and self._bears_out(old, claim):
                continue
            if not new or not self._bears_out(passages, claim):
                return False
            has_news = True
        return has_news

    def _bears_out(self, passages: Sequence[Passage], claim: Claim) -> bool:
        values = [value for passage in passages for value in passage.values]
        terms = {term for passage in passages for term in (*passage.terms, *passage.heading_terms)}
        premises = dict.fromkeys((passages[0].text, " ".join(passage.text for passage in passages)))
        return holds_particulars(claim, values, terms) and any(
            self._models.entail(premise, claim.text, claim.language, passages[0].language, model="").entailment
            >= _ENTAILED
            for premise in premises
        )

    def _bearing_on(self, claim: Claim) -> list[Passage]:
        terms = terms_of(claim)
        shared = [(len(terms.intersection(passage.terms)), passage) for passage in self._evidence]
        return [passage for count, passage in sorted(shared, key=lambda each: -each[0])[:_PASSAGES_READ] if count]

    def _with_particulars(self, rejected: Claim) -> list[Claim]:
        mood = stance_of(rejected.text) & _MOODS
        return [
            statement
            for statement, own_mood in zip(self._statements, self._moods, strict=True)
            if statement.source not in _EXACT
            and own_mood == mood
            and holds_particulars(
                rejected, statement.values, self._terms if statement.language == rejected.language else None
            )
        ]

    @cached_property
    def _moods(self) -> list[frozenset[str]]:
        return [stance_of(statement.text) & _MOODS for statement in self._statements]

    @cached_property
    def _terms(self) -> set[str]:
        return {word.term for statement in self._statements for word in statement.words}

    @cached_property
    def _evidence(self) -> list[Passage]:
        return [p for p in self._call.analysis.passages if p.origin in (ORIGIN_EVIDENCE, ORIGIN_TOOL, ORIGIN_FACT)]


def _folded(statement: Claim) -> str:
    return (
        statement.text if statement.source in _EXACT else " ".join(statement.text.casefold().split()).rstrip(".!。！")
    )
