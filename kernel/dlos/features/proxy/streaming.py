"""Relays a streamed completion. Whatever happens, each choice gets a `finish_reason`, and the stream its [DONE]."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import AsyncExitStack

from dlos.api.gate import failure_of
from dlos.calls.caller import Caller
from dlos.features.enforce.run import Runner
from dlos.features.proxy.chat_request import ChatRequest
from dlos.features.proxy.choices import EnforcedChoice, WatchedChoice
from dlos.features.proxy.completion import verdict_on
from dlos.features.proxy.events import Chunks, EventWriter, ReportedError
from dlos.features.proxy.fed_stream import open_stream
from dlos.features.proxy.reply import Json
from dlos.features.proxy.upstream import UpstreamError
from dlos.features.proxy.verdicts import no_verdict

_BROKE_OFF = "ended its stream before its answer"


async def enforce_stream(
    runner: Runner, caller: Caller, chat: ChatRequest, chunks: Chunks, writer: EventWriter, headers: Mapping[str, str]
) -> None:
    choices = [EnforcedChoice(index, chat, writer.choice) for index in range(chat.choices)]
    async with AsyncExitStack() as stack:
        for choice in choices:
            opening = open_stream(runner.exchanges, caller, chat.request, choice.release, json_only=chat.json_only)
            choice.stream = await stack.enter_async_context(opening)
        await writer.start(headers)
        error: Json | None = None
        try:
            try:
                await _relay(choices, chunks, writer)
            except UpstreamError as failure:
                error = _error_event(failure)
                for choice in choices:
                    await choice.finish("length")
        except Exception as failure:
            cause = failure_of(failure, "ChatCompletions")
            error = {"error": {"message": str(cause), "type": "dlos_error", "code": cause.code.name}}
            for choice in choices:
                await choice.break_off(str(cause))
        if error:
            await writer.event(error)
        await writer.done()


async def _relay(choices: list[EnforcedChoice], chunks: Chunks, writer: EventWriter) -> None:
    usage, finished = None, set()
    async for chunk in chunks:
        await writer.note(chunk)
        usage = chunk.get("usage") or usage
        for choice in chunk["choices"]:
            index = choice.get("index") or 0
            if not isinstance(index, int) or not 0 <= index < len(choices):
                raise UpstreamError("answered with more choices than were asked for")
            await choices[index].take(choice)
            finished |= {index} if choice.get("finish_reason") else set()
        # Every choice is blocked or finished, so whatever the upstream still writes is wasted.
        if len(finished) < len(choices) and all(choice.ended for choice in choices):
            return
    for choice in choices:
        if not choice.ended and not chunks.done:
            raise UpstreamError(_BROKE_OFF)
        await choice.finish("stop")
    if usage:
        await writer.event(writer.envelope | {"choices": [], "usage": usage})


async def watch_stream(
    runner: Runner, caller: Caller, chat: ChatRequest, chunks: Chunks, writer: EventWriter, headers: Mapping[str, str]
) -> None:
    """Shadow mode. Each chunk passes at once; only a choice's last one waits, for its verdict."""
    watched: dict[int, WatchedChoice] = defaultdict(WatchedChoice, {0: WatchedChoice()})

    async def judge(choice: WatchedChoice) -> Json:
        if choice.obstacle:
            verdict = no_verdict(choice.obstacle) | {"shadow": True}
        else:
            verdict = await verdict_on(runner, caller.unhurried(), chat, {"message": choice.message})
        choice.ended = True
        return verdict

    await writer.start(headers)
    error = None
    try:
        async for chunk in chunks:
            await writer.note(chunk)
            for choice in chunk["choices"]:
                own = watched[choice["index"] if isinstance(choice.get("index"), int) else 0]
                own.take(choice)
                if choice.get("finish_reason") and not own.ended:
                    chunk["dlos"] = choice["dlos"] = await judge(own)
            await writer.event(chunk)
    except UpstreamError as failure:
        error = _error_event(failure)
    finally:
        # Also after a hang-up: what was sent has been delivered.
        unfinished = {index: await judge(choice) for index, choice in watched.items() if not choice.ended}
    for index, verdict in unfinished.items():
        error = error or (None if chunks.done else _error_event(UpstreamError(_BROKE_OFF)))
        await writer.choice(
            {"index": index, "delta": {}, "finish_reason": "length" if error else "stop", "dlos": verdict}
        )
    if error:
        await writer.event(error)
    await writer.done()


def _error_event(error: UpstreamError) -> Json:
    return error.event if isinstance(error, ReportedError) else error.document
