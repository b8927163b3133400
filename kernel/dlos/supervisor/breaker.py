"""Cuts off a plugin whose checks keep failing, and lets a trial call through after ever longer pauses."""

import math

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 30.0


class Breaker:
    """Times are on the monotonic clock."""

    def __init__(self, failures_allowed: int) -> None:
        self._allowed = failures_allowed
        self._failures = 0
        self._last_failure = -math.inf
        self._pause = 0.0
        self._next_trial = 0.0

    @property
    def cut_off(self) -> bool:
        return bool(self._pause)

    def admits(self, now: float) -> bool:
        if now < self._next_trial:
            return False
        self._next_trial = now + self._pause
        return True

    def succeeded(self) -> None:
        self._failures, self._pause, self._next_trial = 0, 0, 0

    def failed(self, began: float, now: float) -> None:
        """Calls that were in flight together count once, or a single crash under load would be enough."""
        if began < self._last_failure:
            return
        self._failures, self._last_failure = self._failures + 1, now
        if self._failures >= self._allowed:
            self._pause = min(max(2 * self._pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            self._next_trial = now + self._pause
