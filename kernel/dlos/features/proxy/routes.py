"""The proxy's routes."""

import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from time import monotonic

import grpc
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dlos.api.access import STREAM, VALIDATE
from dlos.api.gate import CallFailedError, Gate
from dlos.api.http_io import Call, Endpoint, error_response
from dlos.calls.json_codec import EXACT_DECODER, read_json
from dlos.config import Config
from dlos.core.errors import NotFoundError
from dlos.features.enforce.run import Runner
from dlos.features.proxy.errors import ReportedError, UpstreamError
from dlos.features.proxy.events import Events, EventWriter
from dlos.features.proxy.litellm import guard_for_litellm
from dlos.features.proxy.memory import SEALED, Memory
from dlos.features.proxy.protocols.base import Protocol
from dlos.features.proxy.protocols.chat.adapter import ChatCompletions
from dlos.features.proxy.protocols.messages.adapter import Messages
from dlos.features.proxy.protocols.responses.adapter import Responses
from dlos.features.proxy.proxied import read_call
from dlos.features.proxy.streaming import enforce_stream, watch_stream
from dlos.features.proxy.upstream import Upstream, body_of, headers_of, relayed
from dlos.features.proxy.verdicts import UNCHECKED, verdict_headers
from dlos.features.proxy.whole import enforced_answer
from dlos_sdk.plugin import FACTS

Handler = Callable[[type[Protocol], Upstream, Call, EventWriter], Awaitable[Response | None]]

_NO_UPSTREAM = "the proxy is off; start DLOS with --upstream URL, or set proxy.upstream"
_GUARDED: dict[str, type[Protocol]] = {
    "chat/completions": ChatCompletions,
    "responses": Responses,
    "messages": Messages,
}
# These give no generated text, so there is nothing to check.
_FORWARDED: dict[str, tuple[str, str, type[Protocol]]] = {
    "models": ("GET", "Models", ChatCompletions),
    "models/{model:path}": ("GET", "Models", ChatCompletions),
    "embeddings": ("POST", "Embeddings", ChatCompletions),
    "responses/input_tokens": ("POST", "CountTokens", Responses),
    "messages/count_tokens": ("POST", "CountTokens", Messages),
}
_REFUSED = ("completions", "responses", "messages", "audio", "images", "videos", "threads", "batches", "realtime")
_AZURE = ("/openai/deployments/{deployment}", "/openai/v1", "/openai")


def routes(gate: Gate, config: Config, stack: AsyncExitStack) -> list[Route]:
    upstream = Upstream(config.proxy, config.concurrent_streams) if config.proxy.upstream else None
    if upstream:
        stack.push_async_callback(upstream.close)

    def served(path: str, verb: str, method: str, kind: type[Protocol], handler: Handler) -> list[Route]:
        endpoint = Endpoint(gate, method, STREAM, partial(_handle, handler, kind, upstream), partial(_error, kind))
        prefixes = ("/v1", *(() if kind is Messages else _AZURE))
        return [Route(f"{each}/{path}", endpoint, methods=[verb], include_in_schema=each == "/v1") for each in prefixes]

    guardrail = Endpoint(gate, "Guardrail", VALIDATE, guard_for_litellm)
    return [
        *(route for path, kind in _GUARDED.items() for route in served(path, "POST", kind.method, kind, _guard)),
        *(route for path, how in _FORWARDED.items() for route in served(path, *how, _forward)),
        Route("/beta/litellm_basic_guardrail_api", guardrail, methods=["POST"]),
        *_refused_routes(),
    ]


def _refused_routes() -> list[Route]:
    async def refuse(request: Request) -> Response:
        cause = "DLOS cannot check this endpoint's answers, so it does not forward it; use one of "
        kind = Messages if request.url.path.startswith("/v1/messages") else ChatCompletions
        return _error(kind, CallFailedError(grpc.StatusCode.NOT_FOUND, cause + ", ".join(_GUARDED)))

    paths = [*(f"/v1/{name}" for name in _REFUSED), "/openai/"]
    verbs = ["GET", "POST", "DELETE"]
    return [Route(f"{path}{{rest:path}}", refuse, methods=verbs, include_in_schema=False) for path in paths]


async def _handle(handler: Handler, kind: type[Protocol], upstream: Upstream | None, call: Call) -> Response | None:
    if upstream is None:
        raise NotFoundError(_NO_UPSTREAM)
    writer = EventWriter(call.send)
    try:
        return await handler(kind, upstream, call, writer)
    except UpstreamError as error:
        body = kind.error(error.status, error.error)
        body |= {"error": error.error} if isinstance(error, ReportedError) else {}
        return None if writer.started else Response(json.dumps(body), error.status, media_type="application/json")
    finally:
        await writer.close()


async def _guard(kind: type[Protocol], upstream: Upstream, call: Call, writer: EventWriter) -> Response | None:
    runner, caller, request = call.app[Runner], call.caller, call.request

    async def ask(anew: bytes) -> bytes:
        async with upstream.forward(request, anew, again=True) as answer:
            if not answer.is_success:
                raise UpstreamError(f"answered with HTTP {answer.status_code}")
            return await body_of(answer)

    memory = Memory(runner.exchanges, caller, upstream.credentials(request))
    proxied, body = await read_call(kind, call.body, request.headers, runner, caller, memory, ask)
    async with upstream.forward(request, body) as answer:
        if not answer.is_success:
            return await relayed(answer)
        if proxied.protocol.streams and answer.headers.get("content-type", "").lower().startswith("text/event-stream"):
            rule_set, events = proxied.rule_set, Events(upstream, answer, kind.answer_name)
            known = {
                "rule_set": rule_set.name,
                "shadow": rule_set.shadow,
                "unchecked": [FACTS] * proxied.lacks_evidence,
            }
            relay = watch_stream if rule_set.shadow else enforce_stream
            await relay(
                proxied, replace(caller, timeout=None), events, writer, headers_of(answer) | verdict_headers(known)
            )
            await events.drain()
            return None
        whole = await body_of(answer)
    if proxied.protocol.streams:
        # It may be an error, which this raises.
        proxied.read_answer(whole)
        raise UpstreamError("did not answer a request for a stream with one")
    # The caller's timeout is for the checks, not for the upstream.
    return await enforced_answer(proxied, replace(caller, began=monotonic()), whole, headers_of(answer))


async def _forward(kind: type[Protocol], upstream: Upstream, call: Call, _: EventWriter) -> Response:
    body, exchanges = call.body, call.app[Runner].exchanges
    # The upstream would refuse reasoning that DLOS has sealed.
    may_be_sealed = kind is not ChatCompletions and SEALED.encode() in body
    if may_be_sealed and isinstance(document := read_json(body, EXACT_DECODER), dict):
        memory = Memory(exchanges, call.caller, upstream.credentials(call.request))
        await kind(document, memory, exchanges.book.chosen(call.caller, "").rule_set).restore()
        body = json.dumps(document).encode()
    async with upstream.forward(call.request, body) as answer:
        response = await relayed(answer)
    response.headers.update(verdict_headers({"decision": UNCHECKED}))
    return response


def _error(kind: type[Protocol], error: CallFailedError) -> Response:
    """With the keys that the protocol's clients read."""
    usual = error_response(error)
    fields = {"code": error.code.name, "message": str(error), "field": error.field, "param": error.field or None}
    fields["type"] = "invalid_request_error" if error.code is grpc.StatusCode.INVALID_ARGUMENT else "dlos_error"
    headers = {name: value for name, value in usual.headers.items() if not name.startswith("content-")}
    return JSONResponse(kind.error(usual.status_code, fields), usual.status_code, headers)
