"""What the store and the collections must agree on, since they may share one PostgreSQL."""

import hashlib
import re
from typing import Any

from dlos.core.errors import UnavailableError

# psycopg would prepare a statement that it repeats, on a server connection that a pooler then gives to another client.
UNPREPARED: dict[str, Any] = {"prepare_threshold": None}
# As libpq and psycopg name the server.
_ADDRESS = re.compile(r"""connection to server (?:at|on socket) ".*?failed: |(?<=resolve host) '.*?'""")


def cause_of(error: Exception) -> str:
    """A driver's error, bare or wrapped by SQLAlchemy. PostgreSQL's further lines may quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def outage(error: Exception) -> UnavailableError:
    """For callers, who need the cause but not the database's address."""
    return UnavailableError(f"the database failed: {_ADDRESS.sub('', cause_of(error))}")


def lock_number(*names: str) -> int:
    """The key of an advisory lock."""
    return int.from_bytes(hashlib.sha256(repr(("dlos", *names)).encode()).digest()[:8], signed=True)
