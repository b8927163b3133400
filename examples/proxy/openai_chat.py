"""Start DLOS with `dlos serve --upstream https://api.openai.com/v1`, and set OPENAI_API_KEY."""

from openai import OpenAI

client = OpenAI(base_url="http://127.0.0.1:8080/v1")
messages = [
    {"role": "system", "content": "<context>Check-in starts at 3 pm.</context>"},
    {"role": "user", "content": "When is check-in?"},
]
for chunk in client.chat.completions.create(model="gpt-5-mini", messages=messages, stream=True):
    print(chunk.choices[0].delta.content or "" if chunk.choices else "", end="")
print()
