"""Evolve's proposals, and what became of each. Every function is a step of the caller's transaction."""

from collections.abc import Sequence

import sqlalchemy as sa

from dlos.store.rule_sets import Shelf
from dlos.store.tables import proposals
from dlos_sdk.v1.versions_pb2 import PROPOSAL_STATUS_OPEN, PROPOSAL_STATUS_SUPERSEDED, Proposal, ProposalStatus


def replace_open(connection: sa.Connection, shelf: Shelf, new: Sequence[Proposal]) -> None:
    earlier = proposals.update().filter_by(**shelf.key, status=PROPOSAL_STATUS_OPEN)
    connection.execute(earlier.values(status=PROPOSAL_STATUS_SUPERSEDED))
    for proposal in new:
        key = shelf.key | {"version": proposal.version}
        connection.execute(proposals.delete().filter_by(**key))
        connection.execute(
            proposals.insert().values(**key, status=proposal.status, proposal=proposal.SerializeToString())
        )


def read_proposals(connection: sa.Connection, shelf: Shelf, **columns: str | int) -> list[Proposal]:
    found = []
    for row in connection.execute(proposals.select().filter_by(**shelf.key, **columns)):
        found.append(Proposal.FromString(row.proposal))
        found[-1].status = row.status
    return sorted(found, key=lambda proposal: (proposal.kind, proposal.subject))


def set_status(connection: sa.Connection, shelf: Shelf, version: str, status: ProposalStatus.ValueType) -> None:
    connection.execute(proposals.update().filter_by(**shelf.key, version=version).values(status=status))
