"""Start DLOS with `dlos serve --upstream https://api.anthropic.com`, and set ANTHROPIC_API_KEY."""

from anthropic import Anthropic

client = Anthropic(base_url="http://127.0.0.1:8080")
faq = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Check-in starts at 3 pm."}}
question = {"role": "user", "content": [faq, {"type": "text", "text": "When is check-in?"}]}
with client.messages.stream(model="claude-haiku-4-5", max_tokens=200, messages=[question]) as stream:
    print(stream.get_final_text())
