"""Lists, compares, activates, rolls back and shadows a rule set's versions."""

from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from dlos.calls.caller import Caller
from dlos.core.errors import BadRequestError, ConflictError, RefusedError
from dlos.exchange.answer import scale_of
from dlos.features.evolve.edits import Edits
from dlos.features.evolve.limits import check_signature
from dlos.features.evolve.run import UNNAMED, Evolver
from dlos.rules.book import RuleBook
from dlos.rules.policy import rules_of
from dlos.rules.toml_text import as_toml, diff_of, learned_toml
from dlos.store.audit import Event
from dlos.store.database import Database
from dlos.store.proposals import read_proposals, set_status
from dlos.store.rule_sets import Shelf
from dlos.store.shadows import set_shadow, shadow_flips
from dlos_sdk.v1 import versions_pb2 as pb

_MOST_HISTORY = 1000

log = structlog.get_logger()


@dataclass(frozen=True)
class Versions:
    book: RuleBook
    database: Database
    evolver: Evolver
    edits: Edits

    async def list(self, caller: Caller, order: pb.ListVersionsRequest) -> pb.ListVersionsResponse:
        shelf = self.book.shelf(caller, order.rule_set)

        def read(connection: sa.Connection) -> pb.ListVersionsResponse:
            head = shelf.head(connection)
            return pb.ListVersionsResponse(
                rule_set=shelf.name,
                active_version=head.active_version,
                file_version=head.file_version,
                shadow_version=head.shadow_version or "",
                history=shelf.history(connection, _MOST_HISTORY),
                proposals=read_proposals(connection, shelf, status=pb.PROPOSAL_STATUS_OPEN),
                shadow=shadow_flips(connection, shelf, head.shadow_version) if head.shadow_version else None,
            )

        return await self.database.read(read)

    async def export(self, caller: Caller, order: pb.ExportVersionRequest) -> pb.ExportVersionResponse:
        shelf = self.book.shelf(caller, order.rule_set)
        chosen = (await self.book.find(shelf.tenant, shelf.name, order.version or "active")).rule_set
        head, base = await self.database.read(lambda c: (shelf.head(c), shelf.base_of(c, chosen.version)))
        return pb.ExportVersionResponse(
            version=chosen.version,
            toml=as_toml(chosen, head.tests),
            learned=learned_toml(base, chosen),
            scale=scale_of(chosen),
            rules=rules_of(chosen),
        )

    async def compare(self, caller: Caller, order: pb.CompareVersionsRequest) -> pb.CompareVersionsResponse:
        shelf = self.book.shelf(caller, order.rule_set)
        before = await self.book.find(shelf.tenant, shelf.name, order.before or "active", "before")
        after = await self.book.find(shelf.tenant, shelf.name, order.after or "active", "after")
        return pb.CompareVersionsResponse(diff=diff_of(before.rule_set, after.rule_set))

    async def activate(self, caller: Caller, order: pb.ActivateVersionRequest) -> pb.ActivateVersionResponse:
        check_signature(order.author, order.reason)
        shelf = self.book.shelf(caller, order.rule_set)
        chosen = (await self.book.find(shelf.tenant, shelf.name, order.version)).rule_set
        version = chosen.version
        head, known = await self.database.read(lambda c: (shelf.head(c), shelf.has_been_active(c, version)))
        if version == head.active_version:
            raise RefusedError(f"{version} is the active version already")
        if known or version == head.file_version:
            await self.book.make_ready(shelf.tenant, [chosen])
            activation = _signed(pb.ACTIVATION_KIND_PERSON, version, order)

            def write(connection: sa.Connection) -> None:
                set_status(connection, shelf, version, pb.PROPOSAL_STATUS_APPLIED)
                shelf.move(connection, head.active_version, activation)

            await self.book.change(shelf.tenant, write)
        else:
            proposal = await self._proposal(shelf, version)
            judge = self.edits if proposal.kind == pb.PROPOSAL_KIND_EDIT else self.evolver
            activation = await judge.approve(shelf, proposal, order)
        log.info("version activated", tenant=shelf.tenant, rule_set=shelf.name, version=activation.version)
        return pb.ActivateVersionResponse(activation=activation)

    async def roll_back(self, caller: Caller, order: pb.RollBackRequest) -> pb.RollBackResponse:
        check_signature(order.author, order.reason)
        shelf = self.book.shelf(caller, order.rule_set)
        way_back = await self.database.read(shelf.way_back)
        if not way_back:
            raise RefusedError(f"{shelf.name} has no earlier version to go back to")
        version, earlier = way_back
        await self.book.make_ready(
            shelf.tenant, [(await self.book.version(shelf.tenant, shelf.name, version)).rule_set]
        )
        activation = _signed(pb.ACTIVATION_KIND_ROLLBACK, version, order)

        def write(connection: sa.Connection) -> None:
            if shelf.way_back(connection) != way_back:
                raise ConflictError("another version became active meanwhile; try again")
            shelf.move_back(connection, shelf.head(connection).active_version, activation, earlier)

        await self.book.change(shelf.tenant, write)
        log.info("rolled back", tenant=shelf.tenant, rule_set=shelf.name, version=version)
        return pb.RollBackResponse(activation=activation)

    async def dismiss(self, caller: Caller, order: pb.DismissProposalRequest) -> pb.DismissProposalResponse:
        shelf = self.book.shelf(caller, order.rule_set)
        version = (await self.book.find(shelf.tenant, shelf.name, order.version)).rule_set.version
        if (await self._proposal(shelf, version)).status == pb.PROPOSAL_STATUS_APPLIED:
            raise RefusedError(f"{version} has been applied; roll back instead")

        def write(connection: sa.Connection) -> None:
            set_status(connection, shelf, version, pb.PROPOSAL_STATUS_DISMISSED)
            shelf.note(connection, Event.DISMISSED, version)

        await self.book.change(shelf.tenant, write)
        return pb.DismissProposalResponse()

    async def shadow(self, caller: Caller, order: pb.SetShadowRequest) -> pb.SetShadowResponse:
        shelf, version = self.book.shelf(caller, order.rule_set), None
        if order.version:
            chosen = (await self.book.find(shelf.tenant, shelf.name, order.version)).rule_set
            await self.book.make_ready(shelf.tenant, [chosen])
            version = chosen.version
        await self.book.change(shelf.tenant, lambda connection: set_shadow(connection, shelf, version))
        return pb.SetShadowResponse(version=version or "")

    async def _proposal(self, shelf: Shelf, version: str) -> pb.Proposal:
        for proposal in await self.database.read(lambda connection: read_proposals(connection, shelf, version=version)):
            return proposal
        raise BadRequestError("version", f"{version} is no proposal")


def _signed(
    kind: pb.ActivationKind.ValueType, version: str, order: pb.ActivateVersionRequest | pb.RollBackRequest
) -> pb.Activation:
    return pb.Activation(version=version, kind=kind, author=order.author or UNNAMED, reason=order.reason)
