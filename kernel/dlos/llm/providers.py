"""Opens the configured LLM."""

from dlos.config import LlmSettings
from dlos.llm.anthropic_chat import AnthropicChat
from dlos.llm.chat import Chat
from dlos.llm.openai_chat import OpenAiChat


def open_chat(settings: LlmSettings | None) -> Chat | None:
    if settings is None:
        return None
    return AnthropicChat(settings) if settings.provider == "anthropic" else OpenAiChat(settings)
