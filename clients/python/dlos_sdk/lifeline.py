"""Ends a child of the kernel, and all that it started, when the kernel is gone, even after `kill -9`."""

import contextlib
import fcntl
import os
import signal
import sys
import threading


def hold_lifeline() -> None:
    """Standard input must be a pipe from the kernel, and the process group its own."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # A service manager signals every process at once, but a draining kernel still needs its children.
    signal.signal(signal.SIGTERM, lambda *_: None)
    kill_group_at_close(lifeline, os.getpgrp())
    threading.Thread(target=_end_at_close, args=(lifeline,), daemon=True).start()


def kill_group_at_close(reading_end: int, group: int) -> None:
    """Linux itself sends the signal when the pipe closes, so it works whatever the program is, or is doing."""
    if sys.platform == "linux":
        with contextlib.suppress(ProcessLookupError):
            fcntl.fcntl(reading_end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(reading_end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reading_end, fcntl.F_SETFL, fcntl.fcntl(reading_end, fcntl.F_GETFL) | os.O_ASYNC)


def _end_at_close(lifeline: int) -> None:
    with contextlib.suppress(OSError):
        os.read(lifeline, 1)
    os.killpg(os.getpgrp(), signal.SIGKILL)
