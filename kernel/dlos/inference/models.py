"""Keeps one copy of each model: fetched once, and loaded when it is first needed."""

import asyncio
import hashlib
import math
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import joblib
import structlog

from dlos.config import ModelSettings
from dlos.core.errors import SetupError, UnavailableError
from dlos.inference.catalog import EMBEDDING, FAST, MEANING, PINNED, READER_ROLES, WEIGHT_FILES
from dlos.inference.embedding import EmbeddingModel
from dlos.inference.encoder import graph_file
from dlos.inference.nli import NliModel
from dlos.inference.reader import ReaderModel

# More threads hardly speed up one short pair, so further cores run further pairs.
_MAX_THREADS_PER_PAIR = 4
_RETRY_SECONDS = 60
_POLL_SECONDS = 0.5
# A check stops waiting for a load while it has this long left, or half of its time.
_WORKING_SECONDS = 2
# By these words a remote `dlos check` knows that waiting will help.
PENDING = "is not ready yet"
_BY_BUNDLE = "run `dlos models export FILE` where there is a network, and `dlos models import FILE` here"
_RUNNERS: dict[str, Callable[[Path, int], "Runner"]] = dict.fromkeys(READER_ROLES, ReaderModel)
_RUNNERS[EMBEDDING] = EmbeddingModel

Runner = NliModel | EmbeddingModel | ReaderModel
T = TypeVar("T")

log = structlog.get_logger()


class ModelPendingError(UnavailableError):
    """The model is on its way."""


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await call()
        except ModelPendingError:
            await asyncio.sleep(_POLL_SECONDS)


def cores_for(settings: ModelSettings) -> int:
    """joblib's count honours a container's CPU quota."""
    return settings.threads or int(joblib.cpu_count())


@dataclass(frozen=True)
class LoadedModel:
    runner: Runner
    version: str


class Models:
    def __init__(self, settings: ModelSettings, *, offline: bool, in_bulk: bool = False) -> None:
        """`in_bulk` gives each core a text of its own: slower for one text, and quicker for many."""
        self._settings = settings
        self._offline = offline
        self._fetches: dict[str, asyncio.Task[None]] = {}
        self._failures: dict[str, tuple[float, str]] = {}
        self._loads: dict[str, asyncio.Task[LoadedModel]] = {}
        self.cores = cores_for(settings)
        self._threads = 1 if in_bulk else min(self.cores, _MAX_THREADS_PER_PAIR)
        self.workers = self.cores // self._threads

    def folder(self, role: str) -> Path:
        return self._local(role) or self._settings.cache / PINNED[role].version

    async def pull(self, roles: Iterable[str]) -> None:
        """Wait until these models are on disk."""
        for role in sorted(roles):
            if local := self._local(role):
                graph_file(local)
            elif not self.folder(role).exists():
                await asyncio.shield(self._fetch(role))
                if role in self._failures:
                    raise SetupError(self._failures[role][1])

    async def get(self, role: str, deadline: float = math.inf) -> LoadedModel:
        """Waits neither for a download nor up to the deadline. Raises SetupError if the model cannot be had."""
        role = self._standing_in(role)
        if role not in self._loads:
            failed_at, cause = self._failures.get(role, (0, ""))
            if cause and time.monotonic() < failed_at + _RETRY_SECONDS:
                raise SetupError(cause)
            if not self._local(role) and not self.folder(role).exists():
                self._fetch(role)
                model = PINNED[role]
                raise ModelPendingError(
                    f"the {role} model {PENDING}: {model.repository} ({model.megabytes} MB) is being fetched; "
                    "try again shortly"
                )
            self._loads[role] = asyncio.create_task(asyncio.to_thread(self._load, role))
        load = self._loads[role]
        if not load.done():
            left = deadline - time.monotonic()
            await asyncio.wait([load], timeout=left - min(left / 2, _WORKING_SECONDS) if left < math.inf else None)
        if not load.done():
            # Waiting on would block a sound output, and count against the checker.
            raise ModelPendingError(f"the {role} model {PENDING}: it is being loaded; try again shortly")
        try:
            return load.result()
        except SetupError as error:
            self._loads.pop(role, None)
            self._failures[role] = (time.monotonic(), str(error))
            raise

    async def version(self, role: str) -> str:
        """Loads only a local model, whose version is the hash of its graph."""
        return (await self.get(role)).version if self._local(role) else PINNED[role].version

    async def close(self) -> None:
        for fetch in self._fetches.values():
            fetch.cancel()
        await asyncio.gather(*self._fetches.values(), *self._loads.values(), return_exceptions=True)

    def _standing_in(self, role: str) -> str:
        """Who replaces the small model need not download it for its second role."""
        return FAST if role == MEANING and self._settings.fast and not self._settings.meaning else role

    def _local(self, role: str) -> Path | None:
        folder = getattr(self._settings, self._standing_in(role))
        return folder if isinstance(folder, Path) else None

    def _load(self, role: str) -> LoadedModel:
        folder = self.folder(role)
        runner = _RUNNERS.get(role, NliModel)(folder, self._threads)
        version = folder.name
        if self._local(role):
            with graph_file(folder).open("rb") as graph:
                version += "-" + hashlib.file_digest(graph, "sha256").hexdigest()[:8]
        log.info("model loaded", role=role, version=version)
        return LoadedModel(runner, version)

    def _fetch(self, role: str) -> asyncio.Task[None]:
        if role not in self._fetches or self._fetches[role].done():
            downloaded = weights_on_disk(role)
            if self._offline and not downloaded:
                raise SetupError(
                    f"the {role} model ({PINNED[role].repository}) is not on disk, and offline = true forbids "
                    f"its download; {_BY_BUNDLE}"
                )
            self._failures.pop(role, None)
            self._fetches[role] = asyncio.create_task(self._export(role, downloaded=downloaded))
        return self._fetches[role]

    async def _export(self, role: str, *, downloaded: bool) -> None:
        model = PINNED[role]
        if downloaded:
            log.warning("building the model's graph, once", model=model.repository)
        else:
            log.warning(
                "downloading the model from Hugging Face, once", model=model.repository, megabytes=model.megabytes
            )
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "dlos.inference.export", role, self.folder(role)),
            "offline" if downloaded else "online",
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        try:
            cause = (await child.stdout.read()).decode(errors="replace").strip()
            await child.wait()
        finally:
            child.stdin.close()
            await child.wait()
        if child.returncode:
            cause = cause or f"exit status {child.returncode}"
            message = (
                f"the {role} model ({model.repository}) could not be fetched: {cause.rstrip('.')}. Or {_BY_BUNDLE}"
            )
            self._failures[role] = (time.monotonic(), message)
            log.error("model fetch failed", cause=message)


def weights_on_disk(role: str) -> bool:
    # Imported here because a warm start never needs it.
    from huggingface_hub import try_to_load_from_cache

    model = PINNED[role]
    return all(
        isinstance(try_to_load_from_cache(model.repository, name, revision=model.revision), str)
        for name in WEIGHT_FILES
    )
