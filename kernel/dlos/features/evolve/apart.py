"""Runs a function in a child process of low priority. In a thread, it would hold the GIL against every request."""

import asyncio
import os
import pickle
import pkgutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import structlog

from dlos.core.errors import UnavailableError
from dlos.logs import configure_logs
from dlos_sdk.lifeline import hold_lifeline

_NICENESS = 10


async def run_apart(function: str, *arguments: object) -> Any:
    """`function` is named as `module:name`, so that the kernel need not import what it needs."""
    with tempfile.TemporaryDirectory(prefix="dlos-") as folder:
        exchange = Path(folder, "work")
        await asyncio.to_thread(lambda: exchange.write_bytes(pickle.dumps(arguments)))
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, function, exchange),
            stdin=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        assert child.stdin
        try:
            await child.wait()
        finally:
            child.stdin.close()
        if child.returncode:
            raise UnavailableError(f"the process that learns ended with status {child.returncode}; see the log")
        return await asyncio.to_thread(lambda: pickle.loads(exchange.read_bytes()))


def _main(function: str, exchange: Path) -> int:
    hold_lifeline()
    os.nice(_NICENESS)
    configure_logs(readable=False)
    try:
        exchange.write_bytes(pickle.dumps(pkgutil.resolve_name(function)(*pickle.loads(exchange.read_bytes()))))
    except Exception:
        structlog.get_logger().exception("learning failed")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1], Path(sys.argv[2])))
