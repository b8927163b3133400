"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import anthropic

from dlos.config import LlmSettings
from dlos.llm.chat import CUT_OFF, REFUSED, UNREACHABLE, UNREADABLE, Chat, LlmError, Message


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

    async def _ask(self, system: str, messages: Sequence[Message], retries: int) -> str:
        turns: list[Any] = list(messages)
        try:
            reply = await self._client.with_options(max_retries=retries).messages.create(
                model=self.settings.model,
                system=system,
                messages=turns,
                max_tokens=self.settings.max_tokens,
                extra_body=self.settings.options,
            )
            text, reason = "".join(block.text for block in reply.content if block.type == "text"), reply.stop_reason
        except anthropic.APIStatusError as error:
            raise LlmError.of_status(error.status_code) from None
        except anthropic.APITimeoutError:
            raise TimeoutError from None
        except anthropic.APIConnectionError:
            raise LlmError(UNREACHABLE) from None
        # The SDK does not check a reply's shape.
        except (anthropic.AnthropicError, AttributeError, TypeError, ValueError):
            raise LlmError(UNREADABLE) from None
        if reason not in ("end_turn", "stop_sequence"):
            raise LlmError(REFUSED if reason == "refusal" else CUT_OFF)
        return text

    async def close(self) -> None:
        await self._client.close()
