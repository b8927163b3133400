"""Asks an outside source about one claim, and ranks what comes back as a collection's passages are ranked."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from dlos.config import OutsideSource
from dlos.knowledge.adding import Embed
from dlos.knowledge.chunk import index_terms
from dlos.knowledge.excerpts import Candidate, Chosen, Excerpt, choose
from dlos.knowledge.names import names_in
from dlos.knowledge.outside.mediawiki import MediaWiki
from dlos.knowledge.outside.retriever import Retriever
from dlos.knowledge.outside.serpapi import SerpApi
from dlos.knowledge.outside.service import Page, Question, Service
from dlos.knowledge.search import fused, rarity
from dlos.knowledge.subjects import Subject
from dlos.text.values import find_values
from dlos.text.words import GRAMMAR, NEGATION, term_of

_SERVICES: dict[str, type[MediaWiki | SerpApi | Retriever]] = {
    "mediawiki": MediaWiki,
    "serpapi": SerpApi,
    "http": Retriever,
}
_WORD = re.compile(r"[^\W_]+")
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
    excerpts = {
        (page.name[:_MAX_NAME], position): Excerpt(source, page.name[:_MAX_NAME], position, chunk)
        # Two results may have one name, as two pieces of one document do.
        for number, page in enumerate(pages)
        for position, chunk in enumerate(page.chunks, number << 32)
    }

    def by_words() -> tuple[dict[str, float], list[tuple[Excerpt, set[str]]]]:
        worded = [(excerpt, set(index_terms(excerpt.chunk.wording))) for excerpt in excerpts.values()]
        counts = Counter(term for _, terms in worded for term in terms)
        weights = {term: rarity(counts[term], len(worded)) for term in index_terms(text)}
        return weights, sorted(worded, key=lambda each: -fused(weights, each[1], 0))[:_EMBEDDED]

    weights, best = await asyncio.to_thread(by_words)
    vectors = await embed([excerpt.chunk.wording for excerpt, _ in best])
    cosines = (float(np.frombuffer(each, "<f4") @ np.frombuffer(vector, "<f4")) for each in vectors)
    fits = [(fused(weights, terms, cosine), excerpt) for (excerpt, terms), cosine in zip(best, cosines, strict=True)]
    candidates = [Candidate(fit, fit, excerpt) for fit, excerpt in sorted(fits, key=lambda each: -each[0])]

    def beside(excerpt: Excerpt) -> list[Excerpt]:
        return list(filter(None, (excerpts.get((excerpt.document, excerpt.position + step)) for step in (-1, 1))))

    return await asyncio.to_thread(choose, subject, candidates, beside)
