"""Server-sent events: the upstream's chunks in, and ours out."""

import asyncio
import contextlib
import json
import time
import uuid
from collections.abc import AsyncIterator, Mapping

import httpx2
from starlette.datastructures import Headers
from starlette.types import Send

from dlos.features.proxy.reply import ENVELOPE_KEYS, NOT_CHAT, Json, choices_of
from dlos.features.proxy.upstream import Upstream, UpstreamError

# While text is held, a comment keeps proxies and clients from timing out.
_KEEP_ALIVE_SECONDS = 10
# The end of the body follows [DONE] at once, and reading it lets the connection be used again.
_DRAIN_SECONDS = 0.05


class ReportedError(UpstreamError):
    """The upstream's own error event, to be passed on as it is."""

    def __init__(self, event: Json) -> None:
        super().__init__("reported an error")
        self.event = event


class Chunks:
    def __init__(self, upstream: Upstream, answer: httpx2.Response) -> None:
        if not answer.headers.get("content-type", "").lower().startswith("text/event-stream"):
            raise UpstreamError("did not answer a request for a stream with one")
        self._upstream = upstream
        self._events = aiter(httpx2.EventSource(answer))
        self.done = False
        """Whether the upstream said that it was."""

    async def __aiter__(self) -> AsyncIterator[Json]:
        with self._upstream.failures():
            async for event in self._events:
                if event.data.startswith("[DONE]"):
                    self.done = True
                    return
                if event.data.strip():
                    yield _chunk(event.data)

    async def drain(self) -> None:
        with contextlib.suppress(TimeoutError, httpx2.HTTPError):
            async with asyncio.timeout(_DRAIN_SECONDS if self.done else 0):
                async for _ in self._events:
                    pass


def _chunk(data: str) -> Json:
    try:
        chunk = json.loads(data)
    except (ValueError, RecursionError):
        raise UpstreamError(NOT_CHAT) from None
    if not isinstance(chunk, dict):
        raise UpstreamError(NOT_CHAT)
    if chunk.get("error") or chunk.get("object") == "error":
        raise ReportedError({"error": chunk.get("error") or chunk})
    chunk["choices"] = choices_of({"choices": chunk.get("choices") or []})
    return chunk


class EventWriter:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._written_at = time.monotonic()
        self.started = False
        self.envelope: Json = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk", "model": ""}
        self.envelope["created"] = int(time.time())

    async def start(self, headers: Mapping[str, str]) -> None:
        own = {
            "content-type": "text/event-stream; charset=utf-8",
            "cache-control": "no-cache",
            "x-accel-buffering": "no",
        }
        self.started = True
        await self._send({"type": "http.response.start", "status": 200, "headers": Headers({**headers, **own}).raw})

    async def note(self, chunk: Json) -> None:
        """Our chunks carry the upstream's id and model."""
        self.envelope |= {key: chunk[key] for key in ENVELOPE_KEYS if chunk.get(key) and key != "usage"}
        if time.monotonic() - self._written_at > _KEEP_ALIVE_SECONDS:
            await self._write(": checking\n\n")

    async def choice(self, choice: Json) -> None:
        await self.event(self.envelope | {"choices": [choice]} | ({"dlos": choice["dlos"]} if "dlos" in choice else {}))

    async def event(self, document: Json) -> None:
        await self._write(f"data: {json.dumps(document)}\n\n")

    async def done(self) -> None:
        """The body stays open, because its end looks like a hang-up to whoever still has work to do."""
        await self._write("data: [DONE]\n\n")

    async def close(self) -> None:
        await self._send({"type": "http.response.body", "body": b""})

    async def _write(self, text: str) -> None:
        self._written_at = time.monotonic()
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": True})
