"""Evolve: one run from the labels to proposals, and the approval of one."""

from dataclasses import dataclass

import sqlalchemy as sa
import structlog
from prometheus_client import Counter

from dlos.calls.caller import Caller
from dlos.core.errors import BadRequestError, RefusedError
from dlos.core.learned_layer import calibrations_of, carried
from dlos.core.rule_set import RuleSet
from dlos.exchange.exchange import Exchanges
from dlos.features.evolve.apart import run_apart
from dlos.features.evolve.limits import check_signature
from dlos.features.evolve.mining import Miner
from dlos.features.evolve.notes import Study
from dlos.features.evolve.proving import Change, Prover
from dlos.features.evolve.queries.runs import note_run, sole_run
from dlos.inference.scheduler import Scheduler
from dlos.store.database import Database
from dlos.store.proposals import read_proposals, replace_open, set_status
from dlos.store.rule_sets import Shelf
from dlos_sdk.v1 import versions_pb2 as pb
from dlos_sdk.v1.evolve_pb2 import EvolveRequest, EvolveResponse

UNNAMED = "an unnamed caller"
_STUDY = "dlos.features.evolve.study:study_log"
_RUNS = Counter("dlos_evolve_runs", "Runs of Evolve, by their outcome", ["tenant", "rule_set", "outcome"])

log = structlog.get_logger()


@dataclass(frozen=True)
class Evolver:
    exchanges: Exchanges
    database: Database
    scheduler: Scheduler

    async def evolve(self, caller: Caller, order: EvolveRequest) -> EvolveResponse:
        check_signature(order.author)
        shelf, author = self.exchanges.book.shelf(caller, order.rule_set), order.author or UNNAMED
        async with sole_run(self.database, shelf):
            rejections = self.exchanges.checkers.rejections
            await rejections.catch_up()
            revision = rejections.revision
            prover, base = await self._prover(shelf)
            active, numbers, applied = prover.active.rule_set, prover.study.numbers, None
            changes = [_numbers_change(active, numbers)] if numbers.version != active.version else []
            dismissed = await self.database.read(
                lambda c: read_proposals(c, shelf, status=pb.PROPOSAL_STATUS_DISMISSED)
            )
            changes += [change async for change in Miner(prover, self.scheduler, dismissed).changes()]
            refused = {active.version, *(proposal.version for proposal in dismissed)}
            changes = [change for change in changes if change.rule_set.version not in refused]
            proposals = [await prover.proposal(change) for change in changes]
            for proposal in proposals:
                proposal.author = author
                if order.apply and proposal.passes_gate and not proposal.needs_approval:
                    proposal.status, applied = pb.PROPOSAL_STATUS_APPLIED, proposal

            def write(connection: sa.Connection) -> None:
                for change in changes:
                    shelf.keep(connection, change.rule_set, base.version)
                replace_open(connection, shelf, proposals)
                note_run(connection, shelf, revision)
                if applied:
                    reason, kind = _proof(applied), pb.ACTIVATION_KIND_EVOLVE
                    activation = pb.Activation(version=applied.version, kind=kind, author=author, reason=reason)
                    shelf.move(connection, active.version, activation)

            await self.exchanges.book.change(caller.tenant, write)
        response = _response(prover, proposals, applied)
        outcome = "applied" if applied else "proposed" if any(p.passes_gate for p in proposals) else "unchanged"
        _RUNS.labels(shelf.tenant, shelf.name, outcome).inc()
        log.info("evolved", tenant=shelf.tenant, rule_set=shelf.name, outcome=outcome, version=response.active_version)
        return response

    async def approve(self, shelf: Shelf, proposal: pb.Proposal, order: pb.ActivateVersionRequest) -> pb.Activation:
        """It is measured again, since the labels, the tests and the active version may all have moved."""
        if proposal.needs_approval and not order.author.strip():
            raise BadRequestError("author", "is required: a change to a rule needs a person's approval")
        book = self.exchanges.book
        async with sole_run(self.database, shelf):
            versions = [
                await book.version(shelf.tenant, shelf.name, v) for v in (proposal.parent_version, proposal.version)
            ]
            active = (await book.find(shelf.tenant, shelf.name, "active")).rule_set
            moved = carried(versions[0].rule_set, versions[1].rule_set, active, with_rules=book.checks_rules(active))
            if moved.version == active.version:
                raise RefusedError("what the proposal changes has changed since it was made; run Evolve again")
            prover, base = await self._prover(shelf, moved)
            again = await prover.proposal(Change(proposal.kind, moved, proposal.summary, proposal.subject))
            if not again.passes_gate:
                raise RefusedError(f"the proposal does not pass the gate: {'; '.join(again.obstacles)}")
            activation = pb.Activation(
                version=moved.version,
                kind=pb.ACTIVATION_KIND_PERSON,
                author=order.author or UNNAMED,
                reason=f"{order.reason} {_proof(again)}".lstrip(),
            )

            def write(connection: sa.Connection) -> None:
                shelf.keep(connection, moved, base.version)
                set_status(connection, shelf, proposal.version, pb.PROPOSAL_STATUS_APPLIED)
                shelf.move(connection, active.version, activation)

            await book.change(shelf.tenant, write)
        return activation

    async def _prover(self, shelf: Shelf, numbers: RuleSet | None = None) -> tuple[Prover, RuleSet]:
        """Also the version from files that the active one lies above."""
        head = await self.database.read(shelf.head)
        base = await self.database.read(lambda connection: shelf.base_of(connection, head.active_version))
        active = await self.exchanges.book.version(shelf.tenant, shelf.name, head.active_version)
        await self.exchanges.book.make_ready(shelf.tenant, [active.rule_set])
        pools = self.exchanges.checkers.supervisor.pools
        manifests = {name: pools[name].manifest for name in active.rule_set.active_checkers}
        # A screening checker's version follows its libraries, and its findings need no numbers.
        versions = {name: each.version for name, each in manifests.items() if each and not each.screening}
        subject = shelf.tenant, active.rule_set, base, numbers, versions
        study: Study = await run_apart(_STUDY, self.database.url, *subject)
        return Prover(self.exchanges, shelf.tenant, active, head.tests, study), base


def _numbers_change(active: RuleSet, numbers: RuleSet) -> Change:
    old = calibrations_of(active)
    parts = [f"the calibration of {name}" for name, new in calibrations_of(numbers).items() if new != old[name]]
    parts += [f"the {key}" for key in ("weights", "thresholds") if getattr(active, key) != getattr(numbers, key)]
    return Change(pb.PROPOSAL_KIND_NUMBERS, numbers, f"Refit {', '.join(parts)}.")


def _proof(proposal: pb.Proposal) -> str:
    return f"{proposal.summary} The held-out cost falls from {proposal.before.cost:.3f} to {proposal.after.cost:.3f}."


def _response(prover: Prover, proposals: list[pb.Proposal], applied: pb.Proposal | None) -> EvolveResponse:
    (needed, kinds), labelled = prover.shortfall(), prover.study.labelled
    waiting = sum(proposal.passes_gate and proposal is not applied for proposal in proposals)
    sentences = [f"Applied {applied.version}. {_proof(applied)}"] if applied else ["Nothing was applied."]
    if needed:
        sentences.append(f"It has {len(labelled)} labels, and needs about {needed} more, {kinds}.")
    elif waiting:
        sentences.append(f"Proposals that pass the gate and wait for approval: {waiting}.")
    elif not applied:
        sentences.append("No proposal passes the gate." if proposals else "The labels suggest no change.")
    if outdated := prover.study.outdated_labels:
        sentences.append(f"Labels left out, because another version of a checker made their decisions: {outdated}.")
    return EvolveResponse(
        rule_set=prover.active.rule_set.name,
        active_version=(applied or prover.active.rule_set).version,
        applied=bool(applied),
        reason=" ".join(sentences),
        proposals=proposals,
        labels=len(labelled),
        held_out_labels=sum(note.held_out for note in labelled),
        labels_needed=needed,
        split=prover.study.split,
    )
