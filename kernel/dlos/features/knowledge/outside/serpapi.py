"""Google's results, through SerpApi. Only their snippets are read: no page that they link to is fetched."""

from functools import partial
from typing import Any

from dlos.features.knowledge.outside.service import BusyError, Page, Question, Service, SourceError, clean
from dlos.features.knowledge.reading.prose import Cutter

_USUAL_RESULTS = 5
_PAGE_SIZE, _MOST_PAGES = 10, 5
# Google ignores the words after these.
_MAX_WORDS = 32


class SerpApi(Service):
    USUAL_URL = "https://serpapi.com/search.json"
    USUAL_RATE = 2.0

    async def search(self, question: Question) -> list[Page]:
        return await self.cached((question.tenant, question.keywords), partial(self._search, question))

    def vet(self, status: int, answer: Any) -> None:
        """A search with no result has an `error` too, and is a success."""
        said = str(answer.get("error", "")) if isinstance(answer, dict) else ""
        if status == 429 and "run out" in said:
            raise SourceError(f"it answered HTTP 429: {said}")
        super().vet(status, answer)
        if answer is not None and (state := answer["search_metadata"]["status"]) != "Success":
            raise BusyError(f"its search has the status {state}: {said}".rstrip(": "))

    async def _search(self, question: Question) -> list[Page]:
        wanted = self.settings.results or _USUAL_RESULTS
        asked = {"engine": "google", "q": " ".join(question.keywords.split()[:_MAX_WORDS]), "api_key": self.key}
        pages: list[Page] = []
        for start in range(0, _PAGE_SIZE * _MOST_PAGES, _PAGE_SIZE):
            answer = await self.request("GET", question.deadline, params=asked | {"start": start})
            for result in answer.get("organic_results", ()):
                if result.get("snippet"):
                    chunks = list(Cutter(clean(result.get("title", ""))).plain(clean(result["snippet"])))
                    pages.append(Page(clean(result["link"]), chunks))
            if len(pages) >= wanted or "next" not in answer.get("serpapi_pagination", {}):
                break
        return pages[:wanted]
