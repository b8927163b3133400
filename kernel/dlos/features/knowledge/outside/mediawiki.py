"""Wikipedia, or any MediaWiki, through its Action API."""

import asyncio
from functools import partial
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from dlos.features.knowledge.outside.service import BusyError, Page, Question, Service, SourceError, clean
from dlos.features.knowledge.reading.errors import UnreadableError

# CirrusSearch refuses a longer query.
_MAX_QUERY = 300
_PASSING_CODES = ("ratelimited", "maxlag", "cirrussearch-too-busy-error", "cirrussearch-backend-error")
_USUAL_RESULTS = 2
_NOT_ARTICLE = ".reference, .references, .navbox, .hatnote, .metadata, .noprint, .sortkey"


class MediaWiki(Service):
    USUAL_URL = "https://en.wikipedia.org/w/api.php"
    # Wikimedia allows 200 requests a minute.
    USUAL_RATE = 3.0
    # Its etiquette asks for requests in series.
    AT_ONCE = 1

    async def search(self, question: Question) -> list[Page]:
        return await self.cached((question.tenant, question.keywords), partial(self._search, question))

    def vet(self, status: int, answer: Any) -> None:
        """Its own errors come with HTTP 200."""
        if isinstance(answer, dict) and isinstance(error := answer.get("error"), dict):
            code = error.get("code")
            if code not in ("nosuchpageid", "missingtitle"):
                raise (BusyError if code in _PASSING_CODES else SourceError)(f"it answered {code}: {error.get('info')}")
        super().vet(status, answer)

    async def _search(self, question: Question) -> list[Page]:
        """A page must have every word of a query, and a false claim has words that its subject's page lacks."""
        found: list[Any] = []
        for words in dict.fromkeys(filter(None, (question.keywords, question.names))):
            found = found or await self._hits(words[:_MAX_QUERY], question.deadline)
        pages = []
        for hit in found:
            fetch = partial(self._page, hit["pageid"], clean(hit["title"]), question.deadline)
            pages += await self.cached((question.tenant, hit["pageid"]), fetch)
        return pages

    async def _hits(self, words: str, deadline: float) -> list[Any]:
        wanted = self.settings.results or _USUAL_RESULTS
        asked = {"list": "search", "srsearch": words, "srwhat": "text", "srprop": ""}
        hits: list[Any] = []
        going_on: dict[str, Any] | None = {}
        while going_on is not None and len(hits) < wanted:
            answer = await self._call("query", deadline, **asked, srlimit=wanted - len(hits), **going_on)
            hits += (page := answer["query"]["search"])
            going_on = answer.get("continue") if page else None
        return hits[:wanted]

    async def _page(self, number: int, title: str, deadline: float) -> list[Page]:
        """As HTML, since an extract has no tables or infoboxes."""
        # Imported here because the parser is large.
        from dlos.features.knowledge.reading.web import read_html

        bare = dict.fromkeys(("disableeditsection", "disabletoc", "disablelimitreport"), 1)
        answer = await self._call("parse", deadline, pageid=number, prop="text", **bare)
        if "error" in answer:
            return []
        try:
            read = await asyncio.to_thread(read_html, clean(answer["parse"]["text"]), title, _NOT_ARTICLE)
        except UnreadableError as error:
            raise SourceError(f"its page {title} cannot be read, because {error}") from None
        # Every wiki has index.php beside api.php.
        api = urlsplit(self.settings.url or self.USUAL_URL)
        script = urljoin(f"{api.scheme}://{api.netloc.rpartition('@')[2]}{api.path}", "index.php")
        return [Page(f"{script}?{urlencode({'title': title.replace(' ', '_')})}", read.chunks)]

    async def _call(self, action: str, deadline: float, **parameters: Any) -> Any:
        parameters |= {"action": action, "format": "json", "formatversion": 2}
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return await self.request("GET", deadline, params=parameters, headers=headers)
