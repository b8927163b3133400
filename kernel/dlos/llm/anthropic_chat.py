"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any

import anthropic

from dlos.config import LlmSettings
from dlos.llm.chat import CUT_OFF, REFUSED, UNREACHABLE, UNREADABLE, Answer, Chat, LlmError, Message
from dlos_sdk.calls import Tool
from dlos_sdk.v1.validate_pb2 import ToolCall


class AnthropicChat(Chat):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(settings)
        self._client = anthropic.AsyncAnthropic(
            # The SDK adds /v1 itself.
            base_url=(settings.base_url or "https://api.anthropic.com").removesuffix("/v1"),
            api_key=self._api_key("ANTHROPIC_API_KEY"),
            timeout=settings.timeout_seconds,
            open_telemetry=False,
        )
        # The SDK imports this at its first use, which would stall the event loop.
        _ = self._client.messages

    async def _ask(self, system: str, messages: Sequence[Message], retries: int, tools: Sequence[Tool]) -> Answer:
        turns: list[Any] = list(messages)
        declared: list[Any] = [
            {"name": t.name, "description": t.description, "input_schema": self._schema_of(t)} for t in tools
        ]
        try:
            reply = await self._client.with_options(max_retries=retries).messages.create(
                model=self.settings.model,
                system=system,
                messages=turns,
                max_tokens=self.settings.max_tokens,
                tools=declared or anthropic.omit,
                extra_body=self.settings.options,
            )
            text, reason = "".join(block.text for block in reply.content if block.type == "text"), reply.stop_reason
            calls = [
                ToolCall(id=block.id, name=block.name, arguments=json.dumps(block.input, ensure_ascii=False))
                for block in reply.content
                if block.type == "tool_use" and tools
            ]
        except anthropic.APIStatusError as error:
            raise LlmError.of_status(error.status_code) from None
        except anthropic.APITimeoutError:
            raise TimeoutError from None
        except anthropic.APIConnectionError:
            raise LlmError(UNREACHABLE) from None
        # The SDK does not check a reply's shape.
        except (anthropic.AnthropicError, AttributeError, TypeError, ValueError):
            raise LlmError(UNREADABLE) from None
        if reason not in ("end_turn", "stop_sequence", "tool_use"):
            raise LlmError(REFUSED if reason == "refusal" else CUT_OFF)
        return Answer(text, calls)

    async def close(self) -> None:
        await self._client.close()
