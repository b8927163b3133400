"""Answers a retry from the log. A key that came with another request must not vouch for this one."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from dlos.checking.masking import may_be_masked_copy
from dlos.core.errors import BadRequestError
from dlos.exchange.answer import run_response
from dlos.store.decisions import retried_content
from dlos.store.vault import Vault
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.run_pb2 import AUTHOR_LLM, Attempt, RunResponse
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest, ValidateResponse


@dataclass(frozen=True)
class FirstTry:
    record: GetDecisionResponse
    sealed: RunResponse
    """Its attempts and final text, if the log hides personal values in them."""

    @classmethod
    def of(cls, request: ValidateRequest, record: GetDecisionResponse, seal: bytes | None, vault: Vault) -> Self:
        """A mask fits any text of its length, so the seal says whether it is the same request."""
        content = retried_content(request)
        if seal:
            opened = vault.unseal(record.tenant, content, seal)
        else:
            opened = None if record.HasField("request") and retried_content(record.request) != content else b""
        if opened is None:
            raise used_for_another()
        return cls(record, RunResponse.FromString(opened))


def seal_for_retry(
    vault: Vault, tenant: str, request: ValidateRequest, records: Sequence[GetDecisionResponse]
) -> bytes:
    """`records` still have their personal values. Give none where the logged ones say the same."""
    answer = RunResponse(attempts=_attempts(records), final_output=records[0].delivery.final_output if records else "")
    return vault.seal(tenant, retried_content(request), answer.SerializeToString())


def used_for_another() -> BadRequestError:
    return BadRequestError("idempotency_key", "was already used for another request")


def answered_again(request: ValidateRequest, first: FirstTry) -> ValidateResponse:
    """The logged answer, with its quotes unmasked."""
    if first.record.HasField("delivery"):
        raise used_for_another()
    return _unmasked(next((each.validation for each in first.sealed.attempts), first.record.response), request.output)


async def run_again(
    request: ValidateRequest, first: FirstTry, read: Callable[[str], Awaitable[GetDecisionResponse]]
) -> RunResponse:
    """Secrets that did not come with the request are as the log has them: masked."""
    if not first.record.HasField("delivery"):
        raise used_for_another()
    delivery = first.record.delivery
    attempts, final_output = list(first.sealed.attempts), first.sealed.final_output
    if not attempts:
        attempts = _attempts([first.record, *[await read(request_id) for request_id in delivery.request_ids[1:]]])
        final_output = delivery.final_output
    draft = attempts[0].output if delivery.author == AUTHOR_LLM and not request.output else request.output
    attempts[0].output = draft
    _unmasked(attempts[0].validation, draft)
    for attempt in attempts:
        if may_be_masked_copy(_calls(attempt.tool_calls), _calls(request.tool_calls)):
            del attempt.tool_calls[:]
            attempt.tool_calls.extend(request.tool_calls)
    return run_response(attempts, delivery, draft if may_be_masked_copy(final_output, draft) else final_output)


def _attempts(records: Iterable[GetDecisionResponse]) -> list[Attempt]:
    return [
        Attempt(
            output=record.request.output,
            author=record.delivery.author,
            validation=record.response,
            note=record.delivery.note,
            tool_calls=record.request.tool_calls,
        )
        for record in records
    ]


def _calls(calls: Iterable[ToolCall]) -> str:
    return "".join(call.name + call.arguments for call in calls)


def _unmasked(response: ValidateResponse, output: str) -> ValidateResponse:
    for spans in (response.findings, response.claims):
        for span in spans:
            span.quote = output[span.start : span.end]
    return response
