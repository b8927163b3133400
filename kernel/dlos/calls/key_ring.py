"""The keys that a server accepts, their rate limits, and the count of their calls."""

import asyncio
import hashlib
import math
import re
import secrets
import time
from collections import Counter, defaultdict
from datetime import UTC, date, datetime

import sqlalchemy as sa
from aiolimiter import AsyncLimiter
from prometheus_client import Counter as Metric

from dlos.core.errors import DlosError, RateLimitedError, UnauthenticatedError
from dlos.store.database import Database
from dlos.store.keys import add_usage, count_made_and_revoked, read_keys
from dlos_sdk.v1.access_pb2 import Key

# The prefix lets scanners for leaked secrets, and the proxy, know one.
KEY_FORM = re.compile(r"dlos_[0-9a-f]{12}_[0-9a-f]{48}")
_LIMITED = Metric("dlos_rate_limited", "Calls that their key's rate limit refused", ["tenant"])


def new_secret() -> tuple[str, str]:
    """A key's id, and the key."""
    key_id = secrets.token_hex(6)
    return key_id, f"dlos_{key_id}_{secrets.token_hex(24)}"


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class KeyRing:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._keys: dict[str, Key] = {}
        self._stamp: tuple[int, ...] = ()
        self._looked_at = -math.inf
        self._looking = asyncio.Lock()
        self._limiters: dict[str, AsyncLimiter] = {}
        self._unsaved: dict[tuple[str, date, str], Counter[str]] = defaultdict(Counter)
        self.tenants: set[str] = set()
        """Those that have had a key. Revoking the last one must not open the server."""

    async def refresh(self) -> None:
        """Calls that come together share one look, so wrong keys cannot flood the database."""
        asked_at = time.monotonic()
        async with self._looking:
            if self._looked_at < asked_at:
                began = time.monotonic()
                stamp = await self._database.transact(count_made_and_revoked)
                if stamp != self._stamp:
                    self._keys, self._stamp = await self._database.transact(read_keys), stamp
                    self.tenants |= {key.tenant for key in self._keys.values()}
                self._looked_at = began

    async def find(self, secret: str) -> Key:
        if not KEY_FORM.fullmatch(secret):
            raise UnauthenticatedError("this is no DLOS key; one starts with dlos_ and has 66 characters")
        # A hash is looked up, so the time that this takes tells nothing about any key.
        if (hashed := hash_of(secret)) not in self._keys and not self._database.fault:
            await self.refresh()
        if not (key := self._keys.get(hashed)):
            raise UnauthenticatedError("the key is unknown")
        if key.HasField("revoked_at"):
            raise UnauthenticatedError("the key has been revoked")
        return key

    async def spend(self, key: Key) -> None:
        """Takes one call from the key's allowance, and never waits."""
        if key.id not in self._limiters:
            self._limiters[key.id] = AsyncLimiter(key.rate_per_minute, 60)
        if not self._limiters[key.id].has_capacity():
            self.count(key, "limited")
            _LIMITED.labels(key.tenant).inc()
            seconds = math.ceil(60 / key.rate_per_minute)
            cause = f"this key may make {key.rate_per_minute:,} calls a minute; try again in {seconds} s"
            raise RateLimitedError(cause, seconds)
        await self._limiters[key.id].acquire()

    def count(self, key: Key, what: str) -> None:
        self._unsaved[key.tenant, datetime.now(UTC).date(), key.id][what] += 1

    async def save_counts(self) -> None:
        counts, self._unsaved = self._unsaved, defaultdict(Counter)

        def write(connection: sa.Connection) -> None:
            # In one order, so that two replicas do not deadlock.
            for place in sorted(counts):
                add_usage(connection, *place, counts[place])

        try:
            if counts:
                await asyncio.shield(self._database.transact(write))
        except DlosError:
            for place, own in counts.items():
                self._unsaved[place].update(own)
            raise
