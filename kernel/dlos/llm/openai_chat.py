"""OpenAI, and servers that speak its protocol: vLLM, Ollama, llama.cpp."""

from collections.abc import Sequence
from typing import Any

import openai

from dlos.config import LlmSettings
from dlos.llm.chat import CUT_OFF, REFUSED, UNREACHABLE, UNREADABLE, Answer, Chat, LlmError, Message
from dlos_sdk.calls import Tool
from dlos_sdk.v1.validate_pb2 import ToolCall


class OpenAiChat(Chat):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(settings)
        self._client = openai.AsyncOpenAI(
            # Always given, or the environment could send users' text somewhere else.
            base_url=settings.base_url or "https://api.openai.com/v1",
            api_key=self._api_key("OPENAI_API_KEY"),
            timeout=settings.timeout_seconds,
        )
        # The SDK imports this at its first use, which would stall the event loop.
        _ = self._client.chat.completions

    async def _ask(self, system: str, messages: Sequence[Message], retries: int, tools: Sequence[Tool]) -> Answer:
        turns: list[Any] = [{"role": "system", "content": system}, *messages]
        declared: list[Any] = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": self._schema_of(t)},
            }
            for t in tools
        ]
        try:
            completion = await self._client.with_options(max_retries=retries).chat.completions.create(
                model=self.settings.model,
                messages=turns,
                max_completion_tokens=self.settings.max_tokens,
                tools=declared or openai.omit,
                extra_body=self.settings.options,
            )
            choice = completion.choices[0]
            text, refusal, reason = choice.message.content or "", choice.message.refusal, choice.finish_reason
            calls = [
                ToolCall(id=call.id, name=call.function.name, arguments=call.function.arguments)
                for call in choice.message.tool_calls or ()
                if call.type == "function" and tools
            ]
        except openai.APIStatusError as error:
            raise LlmError.of_status(error.status_code) from None
        except openai.APITimeoutError:
            raise TimeoutError from None
        except openai.APIConnectionError:
            raise LlmError(UNREACHABLE) from None
        # The SDK does not check a reply's shape.
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            raise LlmError(UNREADABLE) from None
        if refusal or reason == "content_filter":
            raise LlmError(REFUSED)
        if reason == "length" or not isinstance(text, str):
            raise LlmError(CUT_OFF if reason == "length" else UNREADABLE)
        return Answer(text, calls)

    async def close(self) -> None:
        await self._client.close()
