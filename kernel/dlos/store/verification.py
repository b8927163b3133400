"""Checks a tenant's trail, and holds the keys, active versions and blocked decisions against it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import sqlalchemy as sa

from dlos.store.audit import Event, hash_of, pages
from dlos.store.decisions import DIGESTED, decision_digest
from dlos.store.engines import hold_snapshot
from dlos.store.keys import key_digest
from dlos.store.rule_sets import pointers
from dlos.store.tables import api_keys, decisions
from dlos_sdk.v1.audit_pb2 import VerifyAuditResponse

_MOST_FAULTS = 20


def verify(connection: sa.Connection, tenant: str, expect: str) -> VerifyAuditResponse:
    hold_snapshot(connection)
    check = _Check(connection, tenant, expect)
    found = check.faults()
    faults = list(islice(found, _MOST_FAULTS))
    for _ in found:
        pass
    return VerifyAuditResponse(tenant=tenant, entries=check.entries, head=check.head, faults=faults)


@dataclass
class _Check:
    connection: sa.Connection
    tenant: str
    expect: str
    entries: int = 0
    head: str = ""
    _number: int = 0
    _keys: dict[str, str] = field(default_factory=dict)
    _revoked: set[str] = field(default_factory=set)
    _active: dict[str, str] = field(default_factory=dict)

    def faults(self) -> Iterator[str]:
        for page in pages(self.connection, self.tenant):
            for entry in page:
                yield from self._follow(entry)
            yield from self._blocked([entry for entry in page if entry["kind"] == Event.BLOCKED])
        if self.expect:
            yield f"no entry has the hash {self.expect}, so the trail was cut short or written anew"
        yield from self._key_faults()
        stored = pointers(self.connection, [self.tenant])[self.tenant]
        for name, version in self._active.items():
            if stored.get(name, ("",))[0] != version:
                yield f"the active version of {name} is not {version}, which the trail names last"

    def _follow(self, entry: sa.RowMapping) -> Iterator[str]:
        number, kind, subject = entry["number"], entry["kind"], entry["subject"]
        if number != self._number + 1:
            yield f"entry {number} follows entry {self._number}, so some are missing"
        elif hash_of(self.head, entry) != entry["hash"]:
            yield f"entry {number} does not fit its hash, so it or the one before it was changed"
        self._number, self.head, self.entries = number, entry["hash"], self.entries + 1
        if self.head == self.expect:
            self.expect = ""
        if kind == Event.KEY_CREATED:
            self._keys[subject] = entry["digest"]
        elif kind == Event.KEY_REVOKED:
            self._revoked.add(subject)
        elif kind == Event.ACTIVATED:
            name, _, self._active[name] = subject.partition("@")

    def _blocked(self, entries: Sequence[sa.RowMapping]) -> Iterator[str]:
        """One that is gone may have expired."""
        digests = {entry["subject"]: entry["digest"] for entry in entries}
        query = sa.select(*DIGESTED).filter_by(tenant=self.tenant).where(decisions.c.request_id.in_(digests))
        for row in self.connection.execute(query).mappings():
            if decision_digest(row) != digests[row["request_id"]]:
                yield f"the blocked decision {row['request_id']} was changed"

    def _key_faults(self) -> Iterator[str]:
        for row in self.connection.execute(api_keys.select().filter_by(tenant=self.tenant)):
            if self._keys.pop(row.id, None) != key_digest(row.key_hash, row.key):
                yield f"the key {row.id} was changed, or was put in without DLOS"
            elif bool(row.revoked_at) != (row.id in self._revoked):
                yield f"the trail and the key {row.id} disagree on whether it is revoked"
        yield from (f"the key {name} is gone" for name in self._keys)
