"""Start DLOS with `dlos serve --upstream https://api.openai.com/v1`, and set OPENAI_API_KEY."""

from haystack import Document
from haystack.components.builders import ChatPromptBuilder
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.dataclasses import ChatMessage

TEMPLATE = """Given these documents, answer briefly.
Documents:
{% for document in documents %}
    {{ document.content }}
{% endfor %}
Question: {{ question }}"""

documents = [Document(content="Check-in starts at 3 pm."), Document(content="Breakfast costs $18 per person.")]
builder = ChatPromptBuilder([ChatMessage.from_user(TEMPLATE)], required_variables="*")
llm = OpenAIChatGenerator(model="gpt-5-mini", api_base_url="http://127.0.0.1:8080/v1")
print(llm.run(builder.run(documents=documents, question="When is check-in?")["prompt"])["replies"][0].text)
