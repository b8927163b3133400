"""Brings a collection up to date with some files, in one commit."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from dlos.features.knowledge.chunk import Chunk, Content
from dlos.features.knowledge.collection import Change, Known, quantised
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.process import Reader
from dlos_sdk.v1.knowledge_pb2 import AddDocumentsResponse

MAX_FILE_BYTES = 256 * 2**20
_BATCH = 64

T = TypeVar("T")
Embed = Callable[[Sequence[str]], Awaitable[list[bytes]]]


@dataclass(frozen=True)
class File:
    name: str
    content: bytes | Path
    origin: str = ""
    """The path that it comes from, on the machine that names it."""

    def read(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        try:
            if self.content.stat().st_size > MAX_FILE_BYTES:
                raise UnreadableError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
            if not self.content.is_file():
                raise UnreadableError("it is no regular file")
            return self.content.read_bytes()
        except OSError as error:
            raise UnreadableError(error.strerror) from None


async def to_its_end(work: Callable[..., T], *arguments: object) -> T:
    """In a thread. A cancelled caller waits for it, so that its connection is not closed under it."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])


@dataclass
class Adding:
    change: Change
    embed: Embed
    model: str
    advance: Callable[[float], None] = lambda _: None
    """Told of each share of a file that is done."""
    keeps_existing: bool = False
    report: AddDocumentsResponse = field(default_factory=AddDocumentsResponse)

    async def add(self, files: Sequence[File]) -> None:
        """A file that cannot be read leaves its earlier version in place."""
        if self.change.state and self.change.state.model != self.model:
            await to_its_end(self.change.renew)
            for name, known in list(self.change.known.items()):
                content, _ = await to_its_end(self.change.content, name)
                await to_its_end(self.change.put, name, known, content, await self._vectors(content, {}, 0))
        async with Reader() as reader, aclosing(self._read_ahead(reader, files)) as readings:
            async for file, read in readings:
                if isinstance(read, UnreadableError):
                    self.report.faults.add(name=file.name, cause=str(read))
                    self.advance(1)
                    continue
                await self._store(file, *read)
                if omission := self.change.known[file.name].omission:
                    self.report.faults.add(name=file.name, cause=omission)

    async def _read_ahead(
        self, reader: Reader, files: Sequence[File]
    ) -> AsyncGenerator[tuple[File, tuple[str, Content | None] | UnreadableError], None]:
        """The next file is parsed while this one is embedded."""

        async def read(file: File) -> tuple[str, Content | None] | UnreadableError:
            try:
                content = await asyncio.to_thread(file.read)
                sha256, known = hashlib.sha256(content).hexdigest(), self.change.known.get(file.name)
                if known and known.sha256 == sha256 and not known.is_outdated:
                    return sha256, None
                if known and known.sha256 != sha256 and self.keeps_existing:
                    raise UnreadableError("another document has this name; rename the file, or ask to replace that one")
                return sha256, await reader.read(file.name, content)
            except UnreadableError as error:
                return error

        tasks = (asyncio.create_task(read(file)) for file in files)
        ahead = next(tasks, None)
        try:
            for file in files:
                assert ahead
                result = await ahead
                ahead = next(tasks, None)
                yield file, result
        finally:
            if ahead:
                ahead.cancel()
                await asyncio.wait([ahead])

    async def _store(self, file: File, sha256: str, content: Content | None) -> None:
        change, old = self.change, self.change.known.get(file.name)
        if content is None:
            self.report.unchanged += 1
            if old and file.origin and old.origin != file.origin:
                await to_its_end(change.move, file.name, file.origin)
            self.advance(1)
            return
        change.check_room(file.name, content)
        before, vectors = await to_its_end(change.content, file.name) if old else (Content(), [])
        kept = {replace(chunk, page=0): vector for chunk, vector in zip(before.chunks, vectors, strict=True)}
        vectors = await self._vectors(content, kept, 1)
        await to_its_end(change.put, file.name, Known(file.origin, sha256, content.omission), content, vectors)
        self.report.updated += bool(old)
        self.report.added += not old

    async def _vectors(self, content: Content, kept: dict[Chunk, bytes], share: float) -> list[bytes]:
        """Only chunks that changed are embedded."""
        chunks = [replace(chunk, page=0) for chunk in content.chunks]
        # Texts of a like length end together, which keeps all cores busy.
        new = sorted(dict.fromkeys(chunk for chunk in chunks if chunk not in kept), key=lambda chunk: len(chunk.text))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            kept.update(zip(batch, map(quantised, await self.embed([chunk.wording for chunk in batch])), strict=True))
            self.advance(share * len(batch) / len(new))
        self.advance(0 if new else share)
        return [kept[chunk] for chunk in chunks]
