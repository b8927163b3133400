"""One way to ask, whichever provider answers."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from prometheus_client import Counter

from dlos.config import LlmSettings, api_key_from
from dlos.core.errors import DlosError
from dlos.llm.thinking import split_thinking
from dlos_sdk.calls import Tool
from dlos_sdk.v1.validate_pb2 import ToolCall

_CALLS = Counter("dlos_llm_calls", "Calls to the configured LLM", ["outcome"])

REFUSED = "it refused"
CUT_OFF = "its reply was cut off; raise llm.max_tokens"
UNREADABLE = "its reply was not in the provider's format; check llm.base_url"
BROKE_OFF = "its reply broke off before its end"
_WHOLE = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use")


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: str


class Answer(NamedTuple):
    text: str
    calls: Sequence[ToolCall] = ()


class LlmError(DlosError):
    """Its message completes "The LLM gave no text, because …". It never quotes the provider, who may quote us."""


class Chat(ABC):
    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings

    async def reply(
        self, system: str, messages: Sequence[Message], *, seconds: float, retries: int, tools: Sequence[Tool] = ()
    ) -> Answer:
        """The whole of its answer, without its thinking. `seconds` are for all tries together."""
        seconds, outcome = max(0, min(seconds, self.settings.timeout_seconds)), "failed"
        try:
            async with asyncio.timeout(seconds):
                document = await self._ask(system, messages, retries, tools)
            try:
                answer = self._read(document)
            except (AttributeError, LookupError, TypeError, ValueError):
                raise LlmError(UNREADABLE) from None
            answer = answer if tools else Answer(answer.text)
            _, text = split_thinking(answer.text)
            if not text.strip() and not answer.calls:
                raise LlmError("its reply was empty")
            outcome = "answered"
        except TimeoutError:
            raise LlmError(f"it gave no answer within {seconds:.3g} s") from None
        finally:
            _CALLS.labels(outcome).inc()
        return Answer(text.strip().encode(errors="replace").decode(), answer.calls)

    @abstractmethod
    async def _ask(self, system: str, messages: Sequence[Message], retries: int, tools: Sequence[Tool]) -> Any:
        """The provider's reply, as JSON."""

    @abstractmethod
    def _read(self, document: Any) -> Answer:
        """It need not check the reply's shape."""

    @abstractmethod
    async def close(self) -> None: ...

    @staticmethod
    def _schema_of(tool: Tool) -> Any:
        """Protobuf made every number a float, and providers refuse `"minItems": 1.0`."""
        text = json.dumps(tool.schema or {"type": "object", "properties": {}})
        return json.loads(text, parse_float=lambda digits: int(digits[:-2]) if digits.endswith(".0") else float(digits))


def api_key(settings: LlmSettings, usual_variable: str) -> str:
    """The provider's usual key is never sent to another address unasked. Some servers want any key at all."""
    if settings.base_url and not settings.api_key_env:
        return "none"
    return api_key_from(settings.api_key_env or usual_variable, f"llm.api_key_env (usually {usual_variable})")


def is_whole(finish_reason: object) -> bool:
    """Servers keep inventing reasons to break off, so only those that are known to mean an end are trusted."""
    return isinstance(finish_reason, str) and finish_reason.lower() in _WHOLE
