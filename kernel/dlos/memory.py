"""How much memory there is, within a container's limit."""

from contextlib import suppress
from pathlib import Path

import psutil

MEMORY_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for path in MEMORY_LIMITS:
        # With no limit, it says "max".
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)
