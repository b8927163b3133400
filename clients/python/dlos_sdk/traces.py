"""OpenTelemetry spans, for the kernel and plugins alike. Until `exporting` is entered, none of it is imported."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dlos_sdk.trace_export import Exporter

ENDPOINT_VARIABLE = "DLOS_PLUGIN_TRACES"
HEADER = "traceparent"

Attribute = str | int | float | bool

_NOTHING = nullcontext()
_exporter: "Exporter | None" = None


@contextmanager
def exporting(endpoint: str, service: str, sample: float) -> Iterator[None]:
    """`sample` is the share of the traces that begin here to keep. Raises ImportError without the extra `traces`."""
    from dlos_sdk.trace_export import Exporter

    global _exporter
    exporter = _exporter = Exporter(endpoint, service, sample)
    try:
        yield
    finally:
        _exporter = None
        exporter.close()


def span(name: str, carrier: Mapping[str, str] | None = None, **attributes: Attribute) -> AbstractContextManager[None]:
    """With a `carrier` of headers, it serves a call and continues that call's trace. Give it no user's text."""
    return _exporter.span(name, carrier, attributes) if _exporter else _NOTHING


def annotate(*, failed: bool = False, **attributes: Attribute) -> None:
    """Adds to the current span."""
    if _exporter:
        _exporter.annotate(attributes, failed=failed)


def trace_headers() -> dict[str, str]:
    """What continues the current span in another process or task."""
    return _exporter.headers() if _exporter else {}


def trace_endpoint() -> str | None:
    return _exporter.endpoint if _exporter else None
