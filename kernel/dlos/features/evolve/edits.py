"""A person's edit of a rule set: try it on recent decisions, keep it as a proposal, and approve that."""

import asyncio
from dataclasses import dataclass

import sqlalchemy as sa
import tomli

from dlos.calls.caller import Caller
from dlos.calls.limits import at_most
from dlos.checking.reports import logged_reports
from dlos.core.errors import BadRequestError, NotFoundError, RefusedError, SetupError
from dlos.core.merging import RuleFile
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.exchange.exchange import Exchanges
from dlos.features.evolve.limits import check_signature
from dlos.features.evolve.notes import Note, flips_of
from dlos.features.evolve.proving import failed_tests
from dlos.features.evolve.rejudging import Rejudge, decision_of
from dlos.features.evolve.run import UNNAMED
from dlos.rules.book import ActiveRuleSet
from dlos.rules.files import merge_files
from dlos.rules.toml_text import diff_of
from dlos.store.database import Database
from dlos.store.decisions import latest
from dlos.store.proposals import put_proposal, set_status
from dlos.store.rule_sets import Shelf
from dlos.store.tables import decisions
from dlos_sdk.v1 import versions_pb2 as pb

_USUAL_DECISIONS, _MOST_DECISIONS, _MOST_CHARACTERS = 100, 1000, 1_000_000
_FIELD = "toml"


@dataclass(frozen=True)
class Edits:
    exchanges: Exchanges
    database: Database

    async def try_out(self, caller: Caller, order: pb.TryEditRequest) -> pb.TryEditResponse:
        at_most("limit", order.limit, _MOST_DECISIONS, "decisions")
        at_most(_FIELD, len(order.toml), _MOST_CHARACTERS, "characters")
        check_signature(order.author)
        book = self.exchanges.book
        shelf = book.shelf(caller, order.rule_set)
        active, edited = await book.find(shelf.tenant, shelf.name, "active"), await self._read(shelf, order.toml)
        if edited.rule_set.version == active.rule_set.version:
            raise BadRequestError(_FIELD, "gives the active version; comments and tests are no part of one")
        newest = latest(shelf.tenant, shelf.name, decisions.c.request_id).limit(order.limit or _USUAL_DECISIONS)
        ids = await self.database.read(lambda connection: list(connection.scalars(newest)))
        notes = [note for request_id in ids if (note := await self._compared(shelf, request_id, active, edited))]
        obstacles = await failed_tests(self.exchanges, shelf.tenant, edited, edited.rule_set.test)
        proposal = pb.Proposal(
            version=edited.rule_set.version,
            parent_version=active.rule_set.version,
            kind=pb.PROPOSAL_KIND_EDIT,
            summary=f"An edit by {order.author or UNNAMED}.",
            diff=diff_of(active.rule_set, edited.rule_set),
            passes_gate=not obstacles,
            obstacles=obstacles,
            needs_approval=True,
            flips=flips_of(notes),
            status=pb.PROPOSAL_STATUS_OPEN if order.keep else pb.PROPOSAL_STATUS_UNSPECIFIED,
            author=order.author or UNNAMED,
        )
        proposal.created_at.GetCurrentTime()

        def keep(connection: sa.Connection) -> None:
            shelf.keep(connection, edited.rule_set, shelf.base_of(connection, proposal.parent_version).version)
            put_proposal(connection, shelf, proposal)

        if order.keep:
            await book.change(shelf.tenant, keep)
        return pb.TryEditResponse(proposal=proposal, skipped=len(ids) - len(notes))

    async def approve(self, shelf: Shelf, proposal: pb.Proposal, order: pb.ActivateVersionRequest) -> pb.Activation:
        if not order.author.strip():
            raise BadRequestError("author", "is required: an edit needs a person's approval")
        if not proposal.passes_gate:
            raise RefusedError(f"the edit does not pass its tests: {'; '.join(proposal.obstacles)}")
        book, kind = self.exchanges.book, pb.ACTIVATION_KIND_PERSON
        await book.make_ready(shelf.tenant, [(await book.version(shelf.tenant, shelf.name, proposal.version)).rule_set])
        reason = f"{order.reason} {proposal.summary}".lstrip()
        activation = pb.Activation(version=proposal.version, kind=kind, author=order.author, reason=reason)

        def write(connection: sa.Connection) -> None:
            if shelf.head(connection).active_version != proposal.parent_version:
                raise RefusedError("the active version has changed since this edit, which would undo that; edit again")
            set_status(connection, shelf, proposal.version, pb.PROPOSAL_STATUS_APPLIED)
            shelf.move(connection, proposal.parent_version, activation)

        await book.change(shelf.tenant, write)
        return activation

    async def _read(self, shelf: Shelf, toml: str) -> ActiveRuleSet:
        running = self.exchanges.checkers.supervisor.pools
        try:
            rule_set = await asyncio.to_thread(_merged, shelf.name, toml)
            # Which programs run here is the operator's choice, not a tenant's.
            for name in sorted(rule_set.active_checkers.keys() - running.keys()):
                raise SetupError(f"checkers.{name}: the server runs no such checker; {suggestion(name, running)}")
            await self.exchanges.book.make_ready(shelf.tenant, [rule_set])
        except SetupError as error:
            raise BadRequestError(_FIELD, str(error).replace(f"{_FIELD}: ", "")) from None
        await self.exchanges.checkers.retriever.vet(shelf.tenant, rule_set.knowledge)
        return ActiveRuleSet.of(rule_set)

    async def _compared(self, shelf: Shelf, request_id: str, *versions: ActiveRuleSet) -> Note | None:
        """Both judge it, since it may have been made by an earlier version."""
        try:
            record = await self.exchanges.decisions.get(shelf.tenant, request_id)
        except NotFoundError:
            return None
        if any(report.failed for version in versions for report in logged_reports(record, version.rule_set)):
            return None
        rejudge, decided = Rejudge(self.exchanges.book, self.exchanges.checkers), []
        for version in versions:
            if (results := await rejudge.results(record, version)) is None:
                return None
            decided.append(decision_of(version.rule_set, results))
        return Note(request_id, decided[0], decided[1], record.replayable, frozenset(), "", "")


def _merged(name: str, toml: str) -> RuleSet:
    try:
        document = tomli.loads(toml.removeprefix("\ufeff"))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"is not valid TOML: {error}") from None
    if not document:
        raise SetupError("is empty; start from an export of the active version")
    if document.setdefault("name", name) != name:
        raise SetupError(f"name: must stay {name!r}")
    return merge_files([RuleFile(source=_FIELD, document=document)])[name]
