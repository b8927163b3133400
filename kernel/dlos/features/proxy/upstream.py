"""The API that calls are forwarded to."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import quote

import httpx2
from starlette.requests import Request
from starlette.responses import Response

from dlos.api.access import secrets_offered
from dlos.calls.key_ring import KEY_FORM
from dlos.config import ProxySettings, api_key_from
from dlos.core.errors import BadRequestError
from dlos.features.proxy.errors import UpstreamError
from dlos.llm.endpoint import content_of

_CONNECT_SECONDS = 10
# What belongs to one connection, or to a body that is decoded here.
_OWN_HEADERS = frozenset(
    (
        *(
            "connection",
            "keep-alive",
            "proxy-authenticate",
            "proxy-authorization",
            "te",
            "trailer",
            "upgrade",
            "expect",
        ),
        *("transfer-encoding", "host", "accept-encoding", "content-length", "content-encoding", "content-type"),
        *("cookie", "set-cookie", "date", "server", "etag", "alt-svc", "strict-transport-security"),
    )
)
MAX_ANSWER_BYTES = 256 * 2**20


class Upstream:
    def __init__(self, settings: ProxySettings, connections: int) -> None:
        self._base = settings.upstream or ""
        self._seconds = settings.timeout_seconds
        self._key = api_key_from(settings.api_key_env, "proxy.api_key_env") if settings.api_key_env else None
        self._client = httpx2.AsyncClient(
            timeout=httpx2.Timeout(self._seconds, connect=min(self._seconds, _CONNECT_SECONDS)),
            limits=httpx2.Limits(max_connections=connections, max_keepalive_connections=connections),
        )

    def credentials(self, request: Request) -> list[str]:
        """All that says whose call it is."""
        return [self._key or "", *secrets_offered(request.headers)]

    @asynccontextmanager
    async def forward(self, request: Request, body: bytes, *, again: bool = False) -> AsyncIterator[httpx2.Response]:
        """Leaving it closes the connection of an unfinished answer, which is how an LLM server is told to stop."""
        passed = (pair for pair in request.headers.raw if _is_passed_on(pair[0].decode("latin-1")))
        # A DLOS key stays here, whichever header the client put it into.
        headers = httpx2.Headers([pair for pair in passed if not KEY_FORM.search(pair[1].decode("latin-1"))])
        if body:
            headers["content-type"] = "application/json"
        # A second request under one key would get the first one's answer.
        if again:
            headers.pop("idempotency-key", None)
        address, key_header = self._address(request)
        if self._key:
            headers.pop("authorization", None)
            headers[key_header] = f"Bearer {self._key}" if key_header == "authorization" else self._key
        url = httpx2.URL(address, query=request.scope["query_string"] or None)
        # Not built by the client, which would add the cookies that the upstream gave to another caller.
        outgoing = httpx2.Request(
            request.method, url, headers=headers, content=body, extensions={"timeout": self._client.timeout.as_dict()}
        )
        with self.failures():
            answer = await self._client.send(outgoing, stream=True)
            try:
                yield answer
            finally:
                await answer.aclose()

    def _address(self, request: Request) -> tuple[str, str]:
        """With the header that takes its key. Anthropic's and Azure's clients know their server without its /v1."""
        path, root = _path_of(request), self._base.removesuffix("/v1")
        if path.startswith("/openai/"):
            return root.removesuffix("/openai") + path, "api-key"
        if path.startswith("/v1/messages") or "anthropic-version" in request.headers:
            return root + path, "x-api-key"
        return self._base + path.removeprefix("/v1"), "authorization"

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise UpstreamError("cannot be reached; check proxy.upstream") from None
        except httpx2.TimeoutException:
            raise UpstreamError(f"sent nothing for {self._seconds:g} s", 504) from None
        except httpx2.HTTPError as error:
            raise UpstreamError(f"broke off its answer ({type(error).__name__})") from None

    async def close(self) -> None:
        await self._client.aclose()


async def body_of(answer: httpx2.Response) -> bytes:
    return await content_of(
        answer, MAX_ANSWER_BYTES, lambda most: UpstreamError(f"answered with more than {most:,} bytes")
    )


def headers_of(answer: httpx2.Response) -> dict[str, str]:
    pairs = ((name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in answer.headers.raw)
    return {name: value for name, value in pairs if _is_passed_on(name)}


async def relayed(answer: httpx2.Response) -> Response:
    """As it is. A client that followed a redirect would go around DLOS."""
    if httpx2.codes.is_redirect(answer.status_code):
        raise UpstreamError("answered with a redirect; set proxy.upstream to its final address")
    return Response(await body_of(answer), answer.status_code, headers_of(answer), answer.headers.get("content-type"))


def _path_of(request: Request) -> str:
    """A name in it must not lead to another of the upstream's routes."""
    for key, name in request.path_params.items():
        if {"", ".", ".."} & set(name.split("/")):
            raise BadRequestError(key, f"is no {key}'s name")
    template: str = request.scope["route"].path_format
    return template.format_map({key: quote(name, safe="") for key, name in request.path_params.items()})


def _is_passed_on(name: str) -> bool:
    return name not in _OWN_HEADERS and not name.startswith(("dlos-", "access-control-"))
