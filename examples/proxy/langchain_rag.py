"""Start DLOS with `dlos serve --upstream https://api.openai.com/v1`, and set OPENAI_API_KEY."""

from langchain_classic.chains import RetrievalQA
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_openai import ChatOpenAI


class Faq(BaseRetriever):
    """Your vector store's retriever goes here."""

    def _get_relevant_documents(self, query: str) -> list[Document]:
        return [Document("Check-in starts at 3 pm."), Document("Breakfast costs $18 per person.")]


llm = ChatOpenAI(model="gpt-5-mini", base_url="http://127.0.0.1:8080/v1")
print(RetrievalQA.from_chain_type(llm, retriever=Faq()).invoke("When is check-in?")["result"])
