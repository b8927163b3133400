"""A stream: an output comes in chunks, and each piece goes out when its strategy lets it."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing

from dlos.calls.caller import Caller
from dlos.core.errors import BadRequestError
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.exchange.judgement import with_output
from dlos.features.enforce.stream_draft import Chunk, Draft
from dlos.features.enforce.stream_strategies import Enforcing, Shadow, Strategy
from dlos_sdk.v1.stream_pb2 import ValidateStreamRequest, ValidateStreamResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest


async def stream(
    exchange: Exchange, chunks: AsyncIterator[Chunk]
) -> AsyncGenerator[ValidateStreamResponse | None, None]:
    """However it ends, what was released is logged and remembered, so close it.

    It yields None before it reads on, so that one task can take several streams in turn.
    """
    draft = Draft()
    strategy: Strategy = Shadow(exchange, draft) if exchange.rule_set.shadow else Enforcing(exchange, draft)
    try:
        while True:
            draft.add(await anext(chunks, None))
            while released := await strategy.release():
                yield released
            if draft.is_complete or strategy.is_blocked:
                break
            yield None
        yield await strategy.finish()
    finally:
        if not strategy.has_finished:
            await strategy.abandon()


def open_exchange(
    exchanges: Exchanges, caller: Caller, request: ValidateRequest
) -> AbstractAsyncContextManager[Exchange]:
    if request.idempotency_key:
        raise BadRequestError("idempotency_key", "a stream takes none, since its text is not known when it starts")
    return exchanges.open(caller, with_output(request, "", ()), repeatable=False)


async def validate_stream(
    exchanges: Exchanges, caller: Caller, messages: AsyncIterator[ValidateStreamRequest]
) -> AsyncGenerator[ValidateStreamResponse, None]:
    first = await anext(messages, ValidateStreamRequest())

    async def chunks() -> AsyncIterator[Chunk]:
        yield Chunk.of(first.request)
        yield Chunk(first.text, first.tool_calls)
        async for message in messages:
            if message.HasField("request"):
                raise BadRequestError("request", "only a stream's first message may have it")
            yield Chunk(message.text, message.tool_calls)

    async with open_exchange(exchanges, caller, first.request) as exchange, aclosing(stream(exchange, chunks())) as out:
        async for response in out:
            if response:
                yield response
