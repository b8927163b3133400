"""OpenAI, and servers that speak its protocol: vLLM, Ollama, llama.cpp."""

import os
from collections.abc import Sequence
from typing import Any

from dlos.config import LlmSettings
from dlos.llm.chat import BROKE_OFF, CUT_OFF, REFUSED, Answer, Chat, LlmError, Message, api_key, is_whole
from dlos.llm.endpoint import Endpoint, RefusedFieldError
from dlos_sdk.calls import Tool
from dlos_sdk.v1.validate_pb2 import ToolCall

_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ACCOUNT = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}


class OpenAiChat(Chat):
    def __init__(self, settings: LlmSettings) -> None:
        headers = {"authorization": f"Bearer {api_key(settings, 'OPENAI_API_KEY')}"}
        if not settings.base_url:
            headers |= {header: os.environ[name] for header, name in _ACCOUNT.items() if os.environ.get(name)}
        url = f"{settings.base_url or 'https://api.openai.com/v1'}/chat/completions"
        super().__init__(settings)
        self._endpoint = Endpoint(url, headers)
        # A server that wants the newer field refuses the older. One that wants the older may ignore the newer.
        self._cap: str = settings.max_tokens_field or ("max_tokens" if settings.base_url else "max_completion_tokens")

    async def _ask(self, system: str, messages: Sequence[Message], retries: int, tools: Sequence[Tool]) -> Any:
        options, cap = self.settings.options, self._cap
        body: dict[str, Any] = {
            "model": self.settings.model,
            "messages": [{"role": "system", "content": system}, *messages],
        }
        if tools:
            declared = ({"name": t.name, "description": t.description, "parameters": self._schema_of(t)} for t in tools)
            body["tools"] = [{"type": "function", "function": function} for function in declared]

        async def post(field: str) -> Any:
            capped = {} if options.keys() & _OTHER_CAP.keys() else {field: self.settings.max_tokens}
            return await self._endpoint.post(body | capped | options, retries, [*options, *capped])

        try:
            return await post(cap)
        except RefusedFieldError as error:
            if error.name != cap or cap in options or self.settings.max_tokens_field:
                raise
        document = await post(_OTHER_CAP[cap])
        self._cap = _OTHER_CAP[cap]
        return document

    async def close(self) -> None:
        await self._endpoint.close()

    def _read(self, document: Any) -> Answer:
        choice = document["choices"][0]
        message, reason = choice["message"], choice.get("finish_reason")
        if message.get("refusal") or reason == "content_filter":
            raise LlmError(REFUSED)
        if not is_whole(reason):
            raise LlmError(CUT_OFF if reason == "length" else BROKE_OFF)
        text = message.get("content") or ""
        # Mistral's reasoning models answer in parts.
        parts = [part["text"] for part in text if part["type"] == "text"] if isinstance(text, list) else [text]
        calls = [
            ToolCall(id=call.get("id"), name=call["function"]["name"], arguments=call["function"]["arguments"])
            for call in message.get("tool_calls") or ()
            if call.get("function")
        ]
        return Answer("".join(parts), calls)
