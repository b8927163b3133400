"""Opens the configured LLM. An SDK takes seconds to import, so only the one in use is."""

from dlos.config import LlmSettings
from dlos.llm.chat import Chat


def open_chat(settings: LlmSettings | None) -> Chat | None:
    if settings is None:
        return None
    if settings.provider == "anthropic":
        from dlos.llm.anthropic_chat import AnthropicChat

        return AnthropicChat(settings)
    from dlos.llm.openai_chat import OpenAiChat

    return OpenAiChat(settings)
