"""Who makes a call, and how long they wait."""

import time
from dataclasses import dataclass, field, replace
from typing import Self

from dlos.core.errors import ForbiddenError
from dlos.store.audit import KERNEL
from dlos_sdk.v1.access_pb2 import Key

DEFAULT_TENANT = "default"
_WAITING_SHARE = 0.5


@dataclass(frozen=True)
class Caller:
    tenant: str = DEFAULT_TENANT
    timeout: float | None = None
    """Seconds from `began` until the caller stops waiting."""
    began: float = field(default_factory=time.monotonic)
    in_queue: bool = False
    """Whether the call holds one of the `concurrent_requests`, which others need if it waits."""
    key: Key | None = None
    actor: str = KERNEL
    """Whom the audit trail names."""

    @property
    def pins(self) -> tuple[str, ...]:
        """The only rule sets that it may use, if any are named."""
        return tuple(self.key.rule_sets) if self.key else ()

    @property
    def patience(self) -> float | None:
        """How much longer it may wait for its turn. A refusal that can be retried is better than a failed check."""
        return self.timeout and self.began + _WAITING_SHARE * self.timeout - time.monotonic()

    def unhurried(self) -> Self:
        """For work that must be done even if the caller has stopped waiting."""
        return replace(self, timeout=None, began=time.monotonic(), in_queue=False)

    def rule_set(self, name: str, default: str) -> str:
        """The one that a request's `rule_set` stands for."""
        if name and self.pins and name not in self.pins:
            raise ForbiddenError(f"rule_set: this key is pinned to {', '.join(self.pins)}")
        return name or next(iter(self.pins), default)
