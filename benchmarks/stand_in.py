"""A local server that answers in the place of an LLM provider, as it is told to. For benchmarks and tests."""

import json
import select
import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
_ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": "small"}


@dataclass
class Call:
    path: str
    headers: Message
    body: Any
    hung_up: threading.Event = field(default_factory=threading.Event)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "StandIn"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.call = Call(self.path, self.headers, json.loads(body) if body else None)
        self.server.calls.append(self.call)
        try:
            (self.server.script.popleft() if self.server.script else whole({"error": "no script"}, 500))(self)
        except ConnectionError:
            self.call.hung_up.set()

    do_GET = do_POST

    def start(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


Step = Callable[[Handler], object]


class StandIn(ThreadingHTTPServer):
    """Each call takes the next step of `script`."""

    daemon_threads = True

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script: deque[Step] = deque()
        self.calls: list[Call] = []

    def will(self, *steps: Step) -> None:
        self.script, self.calls = deque(steps), []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def whole(document: Any, status: int = 200, **headers: str) -> Step:
    def step(handler: Handler) -> None:
        body = json.dumps(document).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        handler.start(status, {"content-type": "application/json", "content-length": str(len(body))} | named)
        handler.wfile.write(body)

    return step


def completion(*messages: str | Json, finish_reason: str = "stop", **extra: Any) -> Step:
    choices = [
        {
            "index": index,
            "message": {"role": "assistant"} | ({"content": message} if isinstance(message, str) else message),
            "finish_reason": finish_reason,
        }
        for index, message in enumerate(messages)
    ]
    return whole(_ENVELOPE | {"object": "chat.completion", "choices": choices, "usage": USAGE} | extra)


def anthropic_message(text: str, stop_reason: str = "end_turn") -> Step:
    content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}, {"type": "text", "text": text}]
    usage = {"input_tokens": 1, "output_tokens": 1}
    return whole({"id": "msg_1", "type": "message", "content": content, "stop_reason": stop_reason, "usage": usage})


def stall(handler: Handler) -> None:
    """Sends nothing until the client hangs up."""
    if select.select([handler.connection], [], [], 60)[0]:
        handler.call.hung_up.set()
    handler.close_connection = True


def chunk(delta: str | Json, finish_reason: str | None = None, index: int = 0) -> Json:
    choice = {"index": index, "delta": {"content": delta} if isinstance(delta, str) else delta}
    return _ENVELOPE | {"object": "chat.completion.chunk", "choices": [choice | {"finish_reason": finish_reason}]}


def chunks_of(text: str, size: int = 4) -> list[Json]:
    return [chunk(text[start : start + size]) for start in range(0, len(text), size)]


def events(items: Iterable[Json | Step], *, done: bool = True, named: bool = False) -> Step:
    """A stream. Without `done`, the connection breaks at its end. One of `named` events has no [DONE]."""

    def step(handler: Handler) -> None:
        def write(data: str, opening: str = "") -> None:
            event = f"{opening}data: {data}\n\n".encode()
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

        handler.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for item in items:
            if callable(item):
                item(handler)
            else:
                write(json.dumps(item), f"event: {item['type']}\n" if named else "")
        handler.close_connection = not done
        if done and not named:
            write("[DONE]")
        if done:
            handler.wfile.write(b"0\r\n\r\n")

    return step
