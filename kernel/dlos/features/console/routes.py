"""Serves the console's files. They hold no data, so they need no key; the page calls the API like any client."""

import gzip
import hashlib
from contextlib import AsyncExitStack
from functools import cache, partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dlos.api.gate import Gate
from dlos.config import Config

_FOLDER = Path(__file__).with_name("built")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    *("default-src 'none'", "script-src 'self'", "style-src 'self'", "img-src 'self'", "connect-src 'self'"),
    *("base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"),
    # The browser then refuses every way of turning a string into markup.
    *("require-trusted-types-for 'script'", "trusted-types 'none'"),
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    # Asked for again each time, so that an upgrade shows at once.
    "Cache-Control": "no-cache",
    "Vary": "Accept-Encoding",
}


def routes(gate: Gate, config: Config, stack: AsyncExitStack) -> list[Route]:
    paths = {"/" if file.suffix == ".html" else f"/console/{file.name}": file for file in _FOLDER.iterdir()}
    return [Route(path, partial(_serve, file), include_in_schema=False) for path, file in sorted(paths.items())]


async def _serve(file: Path, request: Request) -> Response:
    plain, packed, tag = _read(file)
    headers, kind = _HEADERS | {"ETag": tag}, _TYPES.get(file.suffix, "text/plain")
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, headers=headers | {"Content-Encoding": "gzip"}, media_type=kind)
    return Response(plain, headers=headers, media_type=kind)


@cache
def _read(file: Path) -> tuple[bytes, bytes, str]:
    content = file.read_bytes()
    return content, gzip.compress(content, 6), f'W/"{hashlib.sha256(content).hexdigest()[:32]}"'
