"""Feedback: records whether an output was acceptable, and what a later output must not repeat."""

import asyncio
from dataclasses import dataclass
from functools import partial

from prometheus_client import Counter

from dlos.calls.caller import Caller
from dlos.checking.checkers import Checkers
from dlos.checking.masking import Masker
from dlos.checking.rejections import RejectionIndex
from dlos.core.errors import BadRequestError, SetupError, UnavailableError
from dlos.features.evolve.limits import check_feedback
from dlos.rules.book import RuleBook
from dlos.store.decisions import DecisionLog
from dlos.store.feedback import FeedbackEntry
from dlos.text.analysis import Analyser
from dlos_sdk.statements import passage_digest, statements_of
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest, FeedbackResponse, WithdrawFeedbackRequest, WithdrawFeedbackResponse
from dlos_sdk.v1.host_pb2 import Rejection
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_FEEDBACK = Counter("dlos_feedback", "Feedback on outputs", ["tenant", "rule_set", "accepted"])


@dataclass(frozen=True)
class FeedbackDesk:
    book: RuleBook
    checkers: Checkers
    analyser: Analyser
    decisions: DecisionLog
    rejections: RejectionIndex

    async def record(self, caller: Caller, feedback: FeedbackRequest) -> FeedbackResponse:
        check_feedback(feedback)
        decision = await self.decisions.get(caller.tenant, feedback.request_id, caller.pins)
        span, length = feedback.span, len(decision.request.output)
        if feedback.HasField("span") and decision.HasField("request") and not span.start < span.end <= length:
            raise BadRequestError("span", f"must hold some of the output's {length} characters")
        rule_set = decision.response.rule_set
        feedback.comment = await self._screened(caller, feedback.comment, rule_set)
        rejection = None if feedback.accepted else await asyncio.to_thread(self._rejection, feedback, decision)
        try:
            revision = await self.rejections.add(FeedbackEntry(caller.tenant, rule_set, feedback, rejection))
        except SetupError as error:
            raise UnavailableError(str(error)) from None
        _FEEDBACK.labels(caller.tenant, rule_set, str(feedback.accepted).lower()).inc()
        statements = rejection.statements if rejection else []
        return FeedbackResponse(revision=revision, rejected=[statement.text for statement in statements])

    async def withdraw(self, caller: Caller, order: WithdrawFeedbackRequest) -> WithdrawFeedbackResponse:
        decision = await self.decisions.get(caller.tenant, order.request_id, caller.pins)
        await self.rejections.withdraw(caller.tenant, decision.response.rule_set, order.request_id, order.source)
        return WithdrawFeedbackResponse()

    async def _screened(self, caller: Caller, comment: str, rule_set: str) -> str:
        if not comment:
            return comment
        try:
            active = self.book.get(caller.tenant, rule_set)
        except BadRequestError:
            active = self.book.get(caller.tenant, "")
        request = ValidateRequest(output=comment)
        masker = Masker(active.rules)
        masker.learn(request, await self.checkers.screen(caller, request, active))
        masker = masker.for_log(partial(self.checkers.vault.placeholder, caller.tenant))
        if masker.obstacle:
            raise UnavailableError(f"comment: it cannot be stored, because {masker.obstacle}")
        masker.mask(request)
        return request.output

    def _rejection(self, feedback: FeedbackRequest, decision: GetDecisionResponse) -> Rejection | None:
        analysis = self.analyser.analyse(decision.request, decision.conversation, decision.tenant)
        statements = statements_of(decision.request, analysis)
        if feedback.HasField("span"):
            statements = [s for s in statements if max(s.start, feedback.span.start) < min(s.end, feedback.span.end)]
        if not statements:
            return None
        terms = {word.term for statement in statements for word in statement.words if word.content}
        return Rejection(
            request_id=decision.request_id,
            statements=sorted(statements, key=lambda statement: -len(statement.text)),
            comment=feedback.comment,
            passages=sorted({passage_digest(p) for p in analysis.passages if not terms.isdisjoint(p.terms)}),
        )
