"""The rejections in force, as one matrix of vectors for each tenant and rule set."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dlos.inference.catalog import EMBEDDING, FAST
from dlos.inference.models import Models
from dlos.inference.scheduler import Grant, Scheduler
from dlos.store.feedback import FeedbackEntry, FeedbackLog, Standing
from dlos_sdk.statements import recall_text
from dlos_sdk.v1.host_pb2 import Rejection

_NEAREST = 8
_FIRST_ROWS = 64
_IN_FORCE = np.iinfo(np.int64).max
# A fast product's last digits depend on the matrix's size, so it only picks the rows for an exact one.
_SLACK = 1e-4


class _Shelf:
    """Rows are only added, each with the revisions between which it is in force, so any revision can be searched."""

    def __init__(self) -> None:
        self._vectors = np.empty((0, 0), np.float32)
        self._lives = np.empty((0, 2), np.int64)
        self._size = 0
        self._rows: dict[tuple[str, str], int] = {}

    def note(self, standing: Standing) -> None:
        if (replaced := self._rows.pop((standing.request_id, standing.source), None)) is not None:
            self._lives[replaced, 1] = standing.revision
        if standing.vector:
            vector = np.frombuffer(standing.vector, "<f4")
            if self._size == len(self._lives):
                rows = max(_FIRST_ROWS, 2 * self._size)
                self._vectors, self._lives = (
                    np.resize(self._vectors, (rows, len(vector))),
                    np.resize(self._lives, (rows, 2)),
                )
            self._vectors[self._size], self._lives[self._size] = vector, (standing.revision, _IN_FORCE)
            self._rows[standing.request_id, standing.source] = self._size
            self._size += 1

    def in_force(self, revision: int) -> np.ndarray:
        lives = self._lives[: self._size]
        return (lives[:, 0] <= revision) & (revision < lives[:, 1])

    def nearest(self, revision: int, vectors: Sequence[bytes], least: float) -> list[int]:
        queries = np.array([np.frombuffer(vector, "<f4") for vector in vectors])
        in_force = self.in_force(revision)
        found: list[tuple[float, int]] = []
        for query, rough in zip(queries, (self._vectors[: len(in_force)] @ queries.T).T, strict=True):
            rows = np.flatnonzero(in_force & (rough >= least - _SLACK))
            cosines = (self._vectors[rows].astype(np.float64) * query).sum(axis=1)
            ranked = sorted(zip(cosines.tolist(), self._lives[rows, 0].tolist(), strict=True), reverse=True)
            found += [entry for entry in ranked[:_NEAREST] if entry[0] >= least]
        return list(dict.fromkeys(number for _, number in sorted(found, reverse=True)))


class RejectionIndex:
    def __init__(self, log: FeedbackLog, models: Models, scheduler: Scheduler) -> None:
        self._log = log
        self._models = models
        self._scheduler = scheduler
        self._shelves: dict[tuple[str, str], _Shelf] = defaultdict(_Shelf)
        self._catching_up = asyncio.Lock()
        self.revision = 0

    async def add(self, entry: FeedbackEntry) -> int:
        """Store the feedback, with a rejection's vector. It is in force when this returns."""
        if entry.rejection:
            entry = replace(entry, vector=await self._embed(entry.tenant, entry.rejection))
            entry = replace(entry, model=await self._models.version(EMBEDDING))
        revision = await self._log.append(entry)
        await self.catch_up()
        return revision

    async def withdraw(self, tenant: str, rule_set: str, request_id: str, source: str) -> None:
        await self._log.withdraw(tenant, rule_set, request_id, source)
        await self.catch_up()

    async def catch_up(self, at_least: int = 0) -> None:
        """`at_least` is a revision that another kernel has seen, and that may have expired since."""
        async with self._catching_up:
            while page := await self._log.since(self.revision):
                for standing in page:
                    if standing.vector and standing.model != await self._models.version(EMBEDDING):
                        standing = await self._embedded_again(standing)
                    self._shelves[standing.tenant, standing.rule_set].note(standing)
                    self.revision = standing.revision
            self.revision = max(self.revision, at_least)

    def has_any(self, tenant: str, rule_set: str, revision: int) -> bool:
        shelf = self._shelves.get((tenant, rule_set))
        return bool(shelf and shelf.in_force(revision).any())

    async def recall(
        self, tenant: str, rule_set: str, revision: int, vectors: Sequence[bytes], least: float
    ) -> list[Rejection]:
        if not vectors or not self.has_any(tenant, rule_set, revision):
            return []
        found = await asyncio.to_thread(self._shelves[tenant, rule_set].nearest, revision, vectors, least)
        return await self._log.rejections(tenant, found) if found else []

    async def _embed(self, tenant: str, rejection: Rejection) -> bytes:
        """A repeat must hold every statement, so the first alone is enough to find it by."""
        await self._models.pull([EMBEDDING])
        return (await self._scheduler.embed(Grant(tenant, FAST, math.inf), [recall_text(rejection.statements[0])]))[0]

    async def _embedded_again(self, standing: Standing) -> Standing:
        if not (found := await self._log.rejections(standing.tenant, [standing.revision])):
            return standing._replace(vector=None)
        vector = await self._embed(standing.tenant, found[0])
        await self._log.replace_vector(standing.revision, vector, await self._models.version(EMBEDDING))
        return standing._replace(vector=vector)
