"""Who makes a call, and how long they wait."""

import time
from dataclasses import dataclass, field

DEFAULT_TENANT = "default"


@dataclass(frozen=True)
class Caller:
    tenant: str = DEFAULT_TENANT
    timeout: float | None = None
    """Seconds from `began` until the caller stops waiting."""
    began: float = field(default_factory=time.monotonic)
    in_queue: bool = False
    """Whether the call holds one of the `concurrent_requests`, which others need if it waits."""
