"""What all outside sources share: a rate limit, a cache, retries within the deadline, and errors that hold no key."""

import asyncio
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any

import httpx2
from aiolimiter import AsyncLimiter
from cachetools import TTLCache

from dlos.config import OutsideSource, api_key_from
from dlos.features.knowledge.chunk import Chunk

_MAX_ANSWER_BYTES = 8 * 2**20
_CACHED_CHARACTERS = 16 * 2**20
_TRIES, _FIRST_PAUSE = 3, 0.25
_PASSING = (429, 500, 502, 503, 504)
_LONGEST_PAUSE = 3600
_MAX_CAUSE = 200


class SourceError(Exception):
    """Its message completes "The source failed: …"."""


class BusyError(SourceError):
    """Asking again later can help."""


@dataclass(frozen=True)
class Page:
    name: str
    chunks: Sequence[Chunk]


@dataclass(frozen=True)
class Question:
    """Screened, so all of it may be sent."""

    tenant: str
    text: str
    keywords: str
    """Only letters, digits and spaces, in lower case, so that no search engine finds an operator in it."""
    names: str
    """The keywords that name something."""
    deadline: float


class Service(ABC):
    USUAL_URL = ""
    USUAL_RATE: float
    AT_ONCE = 4

    def __init__(self, name: str, settings: OutsideSource) -> None:
        self.settings = settings
        variable = settings.api_key_env
        self.key = api_key_from(variable, f"knowledge.sources.{name}.api_key_env") if variable else ""
        rate = settings.requests_per_second or self.USUAL_RATE
        self._rate = AsyncLimiter(max(rate, 1), max(rate, 1) / rate)
        self._turns = asyncio.Semaphore(self.AT_ONCE)
        self._quiet_until, self._quiet_cause = 0.0, ""
        self._cache: TTLCache[Hashable, list[Page]] = TTLCache(
            _CACHED_CHARACTERS, settings.cache_seconds, getsizeof=_size
        )
        agent = f"DLOS/{version('dlos')}" + (f" ({settings.contact})" if settings.contact else "")
        # No redirect is followed, since a claim and a key may go only where the operator said.
        self._client = httpx2.AsyncClient(headers={"User-Agent": agent}, timeout=None)

    @abstractmethod
    async def search(self, question: Question) -> list[Page]:
        """Raises SourceError."""

    def vet(self, status: int, answer: Any) -> None:
        """Raises if the service says that the request failed."""
        if status != 200:
            said = answer.get("error") or answer.get("message") if isinstance(answer, dict) else ""
            cause = f"it answered HTTP {status}" + (f": {said}" if said else "")
            raise BusyError(cause) if status in _PASSING else SourceError(cause)

    async def cached(self, key: Hashable, fetch: Callable[[], Awaitable[list[Page]]]) -> list[Page]:
        if (pages := self._cache.get(key)) is None:
            try:
                pages = await fetch()
            except (LookupError, TypeError, AttributeError):
                raise SourceError("its answer does not have the documented shape") from None
            if _size(pages) <= _CACHED_CHARACTERS:
                self._cache[key] = pages
        return pages

    async def request(self, method: str, deadline: float, **parts: Any) -> Any:
        tried = 0
        while True:
            tried += 1
            async with self._turns:
                if self._quiet_until >= deadline:
                    seconds = self._quiet_until - time.monotonic()
                    raise SourceError(f"{self._quiet_cause}; it is left alone for another {seconds:.0f} s")
                await asyncio.sleep(self._quiet_until - time.monotonic())
                await self._rate.acquire()
                headers: Mapping[str, str] = {}
                try:
                    status, headers, answer = await self._send(method, parts)
                    self.vet(status, answer)
                except SourceError as error:
                    cause = (str(error).replace(self.key, "…") if self.key else str(error))[:_MAX_CAUSE].rstrip(".")
                    if isinstance(error, BusyError):
                        pause = _asked_pause(headers.get("retry-after", "")) or _FIRST_PAUSE * 2 ** (tried - 1)
                        self._quiet_until, self._quiet_cause = time.monotonic() + min(pause, _LONGEST_PAUSE), cause
                    if tried == _TRIES or not isinstance(error, BusyError):
                        raise SourceError(cause) from None
                else:
                    if answer is None:
                        raise SourceError("its answer is not JSON")
                    return answer

    async def close(self) -> None:
        await self._client.aclose()

    async def _send(self, method: str, parts: dict[str, Any]) -> tuple[int, Mapping[str, str], Any]:
        url = httpx2.URL(self.settings.url or self.USUAL_URL).copy_merge_params(parts.get("params", {}))
        body = bytearray()
        try:
            async with self._client.stream(
                method, url, json=parts.get("json"), headers=parts.get("headers")
            ) as response:
                async for part in response.aiter_bytes():
                    body += part
                    if len(body) > _MAX_ANSWER_BYTES:
                        raise SourceError(f"its answer is larger than {_MAX_ANSWER_BYTES >> 20} MiB")
        except httpx2.RequestError as error:
            raise BusyError(f"it cannot be reached ({type(error).__name__})") from None
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = None
        return response.status_code, response.headers, answer


def clean(text: str) -> str:
    """JSON can hold half of a character, which no message can."""
    return re.sub("[\ud800-\udfff\x00\r]", "", text)


def _size(pages: list[Page]) -> int:
    return 500 + sum(100 + len(chunk.text) for page in pages for chunk in page.chunks)


def _asked_pause(header: str) -> float:
    try:
        return (
            float(header) if header.isdecimal() else (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return 0
