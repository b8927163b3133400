"""What can go wrong, by whose fault it is. The API gives each its own status."""


class DlosError(Exception):
    """An error whose message is meant for a person."""


class BadRequestError(DlosError):
    """The caller's fault. Sending it again will not help."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.field = field


class UnauthenticatedError(DlosError):
    """The call came with no valid key."""


class ForbiddenError(DlosError):
    """The caller is known, and may not do this."""


class NotFoundError(DlosError):
    """The caller named something that does not exist."""


class ConflictError(DlosError):
    """Another call changed the same thing meanwhile. Sending it again can help."""


class RefusedError(DlosError):
    """The call is sound, but things do not stand as it needs them to."""


class OverloadedError(DlosError):
    """A queue is full. Sending it again later can help."""


class RateLimitedError(OverloadedError):
    """The caller's key has made too many calls."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class UnavailableError(DlosError):
    """Something that the call needs is not there yet, or not any more."""


class UnrepairableError(DlosError):
    """No repair leaves a sound answer. Its message completes "It cannot be repaired, because …"."""


class SetupError(DlosError):
    """The operator's fault: a bad rule set, configuration or file."""
