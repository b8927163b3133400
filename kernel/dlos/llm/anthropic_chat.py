"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any

from dlos.config import LlmSettings
from dlos.llm.chat import BROKE_OFF, CUT_OFF, REFUSED, Answer, Chat, LlmError, Message, api_key, is_whole
from dlos.llm.endpoint import Endpoint
from dlos_sdk.calls import Tool
from dlos_sdk.v1.validate_pb2 import ToolCall

_CAUSES = {"refusal": REFUSED, "max_tokens": CUT_OFF}


class AnthropicChat(Chat):
    def __init__(self, settings: LlmSettings) -> None:
        headers = {"x-api-key": api_key(settings, "ANTHROPIC_API_KEY"), "anthropic-version": "2023-06-01"}
        base = (settings.base_url or "https://api.anthropic.com").removesuffix("/v1")
        super().__init__(settings)
        self._endpoint = Endpoint(f"{base}/v1/messages", headers)

    async def _ask(self, system: str, messages: Sequence[Message], retries: int, tools: Sequence[Tool]) -> Any:
        settings = self.settings
        body = {"model": settings.model, "system": system, "messages": messages, "max_tokens": settings.max_tokens}
        if tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": self._schema_of(t)} for t in tools
            ]
        return await self._endpoint.post(body | settings.options, retries, settings.options)

    async def close(self) -> None:
        await self._endpoint.close()

    def _read(self, document: Any) -> Answer:
        blocks, reason = document["content"], document["stop_reason"]
        if not is_whole(reason):
            raise LlmError(_CAUSES.get(reason, BROKE_OFF))
        calls = [
            ToolCall(id=block["id"], name=block["name"], arguments=json.dumps(block["input"], ensure_ascii=False))
            for block in blocks
            if block["type"] == "tool_use"
        ]
        return Answer("".join(block["text"] for block in blocks if block["type"] == "text"), calls)
