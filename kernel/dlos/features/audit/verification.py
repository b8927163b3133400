"""Checks a tenant's trail, and holds the keys, active versions and blocked decisions against it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice

import sqlalchemy as sa
from google.protobuf.message import DecodeError

from dlos.store.audit import Event, hash_of, pages
from dlos.store.database import in_utc
from dlos.store.decisions import DIGESTED, decision_digest
from dlos.store.engines import hold_snapshot
from dlos.store.keys import key_digest
from dlos.store.rule_sets import pointers
from dlos.store.tables import api_keys, audit_trail, decision_index, decisions
from dlos.store.tables import rule_set_versions as versions
from dlos_sdk.v1.audit_pb2 import VerifyAuditResponse
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

_MOST_FAULTS = 20
# An entry is a little younger than its decision, and replicas' clocks differ.
_SLACK = timedelta(hours=1)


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
            elif not self._is_intact(name, version):
                yield f"the rules of {name}@{version} were changed"

    def _is_intact(self, name: str, version: str) -> bool:
        """A version is the start of its content's hash."""
        query = sa.select(versions.c.content).filter_by(tenant=self.tenant, name=name, version=version)
        return hashlib.sha256((self.connection.scalar(query) or "").encode()).hexdigest().startswith(version)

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
        query = sa.select(*DIGESTED, decisions.c.record).filter_by(tenant=self.tenant)
        for entry in entries:
            row = self.connection.execute(query.filter_by(request_id=entry["subject"])).mappings().first()
            if row and not decision_digest(row) == _record_digest(row["record"]) == entry["digest"]:
                yield f"the blocked decision {entry['subject']} was changed"
            elif not row and not self._may_have_expired(entry):
                yield f"the blocked decision {entry['subject']} is gone, and did not expire"

    def _may_have_expired(self, entry: sa.RowMapping) -> bool:
        """Retention notes each of its steps, and takes the oldest first."""
        last_expiry, oldest = self._retention
        return entry["number"] < last_expiry and not (oldest and in_utc(entry["created_at"]) - in_utc(oldest) > _SLACK)

    @cached_property
    def _retention(self) -> tuple[int, datetime | None]:
        """The last entry that tells of expired decisions, and the time of the oldest that is left."""
        last = sa.select(sa.func.max(audit_trail.c.number)).filter_by(tenant=self.tenant, kind=Event.DECISIONS_EXPIRED)
        oldest = sa.select(sa.func.min(decision_index.c.created_at)).filter_by(tenant=self.tenant)
        return self.connection.scalar(last) or 0, self.connection.scalar(oldest)

    def _key_faults(self) -> Iterator[str]:
        for row in self.connection.execute(api_keys.select().filter_by(tenant=self.tenant)):
            if self._keys.pop(row.id, None) != key_digest(row.key_hash, row.key):
                yield f"the key {row.id} was changed, or was put in without DLOS"
            elif bool(row.revoked_at) != (row.id in self._revoked):
                yield f"the trail and the key {row.id} disagree on whether it is revoked"
        yield from (f"the key {name} is gone" for name in self._keys)


def _record_digest(serialised: bytes) -> str:
    """The record, not the columns beside it, is what readers are shown."""
    try:
        record = GetDecisionResponse.FromString(serialised)
        row = {"request_id": record.request_id, "created_at": record.created_at.ToDatetime(UTC)}
        names = (column.name for column in DIGESTED if column.name not in row)
        return decision_digest(row | {name: getattr(record.response, name) for name in names})
    except (DecodeError, ValueError):
        return ""
