"""What the store and the collections must agree on, since they may share one PostgreSQL."""

import hashlib


def cause_of(error: Exception) -> str:
    """A driver's error, bare or wrapped by SQLAlchemy. PostgreSQL's further lines may quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def lock_number(*names: str) -> int:
    """The key of an advisory lock."""
    return int.from_bytes(hashlib.sha256(repr(("dlos", *names)).encode()).digest()[:8], signed=True)
