"""Writes the answer of Run: for a call, or from the log for its retry."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

from dlos.checking.masking import may_be_masked_copy
from dlos.exchange.retries import FirstTry, attempts_in, unmasked, used_for_another
from dlos_sdk.v1.decision_pb2 import Delivery, GetDecisionResponse
from dlos_sdk.v1.run_pb2 import AUTHOR_LLM, Attempt, RunResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK, ToolCall, ValidateRequest


def run_response(attempts: Sequence[Attempt], delivery: Delivery, final_output: str) -> RunResponse:
    last = attempts[-1].validation
    withheld = delivery.decision == DECISION_BLOCK and not last.shadow
    return RunResponse(
        request_id=last.request_id,
        decision=delivery.decision,
        final_output=final_output,
        tool_calls=() if withheld else attempts[-1].tool_calls,
        rewrite_count=len(attempts) - 1,
        reason=delivery.reason,
        attempts=attempts,
        shadow=last.shadow,
        state=last.state,
    )


async def run_again(
    request: ValidateRequest, first: FirstTry, read: Callable[[str], Awaitable[GetDecisionResponse]]
) -> RunResponse:
    """Secrets that did not come with the request are as the log has them: masked."""
    if not first.record.HasField("delivery"):
        raise used_for_another()
    delivery = first.record.delivery
    attempts, final_output = list(first.sealed.attempts), first.sealed.final_output
    if not attempts:
        attempts = attempts_in([first.record, *[await read(request_id) for request_id in delivery.request_ids[1:]]])
        final_output = delivery.final_output
    draft = attempts[0].output if delivery.author == AUTHOR_LLM and not request.output else request.output
    attempts[0].output = draft
    unmasked(attempts[0].validation, draft)
    for attempt in attempts:
        if may_be_masked_copy(_calls(attempt.tool_calls), _calls(request.tool_calls)):
            del attempt.tool_calls[:]
            attempt.tool_calls.extend(request.tool_calls)
    return run_response(attempts, delivery, draft if may_be_masked_copy(final_output, draft) else final_output)


def _calls(calls: Iterable[ToolCall]) -> str:
    return "".join(call.name + call.arguments for call in calls)
