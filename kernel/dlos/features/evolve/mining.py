"""Finds changes to rules and flows in the labels that are not held out."""

import asyncio
import hashlib
import math
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dlos.core.learned_layer import with_rule, with_state_texts, with_unless
from dlos.core.policy import PolicyRule
from dlos.core.units import Axis
from dlos.features.evolve.fitting.clusters import LEAST_GROUPS, clusters_of, examples_among, telling_words
from dlos.features.evolve.notes import Note
from dlos.features.evolve.proving import Change, Prover
from dlos.inference.scheduler import Grant, Scheduler
from dlos.text.language import HAN
from dlos.text.words import GRAMMAR, find_words, term_of
from dlos_sdk.v1 import versions_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Unit
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse

_MOST_OUTPUTS, _MOST_SAYINGS, _MOST_CHARACTERS = 150, 400, 300
_MOST_NEW_RULES = 2
_NAME_WORDS = 3
_HAN_PAIR = re.compile(f"(?=([{HAN}]{{2}}))")
_NOT_A_CAUSE = frozenset(("rejected-before", "state-expects"))


@dataclass(frozen=True)
class Saying:
    text: str
    group: int


class Miner:
    def __init__(self, prover: Prover, scheduler: Scheduler, dismissed: Iterable[pb.Proposal]) -> None:
        self._prover = prover
        self._scheduler = scheduler
        self._rule_set = prover.active.rule_set
        self._rule_checkers = prover.exchanges.book.rule_checkers(self._rule_set)
        self._dismissed: dict[tuple[pb.ProposalKind.ValueType, str], set[str]] = defaultdict(set)
        for proposal in dismissed:
            subject = "" if proposal.kind == pb.PROPOSAL_KIND_RULE else proposal.subject
            self._dismissed[proposal.kind, subject].update(proposal.additions)
        fitted = [note for note in prover.study.labelled if not note.held_out]
        self._accepted = [note for note in fitted if not note.bad]
        self._rejected = [note for note in fitted if note.bad]

    async def changes(self) -> AsyncIterator[Change]:
        if not self._rule_checkers:
            return
        async for new_rule in self._new_rules():
            yield new_rule
        for rule in self._rule_set.policy:
            if rule.means and not rule.pattern and (change := await self._unless(rule)):
                yield change
        for state in self._rule_set.flow.states if self._rule_set.flow else ():
            for change in (self._moves(state), await self._expects(state), await self._keywords(state)):
                if change:
                    yield change

    async def _new_rules(self) -> AsyncIterator[Change]:
        """From rejected outputs that nothing explains, but for the memory of their rejection."""
        unexplained = [
            n for n in self._rejected if n.fired <= _NOT_A_CAUSE and n.label and n.label.axis in (None, Axis.SAS)
        ]
        sayings: list[Saying] = []
        async for note, record in self._records(unexplained):
            if len(sayings) < _MOST_SAYINGS and not any(unit.action for unit in await self._state_units(record)):
                sayings += await self._clauses(note, record)
        clusters = await self._clusters(sayings, self._accepted, (pb.PROPOSAL_KIND_RULE, ""))
        for examples, groups in clusters[:_MOST_NEW_RULES]:
            words = islice(filter(str.isascii, _content_words(examples[0])), _NAME_WORDS)
            digest = hashlib.sha256(examples[0].encode()).hexdigest()[:4]
            rule = PolicyRule(
                id="-".join(["mined", *(word[:16] for word in words), digest]),
                message=f"People rejected outputs that said the like of “{examples[0]}”",
                means=examples,
            )
            summary = f"Add the rule {rule.id}: {groups} rejected outputs say the like of “{examples[0]}”"
            yield Change(pb.PROPOSAL_KIND_RULE, with_rule(self._rule_set, rule), summary, rule.id, examples)

    async def _unless(self, rule: PolicyRule) -> Change | None:
        alarms = await self._false_alarms([note for note in self._accepted if rule.id in note.fired], rule.id)
        texts = await self._examples(alarms, (pb.PROPOSAL_KIND_UNLESS, rule.id))
        summary = f"Add exceptions to the rule {rule.id}, which flagged {_groups(alarms)} accepted outputs."
        changed = with_unless(self._rule_set, rule, texts)
        return Change(pb.PROPOSAL_KIND_UNLESS, changed, summary, rule.id, texts) if texts else None

    def _moves(self, state: str) -> Change | None:
        assert self._rule_set.flow
        states, targets = self._rule_set.flow.states, []
        closed = states.keys() - {*states[state].next, *self._dismissed[pb.PROPOSAL_KIND_MOVES, state]}
        for target in sorted(closed & {note.state for note in self._accepted if note.left_state == state}):
            made, refused = (
                _groups(note for note in notes if (note.left_state, note.state) == (state, target))
                for notes in (self._accepted, self._rejected)
            )
            targets += [target] * (made >= LEAST_GROUPS and made > 2 * refused)
        summary = f"Let {state} move to {' and '.join(targets)}, as accepted conversations keep doing."
        return self._in_state(pb.PROPOSAL_KIND_MOVES, state, "next", targets, summary)

    async def _expects(self, state: str) -> Change | None:
        """What a state expects is also an exception to what it forbids."""
        key, accepted = (pb.PROPOSAL_KIND_EXPECTS, state), [note for note in self._accepted if note.state == state]
        forbidden = await self._false_alarms([n for n in accepted if "state-forbids" in n.fired], "state-forbids")
        unexpected: list[Saying] = []
        async for note, record in self._records([note for note in accepted if "state-expects" in note.fired]):
            if any(unit.rule_id == "state-expects" for unit in await self._state_units(record)):
                unexpected += await self._clauses(note, record)
        clusters = await self._clusters(unexpected, [note for note in self._rejected if note.state == state], key)
        texts = await self._examples(forbidden, key) + [examples[0] for examples, _ in clusters[:LEAST_GROUPS]]
        summary = f"Expect more in {state}: accepted outputs keep saying what it does not expect."
        return self._in_state(pb.PROPOSAL_KIND_EXPECTS, state, "expects", texts, summary)

    async def _keywords(self, state: str) -> Change | None:
        lacking = [note for note in self._accepted if note.state == state and "state-keywords" in note.fired]
        unwanted = self._dismissed[pb.PROPOSAL_KIND_KEYWORDS, state]
        outputs = [
            (note.group, set(_content_words(record.request.output)) - unwanted)
            async for note, record in self._records(lacking)
            if any(unit.rule_id == "state-keywords" for unit in await self._state_units(record))
        ]
        rejected = [note for note in self._rejected if outputs and note.state == state]
        against = [set(_content_words(record.request.output)) async for _, record in self._records(rejected, least=1)]
        words = await asyncio.to_thread(telling_words, outputs, against)
        summary = f"Add keywords to {state}: {len(outputs)} accepted outputs there hold none of its own."
        return self._in_state(pb.PROPOSAL_KIND_KEYWORDS, state, "keywords", words, summary)

    def _in_state(
        self, kind: pb.ProposalKind.ValueType, state: str, key: str, texts: list[str], summary: str
    ) -> Change | None:
        return (
            Change(kind, with_state_texts(self._rule_set, state, key, texts), summary, state, texts) if texts else None
        )

    async def _records(
        self, notes: Sequence[Note], least: int = LEAST_GROUPS
    ) -> AsyncIterator[tuple[Note, GetDecisionResponse]]:
        """The latest whose text is whole. None if they are too few to show a habit."""
        readable = [note for note in notes if note.replayable][:_MOST_OUTPUTS]
        for note in readable if _groups(readable) >= least else ():
            yield note, await self._prover.record(note)

    async def _state_units(self, record: GetDecisionResponse) -> Sequence[Unit]:
        results = await self._prover.standing(record)
        return [unit for name in self._rule_checkers for unit in results[name].units] if results else ()

    async def _clauses(
        self, note: Note, record: GetDecisionResponse, span: tuple[int, int] | None = None
    ) -> list[Saying]:
        analyser = self._prover.exchanges.checkers.analyser
        analysis = await asyncio.to_thread(analyser.read_output, record.request, record.conversation, math.inf)
        start, end = span or (note.bad and note.label and note.label.span) or (0, len(record.request.output))
        clauses = (c for sentence in analysis.sentences for c in sentence.clauses if c.start < end and start < c.end)
        texts = (clause.text for clause in clauses if span or not clause.courtesy)
        return [
            Saying(text, note.group) for text in texts if len(text) <= _MOST_CHARACTERS and any(map(str.isalpha, text))
        ]

    async def _false_alarms(self, notes: Sequence[Note], rule_id: str) -> list[Saying]:
        alarms = []
        async for note, record in self._records(notes):
            for unit in await self._state_units(record):
                if unit.rule_id == rule_id and unit.action:
                    alarms += await self._clauses(note, record, (unit.start, unit.end))
        return alarms

    async def _examples(self, sayings: Sequence[Saying], key: tuple[pb.ProposalKind.ValueType, str]) -> list[str]:
        sayings = [saying for saying in sayings if saying.text not in self._dismissed[key]][:_MOST_SAYINGS]
        if _groups(sayings) < LEAST_GROUPS:
            return []
        vectors = await self._embed(sayings)
        typical_first = np.argsort(-vectors @ vectors.sum(axis=0), kind="stable").tolist()
        return [sayings[number].text for number in examples_among(vectors, typical_first)]

    async def _clusters(
        self, sayings: Sequence[Saying], others: Sequence[Note], key: tuple[pb.ProposalKind.ValueType, str]
    ) -> list[tuple[list[str], int]]:
        """The examples of each, and its number of groups. `others` have the opposite label."""
        sayings = sayings[:_MOST_SAYINGS]
        vectors, groups = await self._embed(sayings), [saying.group for saying in sayings]
        if not await asyncio.to_thread(lambda: next(clusters_of(vectors, groups, vectors[:0]), None)):
            return []
        contrary: list[Saying] = []
        async for note, record in self._records(others, least=1):
            if len(contrary) < _MOST_SAYINGS:
                contrary += await self._clauses(note, record)
        clusters = await asyncio.to_thread(
            list, clusters_of(vectors, groups, await self._embed(contrary[:_MOST_SAYINGS]))
        )
        return [
            ([sayings[n].text for n in examples_among(vectors, members)], len({groups[n] for n in members}))
            for members in clusters
            if self._dismissed[key].isdisjoint(sayings[n].text for n in members)
        ]

    async def _embed(self, sayings: Sequence[Saying]) -> np.ndarray:
        grant = Grant(self._prover.tenant, self._rule_set.profile, math.inf)
        vectors = await self._scheduler.embed(grant, [saying.text for saying in sayings]) if sayings else []
        return np.array([np.frombuffer(vector, "<f4") for vector in vectors])


def _groups(items: Iterable[Note | Saying]) -> int:
    return len({item.group for item in items})


def _content_words(text: str) -> list[str]:
    words = (word[0].lower() for word in find_words(text) if len(word[0]) > 2 and word[0].isalpha())
    return [word for word in words if term_of(word) not in GRAMMAR] + _HAN_PAIR.findall(text)
