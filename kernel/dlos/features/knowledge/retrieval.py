"""Retrieve: what a request's collections and outside sources say about its claims."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

from prometheus_client import Counter

from dlos.checking.retriever import Screen
from dlos.config import Config, KnowledgeSettings
from dlos.core.errors import BadRequestError, DlosError
from dlos.features.knowledge.chunk import spelled
from dlos.features.knowledge.excerpts import Chosen, Excerpt, sentences_of
from dlos.features.knowledge.graph.claims import Answer
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.search import Search
from dlos.features.knowledge.subjects import Subject
from dlos.inference.catalog import EMBEDDING
from dlos.inference.scheduler import Grant, Scheduler
from dlos.store.engines import postgres_url
from dlos.supervisor.vetting import CheckFailedError
from dlos_sdk.v1.host_pb2 import Query, RetrieveRequest, RetrieveResponse
from dlos_sdk.v1.place_pb2 import KnowledgeUse, Place
from dlos_sdk.v1.validate_pb2 import LABEL_CONTRADICTED, LABEL_SUPPORTED

if TYPE_CHECKING:
    from dlos.features.knowledge.outside.service import Service

_MAX_QUERY, _MAX_CONTEXT, _MAX_BEFORE = 1000, 4000, 16
# The rest of a check's time is for judging what was found.
_OUTSIDE_SHARE = 0.6
_CLAIM_CHARACTERS, _MOST_OUTSIDE_SECONDS = 100, 120
# After so many claims in a row, a source that does not answer is not waited for again.
_MOST_SILENCES = 2
_FAILURES = Counter("dlos_knowledge_failures", "Claims that a collection or source could not be asked about", ["name"])


@dataclass(frozen=True)
class _Claim:
    text: str
    subject: Subject
    before: Sequence[str]

    @property
    def searched(self) -> str:
        return f"{self.subject.addition}: {self.text}" if self.subject.addition else self.text


@dataclass(frozen=True)
class _Found:
    """What one source says about one claim."""

    chosen: Chosen = field(default_factory=dict)
    answer: Answer | None = None
    failure: str = ""


class Knowledge:
    def __init__(self, library: Library, scheduler: Scheduler, settings: KnowledgeSettings) -> None:
        self.library = library
        self._scheduler = scheduler
        self._services: dict[str, Service] = {}
        for name, source in settings.sources.items():
            # Imported here because most kernels have no outside source, and an HTTP client is slow to import.
            from dlos.features.knowledge.outside.asking import open_service

            self._services[name] = open_service(name, source)

    @classmethod
    def open(cls, config: Config, scheduler: Scheduler) -> Self:
        library = Library(config.data, postgres_url(config.database) if config.database else None)
        return cls(library, scheduler, config.knowledge)

    async def vet(self, tenant: str, names: Sequence[str]) -> None:
        services = self._services_of(tenant)

        def check(name: str) -> None:
            try:
                if not self.library.state(tenant, name):
                    raise BadRequestError("", "")
            except BadRequestError:
                raise BadRequestError("knowledge", self.library.missing(tenant, name, tuple(services))) from None

        # Together, so that a database that does not answer is waited for once.
        checks = (self.library.read(partial(check, name)) for name in names if name not in services)
        for outcome in await asyncio.gather(*checks, return_exceptions=True):
            # A collection that only cannot be read makes its check partial.
            if outcome and (isinstance(outcome, BadRequestError) or not isinstance(outcome, DlosError)):
                raise outcome

    async def retrieve(
        self, names: Sequence[str], screen: Screen, grant: Grant, order: RetrieveRequest, *, question: str = ""
    ) -> RetrieveResponse:
        """`question` is what the claims answer. Only collections are searched with it."""
        claims = await asyncio.to_thread(lambda: [_claim(query) for query in order.queries])
        vectors = await self._scheduler.embed(grant, [claim.searched for claim in claims]) if names else []
        embedded = None
        if question and claims and set(names).difference(self._services_of(grant.tenant)):
            embedded = question, (await self._scheduler.embed(grant, [question]))[0]
        asked = (
            self._outside(name, screen, grant, claims, vectors)
            if name in self._services_of(grant.tenant)
            else self._collection(name, grant, claims, vectors, order.context[:_MAX_CONTEXT], embedded)
            for name in names
        )
        found = dict(zip(names, await asyncio.gather(*asked), strict=True))
        return await asyncio.to_thread(_response, grant, claims, found)

    def seconds_for(self, names: Sequence[str], output: str) -> float:
        """How much longer a check may take, because it asks outside sources."""
        each = max((self._services[n].settings.timeout_seconds for n in names if n in self._services), default=0)
        return min(each * (1 + len(output) // _CLAIM_CHARACTERS), _MOST_OUTSIDE_SECONDS)

    async def close(self) -> None:
        for service in self._services.values():
            await service.close()
        self.library.close()

    def _services_of(self, tenant: str) -> list[str]:
        return [name for name, service in self._services.items() if tenant in (service.settings.tenants or [tenant])]

    async def _collection(
        self,
        name: str,
        grant: Grant,
        claims: Sequence[_Claim],
        vectors: Sequence[bytes],
        context: str,
        question: tuple[str, bytes] | None,
    ) -> list[_Found]:
        found: list[_Found] = []

        def find() -> None:
            with self.library.open(grant.tenant, name, grant.model_versions[EMBEDDING]) as opened:
                grant.knowledge.setdefault(name, KnowledgeUse(name=name, version=opened.snapshot.state.version))
                search = Search(opened.snapshot, opened.indexes, context, question)
                for claim, vector in zip(claims, vectors, strict=True):
                    if grant.ended:
                        raise TimeoutError
                    answer = opened.graph.settle(claim.text, claim.subject.addition) if opened.graph else None
                    hits = search.hits(claim.searched, vector)
                    chosen = opened.chosen(search, claim.subject, [claim.text, *claim.before], hits)
                    found.append(_Found(chosen, answer))

        try:
            await self.library.read(find)
        except DlosError as error:
            found += [_Found(failure=str(error))] * (len(claims) - len(found))
        return found

    async def _outside(
        self, name: str, screen: Screen, grant: Grant, claims: Sequence[_Claim], vectors: Sequence[bytes]
    ) -> list[_Found]:
        from dlos.features.knowledge.outside.asking import choose_among, question_of
        from dlos.features.knowledge.outside.service import SourceError

        service = self._services[name]
        grant.knowledge.setdefault(name, KnowledgeUse(name=name))
        try:
            texts = await screen([claim.searched for claim in claims])
        except CheckFailedError as error:
            return [_Found(failure=f"nothing was sent to the source {name}, because {error}")] * len(claims)
        end = time.monotonic() + _OUTSIDE_SHARE * (grant.deadline - time.monotonic())
        embed, turns = partial(self._scheduler.embed, grant), asyncio.Semaphore(service.AT_ONCE)
        silences: list[_Found] = []

        async def ask(claim: _Claim, screened: str, vector: bytes) -> _Found:
            # A claim's time starts with its turn.
            async with turns:
                if len(silences) >= _MOST_SILENCES:
                    return silences[-1]
                seconds = min(service.settings.timeout_seconds, end - time.monotonic())
                question = question_of(grant.tenant, screened, time.monotonic() + seconds)
                try:
                    async with asyncio.timeout(seconds):
                        pages = await service.search(question) if question.keywords else []
                except TimeoutError:
                    is_late = seconds < service.settings.timeout_seconds
                    within = "the check's time; raise its timeout_ms" if is_late else f"{1000 * seconds:.0f} ms"
                    silences.append(_Found(failure=f"the source {name} gave no answer within {within}"))
                    return silences[-1]
                except SourceError as error:
                    return _Found(failure=f"the source {name} failed: {error}")
                silences.clear()
            return _Found(await choose_among(name, pages, claim.subject, claim.searched, vector, embed))

        return await asyncio.gather(*map(ask, claims, texts, vectors))


def _claim(query: Query) -> _Claim:
    text, before = query.text[:_MAX_QUERY], [each[:_MAX_QUERY] for each in query.before[:_MAX_BEFORE]]
    return _Claim(text, Subject.of(text, before), before)


def _response(grant: Grant, claims: Sequence[_Claim], found: dict[str, list[_Found]]) -> RetrieveResponse:
    response = RetrieveResponse()
    numbers: dict[tuple[Excerpt, int], int] = {}
    for index, claim in enumerate(claims):
        result = response.results.add(subject=claim.subject.addition)
        own = {name: each[index] for name, each in found.items()}
        for name, each in own.items():
            if each.failure:
                _FAILURES.labels(name).inc()
                result.failure = result.failure or each.failure
            for excerpt, positions in each.chosen.items():
                for position in positions:
                    if numbers.setdefault((excerpt, position), len(numbers)) == len(response.passages):
                        response.passages.append(sentences_of(excerpt)[position])
                    result.passages.append(numbers[excerpt, position])
        # Where two graphs disagree, one that bears the claim out is enough.
        answers = [(name, each.answer) for name, each in own.items() if each.answer]
        for name, answer in sorted(answers, key=lambda each: not each[1].holds)[:1]:
            result.verdict = LABEL_SUPPORTED if answer.holds else LABEL_CONTRADICTED
            for document, statement in answer.path:
                place = Place(source=name, document=document)
                result.path.add(id=spelled(place), quote=statement, end=len(statement), place=place)
                grant.knowledge[name].passages.add(place=place, text=statement)
    for excerpt in dict.fromkeys(replace(excerpt, filed_under="") for excerpt, _ in numbers):
        grant.knowledge[excerpt.source].passages.append(excerpt.as_passage())
    return response
