"""What the masking key does: it names a personal value by a placeholder, and seals what a later call needs back."""

import hashlib
import hmac
import os
import string
from dataclasses import dataclass, field

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dlos.store.database import Database
from dlos.store.engines import lock
from dlos.store.tables import masking_key

_KEY_BYTES, _NONCE_BYTES = 32, 12
_FEWEST_LETTERS = 4


@dataclass(frozen=True)
class Vault:
    key: bytes = field(repr=False)

    def placeholder(self, tenant: str, value: str) -> str:
        """As long as the value, so that offsets stay true. Letters are read as neither a number nor markup."""
        room = len(value) - 2
        if room < _FEWEST_LETTERS:
            return "*" * len(value)
        digest = hashlib.shake_256(self._derived("placeholder", tenant, value.encode())).digest(room)
        return "‹" + "".join(string.ascii_lowercase[byte % 26] for byte in digest) + "›"

    def seal(self, tenant: str, password: bytes, content: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(self._derived("seal", tenant, password)).encrypt(nonce, content, None)

    def unseal(self, tenant: str, password: bytes, sealed: bytes) -> bytes | None:
        """None if it was sealed with another password or key."""
        cipher = AESGCM(self._derived("seal", tenant, password))
        try:
            return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except InvalidTag:
            return None

    def _derived(self, purpose: str, tenant: str, data: bytes) -> bytes:
        return hmac.digest(self.key, f"{purpose}\0{tenant}\0".encode() + data, "sha256")


async def open_vault(database: Database, configured: str | None) -> Vault:
    """With no key configured, the database keeps one, so that replicas and a restored backup agree."""

    def stored(connection: sa.Connection) -> bytes:
        lock(connection, "masking key")
        key: bytes | None = connection.scalar(sa.select(masking_key.c.key))
        if key is None:
            connection.execute(masking_key.insert().values(key=(key := os.urandom(_KEY_BYTES))))
        return key

    return Vault(configured.encode() if configured else await database.transact(stored))
