"""The kernel's traces, which only its own settings turn on. Spans hold ids, names and numbers, never users' text."""

from contextlib import AbstractContextManager, nullcontext

from dlos.config import TraceSettings
from dlos.extras import require_extra
from dlos_sdk.traces import annotate, exporting, span, trace_headers

__all__ = ["annotate", "span", "start_traces", "trace_headers"]


def start_traces(settings: TraceSettings) -> AbstractContextManager[None]:
    """Leaving it sends what is left, for two seconds at most."""
    if not settings.endpoint:
        return nullcontext()
    require_extra("traces", "traces.endpoint")
    return exporting(settings.endpoint, "dlos", settings.sample)
