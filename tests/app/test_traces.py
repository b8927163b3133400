"""A real server sends its spans to a small OTLP receiver."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from benchmarks.stand_in import StandIn, chunk, chunks_of, events
from dlos.config import TraceSettings
from dlos.traces import span, start_traces
from dlos_sdk import CheckRequest, CheckResponse, Decision, ValidateRequest
from dlos_sdk.v1.checker_pb2_grpc import CheckerServiceStub
from dlos_sdk.v1.validate_service_pb2_grpc import ValidateServiceStub

PUPPET = "extends = []\n[checkers.puppet]"
CALLER = "00f067aa0ba902b7"
SECRET = "Zanzibar"
DIRECT = {"no_proxy": "127.0.0.1"}


class Collector(ThreadingHTTPServer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if self.path == "/v1/traces":
                self.server.bodies.append(body)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.bodies, self.url = [], f"http://127.0.0.1:{self.server_port}"

    def spans(self):
        """Each with its service."""
        for body in list(self.bodies):
            for sender in ExportTraceServiceRequest.FromString(body).resource_spans:
                service = attributes(sender.resource)["service.name"]
                yield from ((service, each) for scope in sender.scope_spans for each in scope.spans)

    def trace(self, trace_id):
        return {each.name: each for _, each in self.spans() if each.trace_id.hex() == trace_id}


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


def parents(spans):
    names = {each.span_id.hex(): name for name, each in spans.items()} | {CALLER: "caller"}
    return {name: names.get(each.parent_span_id.hex()) for name, each in spans.items()}


def headers(trace_id, flags="01"):
    return {"traceparent": f"00-{trace_id}-{CALLER}-{flags}", "tracestate": f"a={SECRET}", "baggage": f"a={SECRET}"}


@pytest.fixture
def collector(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Collector() as running:
        threading.Thread(target=running.serve_forever, args=(0.02,)).start()
        yield running
        running.shutdown()


def test_a_trace_runs_through_the_kernel_and_a_plugin_and_holds_no_text(collector, start_server, eventually):
    sound, failing, refused, unsampled, proxied = (token_hex(16) for _ in range(5))
    request = {"output": f"{SECRET} is an island.", "session_id": SECRET}
    config, key = f'traces.endpoint = "{collector.url}"', {"OTEL_EXPORTER_OTLP_HEADERS": "authorization=hunter2"}
    with StandIn() as llm, start_server(f'{config}\nproxy.upstream = "{llm.url}"', env=key, default=PUPPET) as server:

        def post(sent, **fields):
            return server.http.post("/v1/validate", json=request | fields, headers=sent)

        assert post(headers(unsampled, "00")).is_success
        answer = post(headers(sound), metadata={"do": "entail", "pairs": [[SECRET, SECRET]]}).json()
        assert SECRET in post(headers(refused), rule_set=SECRET).text
        with grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
            raising = ValidateRequest(**request, metadata={"do": "raise"})
            assert SECRET in str(ValidateServiceStub(channel).Validate(raising, metadata=(*headers(failing).items(),)))
        environment = post({"traceparent": SECRET}, metadata={"do": "environment"}).text
        assert collector.url in environment and "hunter2" not in environment
        llm.will(events([*chunks_of(request["output"]), chunk({}, "stop")]))
        chat = {"model": SECRET, "stream": True, "messages": [{"role": "user", "content": SECRET}]}
        assert SECRET in server.http.post("/v1/chat/completions", json=chat, headers=headers(proxied)).text
        eventually(lambda: "plugin puppet" in collector.trace(failing))
        assert list(server.client.validate_stream([f"{SECRET} is one. ", "It is."]))

    spans = collector.trace(sound)
    assert parents(spans) == {
        "Validate": "caller",
        "analysis": "Validate",
        "check puppet": "Validate",
        "plugin puppet": "check puppet",
        "host Entail": "check puppet",
        "commit": "Validate",
    }
    assert attributes(spans["commit"])["dlos.request_id"] == answer["request_id"]
    assert attributes(spans["check puppet"])["dlos.status"] == "ok"
    assert {(service, each.name == "plugin puppet") for service, each in collector.spans()} == {
        ("dlos", False),
        ("dlos-puppet", True),
    }
    failed = {name for name, each in collector.trace(failing).items() if each.status.code == Status.STATUS_CODE_ERROR}
    assert failed == {"check puppet", "plugin puppet"}
    assert attributes(collector.trace(refused)["Validate"])["error.type"] == "BadRequestError"
    assert not collector.trace(unsampled)
    assert parents(collector.trace(proxied))["check puppet"] == "ChatCompletions"
    # The stream came last, so only the flush at the stop can have sent it.
    (stream,) = (each for _, each in collector.spans() if each.name == "ValidateStream")
    assert parents(collector.trace(stream.trace_id.hex()))["commit"] == "ValidateStream"
    assert not any(SECRET.encode() in body for body in collector.bodies)


@pytest.mark.parametrize(("sample", "least", "most"), [(0, 0, 0), (0.25, 150, 350), (1, 1000, 1000)])
def test_the_sample_is_a_share_of_whole_calls(collector, sample, least, most):
    with start_traces(TraceSettings(endpoint=collector.url, sample=sample)):
        for _ in range(1000):
            with span("call", {}), span("step"):
                pass
        with span("outside any call"):
            pass
    names = [each.name for _, each in collector.spans()]
    assert least <= names.count("call") == len(names) / 2 <= most


def test_a_collector_that_never_answers_holds_up_no_call_and_no_stop(start_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        config = f'traces.endpoint = "http://127.0.0.1:{silent.getsockname()[1]}"'
        # Whatever waited for an export would wait an hour.
        patient = DIRECT | {"OTEL_EXPORTER_OTLP_TIMEOUT": "3600", "OTEL_BSP_MAX_QUEUE_SIZE": "8"}
        with start_server(config, env=patient | {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2"}, default=PUPPET) as server:
            server.client.validate("Fine.")
            with silent.accept()[0]:
                assert {server.client.validate("Fine.", timeout=60).decision for _ in range(20)} == {
                    Decision.DECISION_PASS
                }
                server.process.terminate()
                assert server.process.wait(20) == 0
        assert server.log.count("Queue full") in (1, 2)


def test_variables_alone_turn_nothing_on(collector, start_server):
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_TRACES_EXPORTER": "otlp"}
    variables |= {"DLOS_PLUGIN_TRACES": collector.url, "PYTHONPROFILEIMPORTTIME": "1"}
    config = 'plugins = { log_output = true, sources.puppet.pass_env = ["PYTHONPROFILEIMPORTTIME"] }'
    with start_server(config, env=variables, default=PUPPET) as server:
        assert server.http.post("/v1/validate", json={"output": "Fine."}, headers=headers(token_hex(16))).is_success
    assert "dlos.traces" in server.log
    assert "dlos_sdk.traces" in "".join(event["text"] for event in server.events("plugin output"))
    assert "opentelemetry" not in server.log
    assert not collector.bodies


def test_a_plugin_without_the_extra_works_on(collector, plugin_env, tmp_path):
    (tmp_path / "opentelemetry.py").write_text("raise ImportError")
    variables = {"PYTHONPATH": f"{tmp_path}:{plugin_env['PYTHONPATH']}", "DLOS_PLUGIN_TRACES": collector.url}
    variables["DLOS_PLUGIN_ADDRESS"] = address = f"unix:{tmp_path.parent}/plugin"
    program = [sys.executable, "-m", "dlos_sdk.serve", "puppet"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        subprocess.Popen(program, env=os.environ | variables, start_new_session=True, text=True, **pipes) as plugin,
        grpc.insecure_channel(address) as channel,
    ):
        answer = CheckerServiceStub(channel).Check(CheckRequest(), wait_for_ready=True, timeout=60)
        assert answer == CheckResponse()
        assert "install dlos-sdk[traces]" in plugin.communicate()[1]
