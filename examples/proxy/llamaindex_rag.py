"""Start DLOS with `dlos serve --upstream https://api.openai.com/v1`, and set OPENAI_API_KEY."""

from llama_index.core import Document, SummaryIndex
from llama_index.llms.openai import OpenAI

llm = OpenAI(model="gpt-5-mini", api_base="http://127.0.0.1:8080/v1")
documents = [Document(text="Check-in starts at 3 pm."), Document(text="Breakfast costs $18 per person.")]
print(SummaryIndex.from_documents(documents).as_query_engine(llm).query("When is check-in?"))
