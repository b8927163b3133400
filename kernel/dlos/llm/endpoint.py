"""Posts to a provider's API: retries, limits, and errors that name their cause."""

import asyncio
import json
import random
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import httpx2

from dlos.llm.chat import UNREADABLE, LlmError

_STATUSES = {401: "it did not accept the API key", 404: "it has no such model or route", 429: "it hit a rate limit"}
_PASSING, _MALFORMED = (408, 409, 429), (400, 422)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 60
_CONNECT_SECONDS, _CONNECTIONS = 10, 1000
_MAX_REPLY_BYTES = 32 * 2**20


class RefusedFieldError(LlmError):
    def __init__(self, name: str, status: int) -> None:
        super().__init__(f"it refused the parameter {name} (HTTP {status})")
        self.name = name


class Endpoint:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._client = httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=_CONNECTIONS),
        )

    async def post(self, body: Mapping[str, Any], retries: int, optional: Collection[str]) -> Any:
        """The caller sets the deadline. `optional` are the fields that the provider may refuse by name."""
        for left in range(retries, -1, -1):
            wait = _FIRST_WAIT_SECONDS * 2 ** (retries - left) * random.uniform(0.75, 1)
            try:
                async with self._client.stream("POST", self._url, json=body) as answer:
                    content = await content_of(answer, _MAX_REPLY_BYTES, _too_long)
            except httpx2.HTTPError:
                failure = LlmError("it could not be reached")
            else:
                if answer.is_success:
                    return _parsed(content)
                failure = _failure(answer.status_code, content, optional)
                if answer.status_code not in _PASSING and not answer.is_server_error:
                    break
                wait = _asked_wait(answer.headers) or wait
            if left:
                await asyncio.sleep(wait)
        raise failure

    async def close(self) -> None:
        await self._client.aclose()


async def content_of(answer: httpx2.Response, most_bytes: int, refusal: Callable[[int], Exception]) -> bytes:
    """Stops reading as soon as it is past the limit."""
    content = bytearray()
    async for chunk in answer.aiter_bytes():
        content += chunk
        if len(content) > most_bytes:
            raise refusal(most_bytes)
    return bytes(content)


def _too_long(most_bytes: int) -> LlmError:
    return LlmError(f"its reply had more than {most_bytes:,} bytes")


def _parsed(content: bytes) -> Any:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise LlmError(UNREADABLE) from None
    if isinstance(document, dict) and document.get("error"):
        raise LlmError("it reported an error in the place of a reply")
    return document


def _failure(status: int, content: bytes, optional: Collection[str]) -> LlmError:
    """Only a name that DLOS sent is repeated."""
    said = content[:2000].decode(errors="replace") if status in _MALFORMED else ""
    # A complaint that the cap is too high, or the prompt too long, names the field as well.
    if re.search("support|allowed|permitted|forbidden|unknown|unrecogni[sz]ed|unexpected|deprecated", said, re.I):
        for name in optional:
            if re.search(rf"\b{re.escape(name)}\b", said):
                return RefusedFieldError(name, status)
    return LlmError(f"{_STATUSES.get(status, 'it answered with an error')} (HTTP {status})")


def _asked_wait(headers: Mapping[str, str]) -> float:
    asked = headers.get("retry-after", "")
    return min(float(asked), _LONGEST_WAIT_SECONDS) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", asked) else 0
