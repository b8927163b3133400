"""The Host's models without a kernel, with their answers kept on disk, so that a fit can be repeated in seconds."""

import asyncio
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import joblib

from dlos.config import ModelSettings
from dlos.inference.catalog import EMBEDDING, READER, role_for
from dlos.inference.embedding import EmbeddingModel
from dlos.inference.models import Models
from dlos.inference.nli import NliModel, Probabilities
from dlos.inference.reader import ReaderModel
from dlos_sdk import Entailment, Pair, Query, Window
from dlos_sdk.plugin import Retrieved
from dlos_sdk.v1.host_pb2 import Reading, Rejection


class LocalHost:
    def __init__(self, profile: str, answers: Path, settings: ModelSettings | None = None) -> None:
        self._profile = profile
        settings = settings or ModelSettings()
        self._threads = settings.threads or int(os.environ.get("OMP_NUM_THREADS", joblib.cpu_count()))
        self._models = Models(settings, offline=False)
        self._reader = cache(lambda role: ReaderModel(self._pulled(role), self._threads))
        self._loaded: dict[str, NliModel] = {}
        self._answers = sqlite3.connect(answers, timeout=60, isolation_level=None)
        self._answers.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value TEXT)"
        )

    def entail(self, pairs: Sequence[Pair]) -> list[Entailment]:
        return [self._entail(pair) for pair in pairs]

    def read(self, windows: Sequence[Window]) -> list[Reading]:
        return list(map(self._read, windows))

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        return [self._kept(EMBEDDING, partial(self._embed, text), text) for text in texts]

    def recall(self, texts: Sequence[str], similarity: float) -> list[Rejection]:
        return []

    def retrieve(self, queries: Sequence[Query], context: str = "") -> list[Retrieved]:
        raise ValueError("a case to fit on must bring its evidence, and name no knowledge")

    def _kept(self, role: str, answer: Callable[[], bytes], question: object) -> bytes:
        key = self._key(role, question)
        if row := self._answers.execute("SELECT value FROM answers WHERE key = ?", (key,)).fetchone():
            return bytes(row[0])
        value = answer()
        self._answers.execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", (key, value))
        return value

    def _embed(self, text: str) -> bytes:
        return self._embedding.embed(text)

    def _read(self, window: Window) -> Reading:
        role = role_for(READER, window.language or "en")
        return Reading.FromString(self._kept(role, lambda: self._reader(role).read(*window[:4]), window[:4]))

    @cached_property
    def _embedding(self) -> EmbeddingModel:
        return EmbeddingModel(self._pulled(EMBEDDING), self._threads)

    def _pulled(self, role: str) -> Path:
        asyncio.run(self._models.pull([role]))
        return self._models.folder(role)

    def _key(self, role: str, *texts: object) -> bytes:
        return hashlib.sha256(repr((self._models.folder(role).name, *texts)).encode()).digest()

    def _entail(self, pair: Pair) -> Entailment:
        role = role_for(pair.model or self._profile, pair.language or "en")
        key = self._key(role, pair.premise, pair.hypothesis)
        if row := self._answers.execute("SELECT value FROM answers WHERE key = ?", (key,)).fetchone():
            result = Probabilities(*json.loads(row[0]))
        else:
            if role not in self._loaded:
                self._loaded[role] = NliModel(self._pulled(role), self._threads)
            result = self._loaded[role].judge(pair.premise, pair.hypothesis)
            self._answers.execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", (key, json.dumps(result)))
        return Entailment(model=role, **result._asdict())
