"""Keeps the active rule sets in step with the operator's files. A bad file leaves its last good version active."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

import structlog
from prometheus_client import Gauge

from dlos.core.errors import DlosError, SetupError
from dlos.core.merging import RuleFile
from dlos.rules.book import RuleBook
from dlos.rules.files import merge_files, read_rule_file, toml_files

_POLL_SECONDS = 0.5
_RETRY_POLLS = 120
_REFUSED = Gauge("dlos_rule_files_refused", "Rule files whose present content is not the active one")

# What each path holds, or why it cannot be read.
Reading = dict[Path, RuleFile | str]

log = structlog.get_logger()


class RuleWatch:
    def __init__(self, paths: Sequence[Path], book: RuleBook) -> None:
        self._paths = paths
        self._book = book
        self._good: dict[Path, RuleFile] = {}

    async def load(self) -> None:
        """At the start there is no last good version, so a bad file is an error."""
        await self._activate({path: read_rule_file(path) for path in toml_files(self._paths)})

    async def watch(self) -> None:
        """Polls, which also sees a network share change, or the links of a mounted ConfigMap."""
        seen, calm = self._stamps(), 0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            stamps = await asyncio.to_thread(self._stamps)
            seen, calm = stamps, calm + 1 if stamps == seen else 0
            # A file that changed since the last poll may be half written. A refusal's cause may pass.
            if calm % _RETRY_POLLS == 1:
                await self._reload(await asyncio.to_thread(self._read))

    def _listed(self) -> list[Path]:
        try:
            return toml_files(self._paths)
        except SetupError:
            return list(self._good)

    def _stamps(self) -> dict[Path, tuple[int, int, int] | None]:
        def stamp(path: Path) -> tuple[int, int, int] | None:
            try:
                status = path.stat()
            except OSError:
                return None
            return status.st_ino, status.st_size, status.st_ctime_ns

        return {path: stamp(path) for path in self._listed()}

    def _read(self) -> Reading:
        reading: Reading = {}
        for path in self._listed():
            try:
                reading[path] = read_rule_file(path)
            except SetupError as error:
                reading[path] = str(error)
            except Exception as error:
                reading[path] = _unforeseen(error)
        return reading

    async def _reload(self, reading: Reading) -> None:
        refused = {path: cause for path, cause in reading.items() if isinstance(cause, str)}
        changed = [p for p in reading | self._good if p not in refused and reading.get(p) != self._good.get(p)]
        # Together first, since they may need each other. Then one by one, so that a bad file holds up no other.
        if changed and await self._try(changed, reading):
            refused |= {path: cause for path in changed if (cause := await self._try([path], reading))}
        for path, cause in refused.items():
            log.error("rule file refused; its last good version stays active", file=str(path), cause=cause)
        _REFUSED.set(len(refused))

    async def _try(self, changed: list[Path], reading: Reading) -> str | None:
        files = self._good | {path: reading.get(path) for path in changed}
        try:
            await self._activate({path: file for path, file in files.items() if isinstance(file, RuleFile)})
        except DlosError as error:
            return str(error)
        except Exception as error:
            return _unforeseen(error)
        log.info("rule files reloaded", files=list(map(str, changed)))
        return None

    async def _activate(self, files: Mapping[Path, RuleFile]) -> None:
        named = {file.document["name"] for file in files.values()}
        await self._book.activate(merge_files(files.values()), named)
        self._good = dict(files)


def _unforeseen(error: Exception) -> str:
    """It refuses one file, so that the others still reload."""
    log.exception("rule file could not be loaded")
    return f"DLOS failed on it, with {type(error).__name__}"
