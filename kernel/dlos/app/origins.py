"""Keeps web pages of other origins out, also those whose name has been pointed at this machine."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

import grpc
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from dlos.api.addresses import is_loopback
from dlos.api.gate import CallFailedError, Gate
from dlos.api.http_io import error_response


@dataclass(frozen=True, eq=False)
class SameOrigin:
    app: ASGIApp
    gate: Gate | None
    """None where no key is ever asked for."""
    hosts: Collection[str]
    """Further names under which the server is reached, in lower case."""
    on_loopback: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        cause = self._objection(Headers(scope=scope), scope["path"])
        app = error_response(CallFailedError(grpc.StatusCode.PERMISSION_DENIED, cause)) if cause else self.app
        await app(scope, receive, send)

    def _objection(self, headers: Headers, path: str) -> str:
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        # A page that has rebound its name has no key, so the name only matters where none is needed.
        watched = (self.on_loopback or self.hosts) and not (self.gate and self.gate.asks_for_keys)
        if watched and not is_loopback(name := _name(f"//{host}")) and name not in self.hosts:
            return "Host: the server does not know this name; add it to access.hosts"
        if (
            origin is not None
            and origin.partition("://")[2].lower() != host.lower()
            and _name(origin) not in self.hosts
        ):
            return "Origin: a page of another origin may not call DLOS"
        # An image or a link sends no Origin.
        if origin is None and path != "/" and headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return "Sec-Fetch-Site: a page of another origin may not call DLOS"
        return ""


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
