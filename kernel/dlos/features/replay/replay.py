"""Replay: judge a logged decision again under its own version or another."""

from collections.abc import AsyncIterator, Iterator, Mapping

from dlos.calls.caller import Caller
from dlos.checking.checkers import Setting
from dlos.core.errors import BadRequestError
from dlos.exchange.exchange import Exchanges
from dlos.exchange.judgement import Judgement, with_output
from dlos.exchange.rehearsal import Rehearsal, setting_of
from dlos.features.enforce.stream import stream
from dlos.features.enforce.stream_draft import Chunk
from dlos_sdk.v1.decision_pb2 import (
    GetDecisionResponse,
    ReplayRequest,
    ReplayResponse,
)
from dlos_sdk.v1.validate_pb2 import ValidateResponse


async def replay(exchanges: Exchanges, caller: Caller, order: ReplayRequest) -> ReplayResponse:
    record = await exchanges.decisions.get(caller.tenant, order.request_id, caller.pins)
    logged = record.response
    version = await exchanges.book.find(caller.tenant, logged.rule_set, order.version or logged.rule_set_version)
    if not record.replayable:
        return ReplayResponse(logged=logged, not_replayable_reason=record.not_replayable_reason)
    await exchanges.book.make_ready(caller.tenant, [version.rule_set])
    try:
        exchanges.book.vet(record.request, version.rule_set)
    except BadRequestError as error:
        return ReplayResponse(logged=logged, not_replayable_reason=f"that version refuses the request: {error}")
    judged = await _judged_again(exchanges, record, setting_of(record, version, caller))
    judged.response.request_id, judged.response.state = logged.request_id, logged.state
    return ReplayResponse(
        logged=logged,
        replayed=judged.response,
        same=_essence(logged) == _essence(judged.response),
        differences=_differences(record, judged, exchanges.code),
    )


async def _judged_again(exchanges: Exchanges, record: GetDecisionResponse, setting: Setting) -> Judgement:
    request = record.request
    if not record.delivery.streamed:
        return await Rehearsal(exchanges, request, setting).judge(request)

    async def chunks() -> AsyncIterator[Chunk]:
        yield Chunk.of(request)

    rehearsal = Rehearsal(exchanges, with_output(request, "", ()), setting)
    async for _ in stream(rehearsal, chunks()):
        pass
    return rehearsal.committed[0]


def _essence(response: ValidateResponse) -> tuple[object, ...]:
    return response.decision, response.hri, response.fcs, response.rcs, response.sas, list(response.findings)


def _differences(record: GetDecisionResponse, judged: Judgement, code: Mapping[str, str]) -> Iterator[str]:
    checkers = {run.checker: run.manifest.version for run in judged.checked.runs if run.manifest}
    logged = {checker.checker: checker.version for checker in record.checkers}
    collections = {use.name: use.version for run in judged.checked.runs for use in run.knowledge}
    for kind, then, now in (
        ("code of", record.code, code),
        ("checker", logged, checkers),
        ("model", record.models, judged.checked.models),
        ("collection", {use.name: use.version for use in record.knowledge}, collections),
    ):
        yield from (
            f"the {kind} {n} was {then[n]}, and is {now[n]}" for n in sorted(then) if now.get(n, then[n]) != then[n]
        )
