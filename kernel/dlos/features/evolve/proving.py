"""Puts a change through the gate, and writes it up as a proposal."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.units import Decision
from dlos.exchange.exchange import Exchanges
from dlos.exchange.rule_tests import read_tests, run_tests
from dlos.features.evolve.fitting.gate import measure, obstacles, shortfall
from dlos.features.evolve.notes import Note, Study, flips_of
from dlos.features.evolve.rejudging import Rejudge, Results, decision_of
from dlos.rules.book import ActiveRuleSet
from dlos.rules.toml_text import diff_of
from dlos_sdk.v1 import versions_pb2 as pb
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

# A change to a rule needs the checkers again, so it is measured on samples, by (rejected, flagged), and weighed up.
_SAMPLES = {(False, False): 100, (True, False): 60, (False, True): 30, (True, True): 30}
_UNLABELLED_SAMPLE = 30


@dataclass(frozen=True)
class Change:
    kind: pb.ProposalKind.ValueType
    rule_set: RuleSet
    summary: str
    subject: str = ""
    additions: Sequence[str] = ()

    def touches(self, note: Note) -> bool:
        """Whether a change to a rule or a state could alter the decision."""
        if self.kind == pb.PROPOSAL_KIND_RULE:
            return note.before is not Decision.BLOCK
        if self.kind == pb.PROPOSAL_KIND_UNLESS:
            return self.subject in note.fired
        return self.subject == (note.left_state if self.kind == pb.PROPOSAL_KIND_MOVES else note.state)


@dataclass
class Prover:
    exchanges: Exchanges
    tenant: str
    active: ActiveRuleSet
    tests: list[dict[str, Any]]
    study: Study
    _standing: dict[str, Results | None] = field(default_factory=dict)

    def shortfall(self) -> tuple[int, str]:
        labels = [(note.bad, note.group, note.held_out) for note in self.study.labelled]
        return shortfall(labels, self.active.rule_set.evolve.least_labels)

    async def record(self, note: Note) -> GetDecisionResponse:
        return await self.exchanges.decisions.get(self.tenant, note.request_id)

    async def standing(self, record: GetDecisionResponse) -> Results | None:
        """What the checkers say under the active version, whose rules may be newer than the record."""
        if record.request_id not in self._standing:
            self._standing[record.request_id] = await self._rejudge.results(record, self.active)
        return self._standing[record.request_id]

    async def proposal(self, change: Change) -> pb.Proposal:
        active, proposed = self.active.rule_set, ActiveRuleSet.of(change.rule_set)
        held_out = [note for note in self.study.labelled if note.held_out]
        if change.kind == pb.PROPOSAL_KIND_NUMBERS:
            compared = [*self.study.labelled, *self.study.unlabelled]
        else:
            touched = await self._sampled([note for note in held_out if change.touches(note)], proposed)
            recent = [note for note in self.study.unlabelled if change.touches(note) and note.replayable]
            compared = touched + await self._judged_again(recent[:_UNLABELLED_SAMPLE], proposed)
            held_out = touched + [replace(note, after=note.before) for note in held_out if not change.touches(note)]
        measured = await asyncio.to_thread(measure, [note.trial() for note in held_out], active.evolve.costs)
        needed, kinds = self.shortfall()
        found = [f"it needs about {needed} more labels, {kinds}"] if needed else []
        found = found or list(obstacles(measured, active, change.rule_set))
        found += await failed_tests(self.exchanges, self.tenant, proposed, self.tests)
        proposal = pb.Proposal(
            version=change.rule_set.version,
            parent_version=active.version,
            kind=change.kind,
            summary=change.summary,
            diff=diff_of(active, change.rule_set),
            before=pb.Figures(**asdict(measured.before)),
            after=pb.Figures(**asdict(measured.after)),
            least_gain=measured.least_gain,
            passes_gate=not found,
            obstacles=found,
            needs_approval=change.kind != pb.PROPOSAL_KIND_NUMBERS,
            flips=flips_of(compared),
            status=pb.PROPOSAL_STATUS_OPEN,
            subject=change.subject,
            additions=change.additions,
        )
        proposal.created_at.GetCurrentTime()
        return proposal

    @property
    def _rejudge(self) -> Rejudge:
        return Rejudge(self.exchanges.book, self.exchanges.checkers)

    async def _sampled(self, notes: Sequence[Note], proposed: ActiveRuleSet) -> list[Note]:
        strata = defaultdict(list)
        for note in notes:
            strata[note.bad, note.before is not Decision.PASS].append(note)
        sampled = []
        for kind, stratum in strata.items():
            readable = [note for note in stratum if note.replayable]
            judged = await self._judged_again(readable[: _SAMPLES[kind]], proposed)
            factor = _weight(stratum) / _weight(judged) if judged else 0
            sampled += [replace(n, label=replace(n.label, weight=n.label.weight * factor)) for n in judged if n.label]
        return sampled

    async def _judged_again(self, notes: Sequence[Note], proposed: ActiveRuleSet) -> list[Note]:
        judged = []
        for note in notes:
            record = await self.record(note)
            before, after = await self.standing(record), await self._rejudge.results(record, proposed)
            if before is not None and after is not None:
                was, would_be = decision_of(self.active.rule_set, before), decision_of(proposed.rule_set, after)
                judged.append(replace(note, before=was, after=would_be))
        return judged


async def failed_tests(
    exchanges: Exchanges, tenant: str, version: ActiveRuleSet, tables: Sequence[Mapping[str, Any]]
) -> list[str]:
    try:
        tests = read_tests("the rule set", version.rule_set.name, tables)
        outcomes = await run_tests(exchanges, tenant, version, tests)
    except SetupError as error:
        return [f"a test cannot run: {error}"]
    return [f"it fails {test.name}: {fault}" for test, _, fault in outcomes if fault]


def _weight(notes: Sequence[Note]) -> float:
    return sum(note.label.weight for note in notes if note.label)
