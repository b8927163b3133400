"""What the proxy must know again in a later call. It opens only for the caller who left it."""

import base64
import hashlib
import json
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

from cachetools import TTLCache
from google.protobuf.json_format import MessageToDict

from dlos.calls.caller import Caller
from dlos.exchange.exchange import Exchanges
from dlos.text.transcript import Json, Transcript
from dlos_sdk.v1.validate_pb2 import Evidence, Unchecked

SEALED = "dlos."
_MAX_NOTE_BYTES = 16 * 2**20
_PASSWORD = b"reasoning"
# For a server that stores no text.
_UNSTORED: TTLCache[bytes, bytes] = TTLCache(128 * 2**20, ttl=3600, getsizeof=len)


class Memory:
    def __init__(self, exchanges: Exchanges, caller: Caller, credentials: Iterable[str]) -> None:
        """The database has none of the `credentials`, so whoever reads it cannot open a note."""
        self._notes = exchanges.conversations.notes if exchanges.stores_text else None
        self._vault = exchanges.checkers.vault
        self._tenant = caller.tenant
        self._owner = hashlib.sha256(json.dumps([caller.tenant, caller.actor, *credentials]).encode()).digest()

    async def keep(self, name: str, note: Json, request_id: str, lifetime: timedelta | None = None) -> None:
        content = json.dumps(note).encode()
        if len(content) > _MAX_NOTE_BYTES:
            return
        if self._notes:
            await self._notes.keep(self._tenant, self._own(name), content, request_id, lifetime)
        else:
            _UNSTORED[self._own(name)] = content

    async def find(self, names: Collection[str]) -> dict[str, Json]:
        own = {self._own(name): name for name in names}
        if self._notes:
            found = await self._notes.find(self._tenant, own)
        else:
            found = {name: content for name in own if (content := _UNSTORED.get(name))}
        return {own[name]: json.loads(content) for name, content in found.items()}

    def seal(self, content: Json) -> str:
        """For a field that the client returns unread. Nothing is stored."""
        sealed = self._vault.seal(self._tenant, _PASSWORD, json.dumps(content).encode())
        return SEALED + base64.b64encode(sealed).decode()

    def unsealed(self, parts: list[Any], field: str) -> list[Any]:
        """With the originals in the place of those whose `field` was sealed. One that does not open is left out."""

        def original(part: Any) -> list[Any]:
            text = part.get(field) if isinstance(part, dict) else None
            if not isinstance(text, str) or not text.startswith(SEALED):
                return [part]
            try:
                content = self._vault.unseal(self._tenant, _PASSWORD, base64.b64decode(text.removeprefix(SEALED)))
            except ValueError:
                return []
            return [json.loads(content)] if content else []

        return [each for part in parts for each in original(part)]

    def _own(self, name: str) -> bytes:
        return self._owner + name.encode(errors="surrogatepass")


def note_of(transcript: Transcript) -> Json:
    evidence, unseen = (
        [MessageToDict(each, preserving_proto_field_name=True) for each in items]
        for items in (transcript.evidence, transcript.unseen)
    )
    return {"history": transcript.history, "evidence": evidence, "unseen": unseen}


def transcript_in(note: Json) -> Transcript:
    evidence, unseen = [Evidence(**each) for each in note["evidence"]], [Unchecked(**each) for each in note["unseen"]]
    return Transcript(note["history"], evidence, unseen)
