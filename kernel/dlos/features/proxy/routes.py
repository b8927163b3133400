"""The proxy's routes."""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from time import monotonic
from urllib.parse import quote

import grpc
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.access import STREAM
from dlos.api.gate import CallFailedError, Gate
from dlos.api.http_io import Call, Endpoint, error_response
from dlos.config import Config
from dlos.core.errors import BadRequestError, NotFoundError
from dlos.features.enforce.run import Runner
from dlos.features.proxy.chat_request import read_chat_request
from dlos.features.proxy.completion import enforced_completion
from dlos.features.proxy.events import Chunks, EventWriter
from dlos.features.proxy.streaming import enforce_stream, watch_stream
from dlos.features.proxy.upstream import Upstream, UpstreamError, body_of, headers_of, relayed
from dlos.features.proxy.verdicts import UNCHECKED, verdict_headers

_NO_UPSTREAM = "the proxy is off; start DLOS with --upstream URL, or set proxy.upstream"
_REFUSED = ("completions", "responses", "messages", "audio", "images", "videos", "threads", "batches", "realtime")


def routes(gate: Gate, config: Config, stack: AsyncExitStack) -> list[Route]:
    upstream = Upstream(config.proxy, config.concurrent_streams) if config.proxy.upstream else None
    if upstream:
        stack.push_async_callback(upstream.close)

    def route(path: str, verb: str, method: str) -> Route:
        endpoint = Endpoint(gate, method, STREAM, partial(_handle, upstream, path), _error)
        return Route(f"/v1/{path}", endpoint, methods=[verb])

    return [
        route("chat/completions", "POST", "ChatCompletions"),
        # These give no generated text, so there is nothing to check.
        route("models", "GET", "Models"),
        route("models/{model:path}", "GET", "Models"),
        route("embeddings", "POST", "Embeddings"),
        *_refused_routes(),
    ]


def _refused_routes() -> list[Route]:
    async def refuse(_: Request) -> Response:
        cause = "DLOS cannot check this endpoint's answers, so it does not forward it; use /v1/chat/completions"
        return _error(CallFailedError(grpc.StatusCode.NOT_FOUND, cause))

    return [
        Route(f"/v1/{name}{{rest:path}}", refuse, methods=["GET", "POST"], include_in_schema=False) for name in _REFUSED
    ]


async def _handle(upstream: Upstream | None, path: str, call: Call) -> Response | None:
    if upstream is None:
        raise NotFoundError(_NO_UPSTREAM)
    writer = EventWriter(call.send)
    try:
        if path != "chat/completions":
            return await _unchecked(upstream, call.request, path, call.body)
        return await _chat(call, upstream, writer)
    except UpstreamError as error:
        return None if writer.started else JSONResponse(error.document, error.status)
    finally:
        if writer.started:
            await writer.close()


async def _chat(call: Call, upstream: Upstream, writer: EventWriter) -> Response | None:
    runner, caller, request, body = call.app[Runner], call.caller, call.request, call.body

    async def ask(anew: bytes) -> bytes:
        async with upstream.forward(request, "chat/completions", anew, again=True) as answer:
            if not answer.is_success:
                raise UpstreamError(f"answered with HTTP {answer.status_code}")
            return await body_of(answer)

    chat = read_chat_request(body, request.headers, runner.exchanges, caller, ask)
    async with upstream.forward(request, "chat/completions", chat.body) as answer:
        if not answer.is_success:
            return await relayed(answer)
        if chat.streams:
            chunks = Chunks(upstream, answer)
            headers = headers_of(answer) | verdict_headers(
                {"rule_set": chat.rule_set.name, "shadow": chat.rule_set.shadow}
            )
            relay = watch_stream if chat.rule_set.shadow else enforce_stream
            await relay(runner, replace(caller, timeout=None), chat, chunks, writer, headers)
            await chunks.drain()
            return None
        completion = await body_of(answer)
    # The caller's timeout is for the checks, not for the upstream.
    return await enforced_completion(runner, replace(caller, began=monotonic()), chat, completion, headers_of(answer))


async def _unchecked(upstream: Upstream, request: Request, path: str, body: bytes) -> Response:
    if (model := request.path_params.get("model")) is not None:
        if {"", ".", ".."} & set(model.split("/")):
            raise BadRequestError("model", "is no model's name")
        path = f"models/{quote(model, safe='')}"
    async with upstream.forward(request, path, body) as answer:
        response = await relayed(answer)
    response.headers.update(verdict_headers({"decision": UNCHECKED}))
    return response


def _error(error: CallFailedError) -> Response:
    """With the keys that OpenAI's clients read."""
    kind = "invalid_request_error" if error.code is grpc.StatusCode.INVALID_ARGUMENT else "dlos_error"
    return error_response(error, type=kind, param=error.field or None)
