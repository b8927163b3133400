"""OpenAI's Chat Completions, which Azure and most other servers speak too."""
