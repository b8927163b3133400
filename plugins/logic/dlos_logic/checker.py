"""Judges each claim against all that came before it, and reports at most one clash for it."""

from collections import defaultdict
from collections.abc import Sequence

from dlos_logic.clash import Clash
from dlos_logic.lexicon import data_hash
from dlos_logic.paraphrases import ask, clash_of, doubted, load_coefficients
from dlos_logic.review import Review, review
from dlos_logic.sequel import clash_logits
from dlos_logic.statements import Statement
from dlos_sdk import Axis, CheckRequest, CheckResponse, CheckStatus, Host, Label, Manifest, Unit
from dlos_sdk.plugin import PROTOCOL_VERSION

# Raise it when a change to the code can change a result.
_CODE_VERSION = 4
_PLAINLY_NO_CLASH = -1.5
_MOST_CONFIRMED = 16


class LogicChecker:
    def __init__(self) -> None:
        self._coefficients = load_coefficients()
        version = f"{_CODE_VERSION}+{data_hash()}"
        self.manifest = Manifest(name="logic", version=version, protocol_version=PROTOCOL_VERSION, axis=Axis.AXIS_RCS)

    def check(self, call: CheckRequest, host: Host) -> CheckResponse:
        reviews = review(call)
        _excuse_make_believe(reviews, host)
        candidates = (question for claim in reviews for question in claim.questions)
        claims = sum(claim.end <= call.span.end for claim in call.analysis.claims) + len(call.analysis.context)
        questions = doubted(candidates, lambda question: self._coefficients[question.model].doubt, claims)
        ask(questions, host)
        answered = defaultdict(list)
        for question in questions:
            answered[question.later].append(question)
        for claim in reviews:
            claim.questions = answered[claim.statement]

        response = CheckResponse(status=CheckStatus.CHECK_STATUS_OK, proposition_count=claims)
        # A sentence whose clauses all clash with one statement holds one clash.
        reported: set[tuple[int, int]] = set()
        for claim in reviews:
            clash = claim.clash or self._likeliest_clash(claim, reported)
            response.units.append(_clashing(claim.statement, clash) if clash else _consistent(claim))
        if reason := next((question.unjudged for question in questions if question.unjudged), ""):
            response.status, response.reason = CheckStatus.CHECK_STATUS_PARTIAL, reason
        return response

    def _likeliest_clash(self, claim: Review, reported: set[tuple[int, int]]) -> Clash | None:
        clashes = filter(None, (clash_of(question, self._coefficients) for question in claim.questions))
        sentence = claim.statement.claim.sentence
        fresh = (clash for clash in clashes if (clash.others[0].position, sentence) not in reported)
        if clash := max(fresh, key=lambda clash: clash.risk, default=None):
            reported.add((clash.others[0].position, sentence))
        return clash


def _excuse_make_believe(reviews: Sequence[Review], host: Host) -> None:
    doubted_ones = [(claim, claim.in_earnest.window) for claim in reviews if claim.in_earnest][:_MOST_CONFIRMED]
    for (claim, _), logit in zip(doubted_ones, clash_logits([each for _, each in doubted_ones], host), strict=True):
        if logit < _PLAINLY_NO_CLASH:
            claim.clash = None


def _clashing(statement: Statement, clash: Clash) -> Unit:
    return Unit(
        start=statement.claim.start,
        end=statement.claim.end,
        part=clash.part,
        label=Label.LABEL_CONTRADICTED,
        risk=clash.risk,
        features={"by_rule": float(not clash.features), "other_sides": len(clash.others), **clash.features},
        rule_id=clash.rule_id,
        message=clash.message(statement),
        evidence=[other.citation() for other in clash.others],
    )


def _consistent(claim: Review) -> Unit:
    """It carries the features of the pair that came closest to a clash."""
    closest = max(claim.questions, key=lambda question: question.features["weaker"], default=None)
    return Unit(
        start=claim.statement.claim.start,
        end=claim.statement.claim.end,
        part="context" if closest and not closest.earlier.in_output else "direct",
        label=Label.LABEL_CONSISTENT,
        features={"by_rule": 0, "other_sides": 0, **(closest.features if closest else {})},
        rule_id="consistent",
        message="It clashes with nothing said before it.",
    )
