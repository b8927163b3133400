"""Asks an outside source about one claim, and ranks what comes back as a collection's passages are ranked."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from dlos.config import OutsideSource
from dlos.features.knowledge.adding import Embed
from dlos.features.knowledge.chunk import index_terms
from dlos.features.knowledge.collection import Row
from dlos.features.knowledge.excerpts import Chosen, Excerpt, choose
from dlos.features.knowledge.names import names_in
from dlos.features.knowledge.outside.mediawiki import MediaWiki
from dlos.features.knowledge.outside.retriever import Retriever
from dlos.features.knowledge.outside.serpapi import SerpApi
from dlos.features.knowledge.outside.service import Page, Question, Service
from dlos.features.knowledge.search import fused, rarity
from dlos.features.knowledge.subjects import Subject
from dlos.text.values import find_values
from dlos.text.words import GRAMMAR, MARKS, NEGATION, term_of

_SERVICES: dict[str, type[MediaWiki | SerpApi | Retriever]] = {
    "mediawiki": MediaWiki,
    "serpapi": SerpApi,
    "http": Retriever,
}
_WORD = re.compile(rf"(?:[^\W_][{MARKS}]*)+")
_EMBEDDED = 8
_MAX_NAME = 500


def open_service(name: str, settings: OutsideSource) -> Service:
    return _SERVICES[settings.kind](name, settings)


def question_of(tenant: str, text: str, deadline: float) -> Question:
    """The keywords leave out amounts and dates, which would find only pages that agree."""
    names = " ".join(name.text for name in names_in(text))
    rest = text
    for value in reversed(find_values(text)):
        if text[value.start : value.end] not in names:
            rest = f"{rest[: value.start]} {rest[value.end :]}"
    return Question(tenant, text, _keywords(rest), _keywords(names), deadline)


def _keywords(text: str) -> str:
    words = _WORD.findall(text.lower())
    return " ".join(dict.fromkeys(word for word in words if word not in GRAMMAR and term_of(word) != NEGATION))


async def choose_among(
    source: str, pages: Sequence[Page], subject: Subject, text: str, vector: bytes, embed: Embed
) -> Chosen:
    found = [(number, page.name[:_MAX_NAME], chunk) for number, page in enumerate(pages) for chunk in page.chunks]
    excerpts = {position: Excerpt(source, name, position, chunk) for position, (_, name, chunk) in enumerate(found)}

    def by_words() -> tuple[dict[str, float], list[Row]]:
        rows = [Row(n, page, frozenset(index_terms(chunk.wording))) for n, (page, _, chunk) in enumerate(found)]
        counts = Counter(term for row in rows for term in row.terms)
        weights = {term: rarity(counts[term], len(rows)) for term in index_terms(text)}
        return weights, sorted(rows, key=lambda row: -fused(row, weights).fit)

    weights, rows = await asyncio.to_thread(by_words)
    vectors = await embed([excerpts[row.id].chunk.wording for row in rows[:_EMBEDDED]])
    cosines = [float(np.frombuffer(each, "<f4") @ np.frombuffer(vector, "<f4")) for each in vectors]
    hits = [fused(row, weights, cosine) for row, cosine in zip(rows, chain(cosines, repeat(0.0)), strict=False)]
    return await asyncio.to_thread(choose, subject, sorted(hits, key=lambda hit: -hit.score), excerpts.get)
