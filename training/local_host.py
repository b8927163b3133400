"""The Host's models without a kernel, with their answers kept on disk, so that a fit can be repeated in seconds."""

import asyncio
import hashlib
import json
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import joblib

from dlos.config import ModelSettings
from dlos.inference.catalog import FAST, role_for
from dlos.inference.models import Models
from dlos.inference.nli import NliModel, Probabilities
from dlos_sdk import Entailment, Pair


class LocalHost:
    def __init__(self, profile: str, answers: Path, settings: ModelSettings | None = None) -> None:
        self._profile = profile
        self._settings = settings or ModelSettings()
        self._models = Models(self._settings, offline=False)
        self._loaded: dict[str, NliModel] = {}
        self._answers = sqlite3.connect(answers, timeout=60, isolation_level=None)
        self._answers.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value TEXT)"
        )

    def entail(self, pairs: Sequence[Pair]) -> list[Entailment]:
        return [self._entail(pair) for pair in pairs]

    def _entail(self, pair: Pair) -> Entailment:
        role = role_for(FAST if pair.fast else self._profile, pair.language or "en")
        folder = self._models.folder(role)
        key = hashlib.sha256(repr((folder.name, pair.premise, pair.hypothesis)).encode()).digest()
        if row := self._answers.execute("SELECT value FROM answers WHERE key = ?", (key,)).fetchone():
            result = Probabilities(*json.loads(row[0]))
        else:
            if role not in self._loaded:
                asyncio.run(self._models.pull([role]))
                self._loaded[role] = NliModel(
                    folder, self._settings.threads or int(os.environ.get("OMP_NUM_THREADS", joblib.cpu_count()))
                )
            result = self._loaded[role].judge(pair.premise, pair.hypothesis)
            self._answers.execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", (key, json.dumps(result)))
        return Entailment(model=role, **result._asdict())
