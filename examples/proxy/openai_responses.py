"""Start DLOS with `dlos serve --upstream https://api.openai.com/v1`, and set OPENAI_API_KEY."""

from openai import OpenAI

client = OpenAI(base_url="http://127.0.0.1:8080/v1")
response = client.responses.create(
    model="gpt-5-mini", instructions="<context>Check-in starts at 3 pm.</context>", input="When is check-in?"
)
print(response.output_text)
