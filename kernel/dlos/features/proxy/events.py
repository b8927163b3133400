"""Server-sent events: the upstream's in, and ours out."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Iterable, Mapping

import httpx2
from starlette.datastructures import Headers
from starlette.types import Send

from dlos.calls.limits import MAX_MESSAGE_BYTES
from dlos.features.proxy.errors import ReportedError, UpstreamError, in_another_format
from dlos.features.proxy.upstream import MAX_ANSWER_BYTES, Upstream
from dlos.text.transcript import Json

# While the model thinks or text is held, a comment keeps proxies and clients from timing out.
_KEEP_ALIVE_SECONDS = 10
# The end of the body follows the last event at once, and reading it lets the connection be used again.
_DRAIN_SECONDS = 0.05
_OWN_HEADERS = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}


class Events:
    def __init__(self, upstream: Upstream, answer: httpx2.Response, expected: str) -> None:
        self._upstream = upstream
        self._events = aiter(httpx2.EventSource(answer, MAX_MESSAGE_BYTES))
        self._expected = expected
        self.done = False
        """Whether the upstream said that it was."""

    async def __aiter__(self) -> AsyncIterator[Json]:
        size = 0
        with self._upstream.failures():
            async for event in self._events:
                if event.data.startswith("[DONE]"):
                    self.done = True
                    return
                if (size := size + len(event.data)) > MAX_ANSWER_BYTES:
                    raise UpstreamError(f"answered with more than {MAX_ANSWER_BYTES:,} bytes")
                if event.data.strip():
                    yield self._parsed(event.data, event.event)

    async def drain(self) -> None:
        with contextlib.suppress(TimeoutError, httpx2.HTTPError):
            async with asyncio.timeout(_DRAIN_SECONDS if self.done else 0):
                async for _ in self._events:
                    pass

    def _parsed(self, data: str, name: str) -> Json:
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            raise in_another_format(self._expected)
        if event.get("error") or "error" in (name, event.get("object"), event.get("type")):
            raise ReportedError(event.get("error") or event)
        return event


class EventWriter:
    def __init__(self, send: Send, keep_alive_seconds: float = _KEEP_ALIVE_SECONDS) -> None:
        self._send = send
        self._keep_alive_seconds = keep_alive_seconds
        self._written_at = time.monotonic()
        self._names_events = False
        self._timer: asyncio.Task[None] | None = None

    @property
    def started(self) -> bool:
        return self._timer is not None

    async def start(self, headers: Mapping[str, str], *, names_events: bool) -> None:
        self._names_events, self._written_at = names_events, time.monotonic()
        self._timer = asyncio.create_task(self._keep_alive())
        raw = Headers({**headers, **_OWN_HEADERS}).raw
        await self._send({"type": "http.response.start", "status": 200, "headers": raw})

    async def write(self, events: Iterable[Json | str]) -> None:
        """The body stays open, because its end looks like a hang-up to whoever still has work to do."""
        if text := "".join(map(self._spelled, events)):
            await self._write(text)

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            await self._send({"type": "http.response.body", "body": b""})

    def _spelled(self, event: Json | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = event.get("type") if self._names_events else None
        opening = f"event: {name}\n" if isinstance(name, str) and name.isprintable() else ""
        return f"{opening}data: {json.dumps(event)}\n\n"

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(self._written_at + self._keep_alive_seconds - time.monotonic())
            if time.monotonic() - self._written_at >= self._keep_alive_seconds:
                await self._write(": waiting\n\n")

    async def _write(self, text: str) -> None:
        self._written_at = time.monotonic()
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": True})
