"""A company's own search engine or vector database: any service that takes JSON or a query, and answers JSON."""

import asyncio
from functools import partial
from typing import Any

from dlos.config import QUERY_SLOT
from dlos.features.knowledge.outside.service import Page, Question, Service, SourceError, clean
from dlos.features.knowledge.reading.prose import Cutter

_USUAL_RESULTS = 5


class Retriever(Service):
    USUAL_RATE = 50.0

    async def search(self, question: Question) -> list[Page]:
        return await self.cached((question.tenant, question.text), partial(self._search, question))

    async def _search(self, question: Question) -> list[Page]:
        settings, wanted = self.settings, self.settings.results or _USUAL_RESULTS
        slots = {QUERY_SLOT: question.text, "{keywords}": question.keywords, "{limit}": wanted}
        sent = {"params" if settings.method == "GET" else "json": _filled(settings.request, slots)}
        headers = {settings.api_key_header: settings.api_key_prefix + self.key} if self.key else {}
        answer = await self.request(settings.method, question.deadline, headers=headers, **sent)
        if not isinstance(items := _at(answer, settings.results_path), list):
            raise SourceError(f"its answer has no list at {settings.results_path!r}; see results_path")
        pages = []
        for position, item in enumerate(items[:wanted], 1):
            if not isinstance(text := _at(item, settings.text_path), str):
                raise SourceError(f"its result {position} has no text at {settings.text_path!r}; see text_path")
            cutter = Cutter(clean(str(_at(item, settings.title_path) or "")))
            name = _at(item, settings.id_path)
            chunks = await asyncio.to_thread(list, cutter.markdown(clean(text)))
            pages.append(Page(f"result {position}" if name is None else clean(str(name)), chunks))
        return pages


def _filled(template: Any, slots: dict[str, Any]) -> Any:
    """A slot is a whole value, so a claim never becomes part of another syntax."""
    if isinstance(template, dict):
        return {key: _filled(value, slots) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, slots) for value in template]
    return slots.get(template, template) if isinstance(template, str) else template


def _at(value: Any, path: str) -> Any:
    for step in filter(None, path.split(".")):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
