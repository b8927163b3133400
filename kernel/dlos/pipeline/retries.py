"""Answers a retry from the log. A key that came with another request must not vouch for this one."""

from collections.abc import Awaitable, Callable, Iterable
from operator import eq
from typing import Any

from google.protobuf.json_format import MessageToDict

from dlos.core.errors import BadRequestError
from dlos.pipeline.answer import run_response
from dlos.pipeline.judged import with_output
from dlos.pipeline.masking import may_be_masked_copy
from dlos_sdk.plugin import spelled_number
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.run_pb2 import AUTHOR_LLM, Attempt, RunResponse
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest, ValidateResponse


def answered_again(request: ValidateRequest, first: GetDecisionResponse) -> ValidateResponse:
    """The logged answer, with its quotes unmasked."""
    _check_same(request, first, enforced=False)
    return _unmasked(first.response, request.output)


async def run_again(
    request: ValidateRequest, first: GetDecisionResponse, read: Callable[[str], Awaitable[GetDecisionResponse]]
) -> RunResponse:
    """Texts that did not come with the request are as the log has them: masked."""
    delivery = first.delivery
    draft = first.request.output if delivery.author == AUTHOR_LLM and not request.output else request.output
    calls = first.request.tool_calls if delivery.author == AUTHOR_LLM and not request.tool_calls else None
    _check_same(with_output(request, draft, calls), first, enforced=True)
    records = [first, *[await read(request_id) for request_id in delivery.request_ids[1:]]]
    attempts = [
        Attempt(
            output=r.request.output,
            author=r.delivery.author,
            validation=r.response,
            note=r.delivery.note,
            tool_calls=r.request.tool_calls,
        )
        for r in records
    ]
    attempts[0].output = draft
    _unmasked(attempts[0].validation, draft)
    for attempt in attempts:
        if may_be_masked_copy(_calls(attempt.tool_calls), _calls(request.tool_calls)):
            del attempt.tool_calls[:]
            attempt.tool_calls.extend(request.tool_calls)
    unchanged = may_be_masked_copy(delivery.final_output, draft)
    return run_response(attempts, delivery, draft if unchanged else delivery.final_output)


def _check_same(request: ValidateRequest, first: GetDecisionResponse, *, enforced: bool) -> None:
    same_text = eq if first.replayable else may_be_masked_copy
    same = not first.HasField("request") or _is_copy(_fields(first.request), _fields(request), same_text)
    if not same or first.HasField("delivery") != enforced:
        raise BadRequestError("idempotency_key", "was already used for another request")


def _calls(calls: Iterable[ToolCall]) -> str:
    return "".join(call.name + call.arguments for call in calls)


def _unmasked(response: ValidateResponse, output: str) -> ValidateResponse:
    for spans in (response.findings, response.claims):
        for span in spans:
            span.quote = output[span.start : span.end]
    return response


def _fields(request: ValidateRequest) -> dict[str, Any]:
    """Metadata may hold a trace id or a time, which differ between tries."""
    return MessageToDict(request) | {"metadata": None}


def _is_copy(logged: Any, sent: Any, same_text: Callable[[str, str], bool]) -> bool:
    if isinstance(logged, str):
        # Masking turns a long number into text.
        sent = spelled_number(float(sent)) or sent if isinstance(sent, int | float) else sent
        return isinstance(sent, str) and same_text(logged, sent)
    if isinstance(logged, list) and isinstance(sent, list):
        return len(logged) == len(sent) and all(_is_copy(a, b, same_text) for a, b in zip(logged, sent, strict=True))
    if isinstance(logged, dict) and isinstance(sent, dict):
        # Masked keys of one length fall together, so only their number can shrink.
        masked, unseen = logged.keys() - sent.keys(), sent.keys() - logged.keys()
        return (
            {len(key) for key in masked} == {len(key) for key in unseen}
            and all(any(same_text(key, other) for other in unseen) for key in masked)
            and all(_is_copy(logged[key], sent[key], same_text) for key in logged.keys() & sent.keys())
        )
    return isinstance(logged, bool) == isinstance(sent, bool) and bool(logged == sent)
