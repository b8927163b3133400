"""Evolve's proposals, and what became of each. Every function is a step of the caller's transaction."""

from collections.abc import Sequence

import sqlalchemy as sa

from dlos.store.rule_sets import Shelf, lock_rules
from dlos.store.shadows import set_shadow
from dlos.store.tables import proposals
from dlos.store.tables import rule_set_versions as versions
from dlos_sdk.v1.versions_pb2 import (
    PROPOSAL_KIND_EDIT,
    PROPOSAL_STATUS_APPLIED,
    PROPOSAL_STATUS_OPEN,
    PROPOSAL_STATUS_SUPERSEDED,
    Proposal,
    ProposalStatus,
)

# A shorter addition is a keyword or a state's name, which says nothing about a person.
_LEAST_QUOTATION = 12


def replace_open(connection: sa.Connection, shelf: Shelf, new: Sequence[Proposal]) -> None:
    """A person's edit stays open."""
    for earlier in read_proposals(connection, shelf, status=PROPOSAL_STATUS_OPEN):
        if earlier.kind != PROPOSAL_KIND_EDIT:
            set_status(connection, shelf, earlier.version, PROPOSAL_STATUS_SUPERSEDED)
    for proposal in new:
        put_proposal(connection, shelf, proposal)


def put_proposal(connection: sa.Connection, shelf: Shelf, proposal: Proposal) -> None:
    key = shelf.key | {"version": proposal.version}
    connection.execute(proposals.delete().filter_by(**key))
    connection.execute(proposals.insert().values(**key, status=proposal.status, proposal=proposal.SerializeToString()))


def read_proposals(connection: sa.Connection, shelf: Shelf, **columns: str | int) -> list[Proposal]:
    found = []
    for row in connection.execute(proposals.select().filter_by(**shelf.key, **columns)):
        found.append(Proposal.FromString(row.proposal))
        found[-1].status = row.status
    return sorted(found, key=lambda proposal: (proposal.kind, proposal.subject))


def set_status(connection: sa.Connection, shelf: Shelf, version: str, status: ProposalStatus.ValueType) -> None:
    connection.execute(proposals.update().filter_by(**shelf.key, version=version).values(status=status))


def drop_quoting(connection: sa.Connection, tenant: str, outputs: Sequence[str]) -> tuple[int, list[str]]:
    """Deletes the proposals whose examples were mined from these outputs. Also names those that must stay."""
    lock_rules(connection, tenant)
    texts, dropped, kept = list(map(_letters, outputs)), 0, []
    for row in connection.execute(proposals.select().filter_by(tenant=tenant)).all():
        additions = map(_letters, Proposal.FromString(row.proposal).additions)
        if any(len(added.encode()) >= _LEAST_QUOTATION and added in text for added in additions for text in texts):
            shelf = Shelf(tenant, row.name)
            if row.status == PROPOSAL_STATUS_APPLIED or shelf.has_been_active(connection, row.version):
                kept.append(f"{row.name}@{row.version}")
                continue
            if shelf.head(connection).shadow_version == row.version:
                set_shadow(connection, shelf, None)
            for table in (proposals, versions):
                connection.execute(table.delete().filter_by(**shelf.key, version=row.version))
            dropped += 1
    return dropped, kept


def _letters(text: str) -> str:
    """An example has lost the markup and spacing of its output."""
    return "".join(filter(str.isalnum, text.casefold()))
