"""Ends a child of the kernel, and all that it started, when the kernel is gone, even after `kill -9`."""

import contextlib
import fcntl
import os
import signal
import sys
import threading


def hold_lifeline() -> None:
    """Standard input must be a pipe from the kernel, and this process the leader of its own group."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # A service manager signals every process at once, but a draining kernel still needs its children.
    signal.signal(signal.SIGTERM, lambda *_: None)
    if sys.platform == "linux":
        # Linux itself sends the signal when the pipe closes, so it works while native code holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, fcntl.fcntl(lifeline, fcntl.F_GETFL) | os.O_ASYNC)
    threading.Thread(target=_end_at_close, args=(lifeline,), daemon=True).start()


def _end_at_close(lifeline: int) -> None:
    with contextlib.suppress(OSError):
        os.read(lifeline, 1)
    os.killpg(os.getpid(), signal.SIGKILL)
