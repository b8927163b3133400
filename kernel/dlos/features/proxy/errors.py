"""How an upstream can fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dlos.text.transcript import Json


class UpstreamError(Exception):
    def __init__(self, cause: str, status: int = 502) -> None:
        super().__init__(f"the upstream {cause}")
        self.status = status
        self.error: Json = {"message": str(self), "type": "upstream_error", "code": "UPSTREAM_FAILED"}


class UnreadableError(UpstreamError):
    """The answer is in the protocol, but DLOS cannot judge it. Shadow mode passes it on."""


class ReportedError(UpstreamError):
    """The upstream's own error, inside an answer whose status was 200. It is passed on."""

    def __init__(self, error: Any) -> None:
        error = error if isinstance(error, dict) else {"message": str(error)}
        code = error.get("code")
        super().__init__("reported an error", code if isinstance(code, int) and 400 <= code < 600 else 502)
        self.error = error


def in_another_format(expected: str, kind: type[UpstreamError] = UpstreamError) -> UpstreamError:
    return kind(f"answered with something other than {expected}; check proxy.upstream")


@contextmanager
def reading(expected: str) -> Iterator[None]:
    """So that an adapter need not test the type of every field."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise in_another_format(expected, UnreadableError) from None
