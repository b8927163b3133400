"""Start DLOS with `dlos serve --upstream https://NAME.openai.azure.com`, and set AZURE_OPENAI_API_KEY."""

from openai import AzureOpenAI

client = AzureOpenAI(azure_endpoint="http://127.0.0.1:8080", api_version="2024-10-21")
messages = [
    {"role": "system", "content": "<context>Check-in starts at 3 pm.</context>"},
    {"role": "user", "content": "When is check-in?"},
]
print(client.chat.completions.create(model="my-deployment", messages=messages).choices[0].message.content)
