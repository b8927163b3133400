"""Run: judge an output, and rewrite it until it passes or is blocked."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from dlos.calls.caller import Caller
from dlos.core.errors import BadRequestError, UnrepairableError
from dlos.core.rule_set import MAX_REWRITES
from dlos.core.units import Decision
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.exchange.judgement import Judgement, with_output
from dlos.features.enforce.answers import run_again, run_response
from dlos.features.enforce.cautions import cautions_in
from dlos.features.enforce.fallback import fallback_for
from dlos.features.enforce.mending import is_let_through, plan_for, repaired
from dlos.features.enforce.rewriting import faults_of, generated, regenerated, rewritten
from dlos.llm.chat import Answer, Chat, LlmError
from dlos.text.json_leaves import unfenced
from dlos_sdk.v1 import run_pb2 as pb
from dlos_sdk.v1.decision_pb2 import Delivery
from dlos_sdk.v1.validate_pb2 import Decision as WireDecision
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse

Regenerate = Callable[[ValidateResponse], Awaitable[Answer]]

log = structlog.get_logger()


@dataclass(frozen=True)
class Terms:
    """How one output is to be enforced."""

    chat: Chat | None = None
    max_rewrites: int | None = None
    rewrites: bool = True
    json_only: bool = False
    """The caller will parse whatever it gets, the fallback too."""
    author: pb.Author.ValueType = pb.AUTHOR_CALLER
    regenerate: Regenerate | None = None
    """Who answers anew after a faulty tool call, if not `chat`."""


@dataclass(frozen=True)
class Runner:
    exchanges: Exchanges
    chat: Chat | None

    async def run(
        self, caller: Caller, order: pb.RunRequest, *, json_only: bool = False, regenerate: Regenerate | None = None
    ) -> pb.RunResponse:
        if order.max_rewrites > MAX_REWRITES:
            raise BadRequestError("max_rewrites", f"is {order.max_rewrites}; the limit is {MAX_REWRITES}")
        request = ValidateRequest.FromString(order.SerializeToString())
        request.DiscardUnknownFields()
        generates = not order.HasField("output") and not order.tool_calls
        terms = Terms(
            self.chat,
            order.max_rewrites if order.HasField("max_rewrites") else None,
            order.regenerate_if_rewrite or not order.HasField("regenerate_if_rewrite"),
            json_only,
            pb.AUTHOR_LLM if generates else pb.AUTHOR_CALLER,
            regenerate,
        )

        async def work(exchange: Exchange) -> pb.RunResponse:
            if first := await exchange.first_try():
                return await run_again(
                    request, first, lambda name: self.exchanges.decisions.get(caller.tenant, name, caller.pins)
                )
            draft = with_output(request, *await generated(self.chat, exchange)) if generates else request
            return await enforce(exchange, draft, terms)

        return await self.exchanges.settle(caller, request, work)


def order_of(request: ValidateRequest) -> pb.RunRequest:
    """The two share their fields' numbers. An empty output is still given, and not to be generated."""
    order = pb.RunRequest.FromString(request.SerializeToString())
    order.output = request.output
    return order


async def enforce(exchange: Exchange, draft: ValidateRequest, terms: Terms) -> pb.RunResponse:
    shadow = exchange.rule_set.shadow
    if terms.json_only and not shadow:
        draft = _as_json(draft)
    loop = _Loop(exchange, terms)
    decision, reason = await loop.settle(draft)
    last = loop.judged[-1]
    delivered: Judgement | str | None = last if shadow or decision is Decision.PASS or loop.let_through else None
    final_output = last.request.output
    if shadow:
        reason += " Shadow mode changes nothing."
    elif decision is Decision.BLOCK:
        fallback = fallback_for(exchange, draft.output, loop.judged[0].checked.runs)
        delivered = final_output = json.dumps({"error": fallback}, ensure_ascii=False) if terms.json_only else fallback
    ids = [each.response.request_id for each in loop.judged]
    for delivery in loop.deliveries:
        delivery.MergeFrom(
            Delivery(
                request_ids=ids, decision=WireDecision.ValueType(decision), reason=reason, final_output=final_output
            )
        )
    await exchange.commit(loop.judged, delivered, loop.deliveries)
    attempts = [
        pb.Attempt(
            output=each.request.output,
            author=delivery.author,
            validation=each.response,
            note=delivery.note,
            tool_calls=each.request.tool_calls,
        )
        for each, delivery in zip(loop.judged, loop.deliveries, strict=True)
    ]
    return run_response(attempts, loop.deliveries[-1], final_output)


class _Loop:
    def __init__(self, exchange: Exchange, terms: Terms) -> None:
        self._exchange = exchange
        self._terms = terms
        self._chat = terms.chat if exchange.rule_set.rewriter == "llm" else None
        self._note = ""
        self.judged: list[Judgement] = []
        self.deliveries: list[Delivery] = []
        self.let_through = False

    async def settle(self, request: ValidateRequest) -> tuple[Decision, str]:
        rule_set, terms = self._exchange.rule_set, self._terms
        most = rule_set.max_rewrites if terms.max_rewrites is None else terms.max_rewrites
        author = terms.author
        while True:
            judged = await self._exchange.judge(request)
            self.judged.append(judged)
            self.deliveries.append(Delivery(author=author, note=self._note))
            decision, reason, count = judged.verdict.decision, judged.verdict.reason, len(self.judged) - 1
            rewrites = f"{count} rewrite{'s' * (count != 1)}"
            if terms.json_only and not _is_valid_json(request):
                return Decision.BLOCK, f"JSON was asked for, and the output is none. {reason}"
            if decision is not Decision.REWRITE or rule_set.shadow or not terms.rewrites:
                return decision, f"After {rewrites}: {reason}" if count else reason
            if is_let_through(judged, rule_set):
                self.let_through = True
                return decision, f"It is delivered in doubt, after {rewrites}. {reason}"
            if count == most:
                return Decision.BLOCK, f"It is blocked, because it does not pass after {rewrites}. {reason}"
            try:
                answer, author = await self._rewrite(judged)
            except UnrepairableError as error:
                return (
                    Decision.BLOCK,
                    f"It is blocked, and not repaired, because {error}. {self._note} {reason}".replace("  ", " "),
                )
            request = with_output(request, *answer)
            request = _as_json(request) if terms.json_only else request

    async def _rewrite(self, judged: Judgement) -> tuple[Answer, pb.Author.ValueType]:
        rule_set, calls = self._exchange.rule_set, judged.request.tool_calls
        plan = await asyncio.to_thread(plan_for, judged, rule_set)
        try:
            if plan.on_calls and self._terms.regenerate and rule_set.rewriter == "llm":
                return await self._terms.regenerate(faults_of(self._exchange, judged)), pb.AUTHOR_LLM
            if plan.on_calls and self._chat and judged.request.tools:
                return await regenerated(self._chat, self._exchange, judged), pb.AUTHOR_LLM
            if not plan.on_calls and self._chat and not plan.is_mechanical:
                return Answer(await rewritten(self._chat, self._exchange, judged, plan), calls), pb.AUTHOR_LLM
        except LlmError as error:
            # Its next call would most likely fail too, and cost as much time.
            self._chat, self._note = None, f"The LLM gave no rewrite, because {error}."
            log.warning("rewrite failed", request_id=judged.response.request_id, cause=str(error))
        plan.check_placed()
        drops = plan.drops_from(judged.request.output)
        cautions = await cautions_in(self._exchange, judged.request, judged.checked.analysis) if drops else None
        text = await asyncio.to_thread(repaired, judged, plan, rule_set, self._exchange.question, cautions)
        return Answer(text, calls), pb.AUTHOR_REPAIR


def _as_json(request: ValidateRequest) -> ValidateRequest:
    """A remark beside tool calls is left out, since the calls are the answer."""
    bare = with_output(request, unfenced(request.output))
    return with_output(request, "") if request.tool_calls and not _is_valid_json(bare) else bare


def _is_valid_json(request: ValidateRequest) -> bool:
    if not request.output.strip():
        return bool(request.tool_calls)
    try:
        # Python would take NaN, which is no JSON. `int` refuses it.
        json.loads(request.output, parse_int=str, parse_constant=int)
    except (ValueError, RecursionError):
        return False
    return True
