"""Makes spans, and sends them as OTLP over HTTP from a thread and a bounded queue, so that no call waits for it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

from opentelemetry import context, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from dlos_sdk.traces import HEADER, Attribute

# A plugin is killed, not stopped, so it loses what it has not sent.
_SEND_EVERY_MS = 500
_FLUSH_SECONDS = 2
_W3C = TraceContextTextMapPropagator()


class Exporter:
    """Its provider is not the global one, through which a library might record prompts."""

    def __init__(self, endpoint: str, service: str, sample: float) -> None:
        parts = urlsplit(endpoint)
        self.endpoint = endpoint if parts.path.strip("/") else parts._replace(path="/v1/traces").geturl()
        resource = Resource.create()
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: service}))
        self._provider = TracerProvider(ParentBasedTraceIdRatio(sample), resource, shutdown_on_exit=False)
        sender = BatchSpanProcessor(OTLPSpanExporter(self.endpoint), schedule_delay_millis=_SEND_EVERY_MS)
        self._provider.add_span_processor(sender)
        self._tracer = self._provider.get_tracer("dlos")

    @contextmanager
    def span(self, name: str, carrier: Mapping[str, str] | None, attributes: Mapping[str, Attribute]) -> Iterator[None]:
        if carrier is None and not trace.get_current_span().get_span_context().is_valid:
            # Work that no call waits for, such as a shadow's, would give a trace for each of its steps.
            yield
            return
        # Not `tracestate` or `baggage`, which are a caller's free text.
        parent = None if carrier is None else _W3C.extract({HEADER: carrier.get(HEADER, "")})
        kind = trace.SpanKind.INTERNAL if carrier is None else trace.SpanKind.SERVER
        span = self._tracer.start_span(name, parent, kind, _named(attributes))
        before = context.get_current()
        context.attach(trace.set_span_in_context(span))
        try:
            yield
        except Exception as error:
            # Its message may quote the text that caused it.
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            raise
        finally:
            # `detach` fails if the span ends in another task than it began in, as a stream's can.
            context.attach(before)
            span.end()

    def annotate(self, attributes: Mapping[str, Attribute], *, failed: bool) -> None:
        span = trace.get_current_span()
        span.set_attributes(_named(attributes))
        if failed:
            span.set_status(trace.StatusCode.ERROR)

    def headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        _W3C.inject(headers)
        return headers

    def close(self) -> None:
        # The provider takes no timeout, and would wait half a minute for a dead collector.
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(_FLUSH_SECONDS)


def _named(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    return {name if "." in name else f"dlos.{name}": value for name, value in attributes.items()}
