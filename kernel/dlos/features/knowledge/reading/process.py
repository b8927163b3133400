"""Reads files in a child process, so that a parser that crashes or hangs costs only its file."""

import asyncio
import os
import pickle
import resource
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Self

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.errors import UnreadableError

_SECONDS, _BYTES_PER_SECOND = 120, 20_000
_MEMORY_BYTES = 8 * 2**30
_LENGTH_BYTES = 8


class Reader:
    def __init__(self) -> None:
        self._child: Process | None = None

    async def read(self, name: str, content: bytes) -> Content:
        if self._child is None:
            self._child = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __name__, stdin=PIPE, stdout=PIPE, start_new_session=True
            )
        asking, answering = self._child.stdin, self._child.stdout
        assert asking and answering
        seconds = _SECONDS + len(content) // _BYTES_PER_SECOND
        try:
            async with asyncio.timeout(seconds):
                asking.write(pickle.dumps((name, content)))
                await asking.drain()
                answer = await answering.readexactly(int.from_bytes(await answering.readexactly(_LENGTH_BYTES)))
        except (TimeoutError, ConnectionError, asyncio.IncompleteReadError) as error:
            await self._stop()
            slow = isinstance(error, TimeoutError)
            raise UnreadableError(f"reading it took over {seconds} s" if slow else "its reader crashed on it") from None
        read: Content | str = pickle.loads(answer)
        if isinstance(read, str):
            raise UnreadableError(read)
        return read

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop()

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            if child.returncode is None:
                child.kill()
            await child.communicate()


def _serve() -> None:
    """Ends with its standard input, so it leaves no orphan."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.tracebacklimit = 0
    # Imported here because the kernel never needs the parsers.
    from dlos.features.knowledge.reading.formats import read_file

    if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        # macOS refuses the limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    asked = os.fdopen(0, "rb")
    while asked.peek():
        name, content = pickle.load(asked)
        try:
            answer = pickle.dumps(read_file(name, content))
        except UnreadableError as error:
            answer = pickle.dumps(str(error))
        except MemoryError:
            answer = pickle.dumps("reading it takes more than 8 GiB of memory")
        except Exception as error:
            answer = pickle.dumps(f"it is damaged ({type(error).__name__}: {str(error)[:200]})")
        answers.write(len(answer).to_bytes(_LENGTH_BYTES) + answer)
        answers.flush()


if __name__ == "__main__":
    _serve()
