"""Answers a retry from the log. A key that came with another request must not vouch for this one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from dlos.core.errors import BadRequestError
from dlos.store.decisions import retried_content
from dlos.store.vault import Vault
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.run_pb2 import Attempt, RunResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse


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
    answer = RunResponse(
        attempts=attempts_in(records), final_output=records[0].delivery.final_output if records else ""
    )
    return vault.seal(tenant, retried_content(request), answer.SerializeToString())


def used_for_another() -> BadRequestError:
    return BadRequestError("idempotency_key", "was already used for another request")


def answered_again(request: ValidateRequest, first: FirstTry) -> ValidateResponse:
    """The logged answer, with its quotes unmasked."""
    if first.record.HasField("delivery"):
        raise used_for_another()
    return unmasked(next((each.validation for each in first.sealed.attempts), first.record.response), request.output)


def attempts_in(records: Iterable[GetDecisionResponse]) -> list[Attempt]:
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


def unmasked(response: ValidateResponse, output: str) -> ValidateResponse:
    for spans in (response.findings, response.claims):
        for span in spans:
            span.quote = output[span.start : span.end]
    return response
