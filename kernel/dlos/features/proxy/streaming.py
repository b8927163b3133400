"""Relays a stream: enforced piece by piece, or in shadow mode only watched."""

from collections.abc import Mapping
from contextlib import AsyncExitStack

from dlos.api.gate import failure_of
from dlos.calls.caller import Caller
from dlos.core.errors import BadRequestError
from dlos.features.proxy.choice import Choice
from dlos.features.proxy.errors import ReportedError, UnreadableError, UpstreamError, reading
from dlos.features.proxy.events import Events, EventWriter
from dlos.features.proxy.protocols.base import StreamCodec
from dlos.features.proxy.proxied import Proxied
from dlos.features.proxy.whole import watch
from dlos.text.transcript import Json

_BROKE_OFF = "ended its stream before its answer"


async def enforce_stream(
    proxied: Proxied, caller: Caller, events: Events, writer: EventWriter, headers: Mapping[str, str]
) -> None:
    codec, error = proxied.protocol.open_stream(), None
    choices = [Choice(proxied, caller, codec, index, writer) for index in range(len(codec.drafts))]
    async with AsyncExitStack() as stack:
        for choice in choices:
            await choice.open(stack)
        await writer.start(headers, names_events=codec.names_events)
        try:
            try:
                await _relay(proxied, codec, choices, events, writer)
            except UpstreamError as failure:
                error = error_of(proxied, failure)
                for index in _begun(codec):
                    codec.break_off(index)
            for choice in choices:
                await choice.follow()
        except Exception as failure:
            cause = failure_of(failure, proxied.protocol.method)
            own = {"message": str(cause), "type": "dlos_error", "code": cause.code.name}
            error = proxied.protocol.error(500, own)["error"]
            for index in _begun(codec):
                await choices[index].break_off(str(cause))
        await writer.write(codec.write_end(error))


async def _relay(
    proxied: Proxied, codec: StreamCodec, choices: list[Choice], events: Events, writer: EventWriter
) -> None:
    async for event in events:
        with reading(proxied.protocol.answer_name):
            at_once = codec.read(event)
        await writer.write(at_once)
        for choice in choices:
            await choice.follow()
        # Once every choice is blocked or finished, whatever the upstream still writes is wasted.
        if codec.is_over or (all(c.has_ended for c in choices) and not all(c.draft.ended for c in choices)):
            events.done = codec.is_over
            return
    _finish_reading(proxied, codec, events)


async def watch_stream(
    proxied: Proxied, caller: Caller, events: Events, writer: EventWriter, headers: Mapping[str, str]
) -> None:
    """Each event passes at once. Only a choice's last one waits, for its verdict."""
    codec, error, judged = proxied.protocol.open_stream(), None, set[int]()

    async def judge(index: int, event: Json | None) -> list[Json]:
        judged.add(index)
        codec.break_off(index)
        await watch(proxied, caller.unhurried(), release := proxied.release_of(codec.drafts[index]))
        return list(codec.watch_verdict(index, release.verdict, event))

    await writer.start(headers, names_events=codec.names_events)
    try:
        async for event in events:
            try:
                with reading(proxied.protocol.answer_name):
                    codec.read(event)
            except (UnreadableError, BadRequestError) as obstacle:
                proxied.obstacle = proxied.obstacle or str(obstacle)
            for index in (n for n, draft in enumerate(codec.drafts) if draft.ended and n not in judged):
                await judge(index, event)
            await writer.write([event])
        if not proxied.obstacle:
            _finish_reading(proxied, codec, events)
    except UpstreamError as failure:
        error = error_of(proxied, failure)
    finally:
        # Also after a hang-up: what was sent has been delivered.
        endings = [event for index in _begun(codec) if index not in judged for event in await judge(index, None)]
    await writer.write([*endings, *codec.watch_end(error)])


def error_of(proxied: Proxied, failure: UpstreamError) -> Json:
    if isinstance(failure, ReportedError):
        return failure.error
    error: Json = proxied.protocol.error(failure.status, failure.error)["error"]
    return error


def _finish_reading(proxied: Proxied, codec: StreamCodec, events: Events) -> None:
    if events.done:
        with reading(proxied.protocol.answer_name):
            codec.read_done()
    if not all(codec.drafts[index].ended for index in _begun(codec)):
        raise UpstreamError(_BROKE_OFF)


def _begun(codec: StreamCodec) -> list[int]:
    """Some servers give one choice, however many are asked for."""
    return [index for index, draft in enumerate(codec.drafts) if draft.began] or [0]
