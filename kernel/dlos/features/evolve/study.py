"""Reads the labels and the log, splits them, and learns the numbers. It runs apart from the kernel."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from dlos.checking.reports import logged_reports
from dlos.core.rule_set import RuleSet
from dlos.core.units import Axis, Decision, Report
from dlos.core.verdict import decide
from dlos.features.evolve.fitting.labels import Example, Vote, labels_of
from dlos.features.evolve.fitting.numbers import learn_numbers
from dlos.features.evolve.fitting.split import Origin, split
from dlos.features.evolve.notes import Note, Study
from dlos.store.decisions import latest, read_records
from dlos.store.engines import open_engine
from dlos.store.feedback import read_feedback
from dlos.store.tables import decisions
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, ORIGIN_USER
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest

MOST_LABELS, MOST_RECENT = 10_000, 10_000


@dataclass(frozen=True, slots=True)
class Logged:
    note: Note
    reports: Sequence[Report]
    origin: Origin


def study_log(
    url: sa.URL, tenant: str, active: RuleSet, base: RuleSet, numbers: RuleSet | None, versions: Mapping[str, str]
) -> Study:
    """With `numbers` it learns nothing, and only decides by them. `versions` are those of today's checkers."""
    outdated = set()

    def current(records: Iterable[GetDecisionResponse]) -> Iterator[GetDecisionResponse]:
        """Numbers that fit another version's risks and features prove nothing about this one."""
        for record in records:
            if all(versions.get(each.checker, each.version) == each.version for each in record.checkers):
                yield record
            else:
                outdated.add(record.request_id)

    with open_engine(url).connect() as connection:
        votes = list(map(_vote, read_feedback(connection, tenant, active.name, MOST_LABELS)))
        voted = list(dict.fromkeys(vote.request_id for vote in votes))
        result = study(votes, current(read_records(connection, tenant, voted)), active, base, numbers)
        recent = connection.scalars(latest(tenant, active.name, decisions.c.request_id).limit(MOST_RECENT))
        known = {note.request_id for note in result.labelled}
        order = {name: place for place, name in enumerate(recent) if name not in known}
        for record in current(read_records(connection, tenant, list(order))):
            reports = logged_reports(record, active)
            if not any(report.failed for report in reports):
                note = _note(record, reports, active)
                result.unlabelled.append(replace(note, after=decide(result.numbers, reports).decision))
    result.unlabelled.sort(key=lambda note: order[note.request_id])
    return replace(result, outdated_labels=len(outdated.intersection(voted)))


def study(
    votes: Sequence[Vote],
    records: Iterable[GetDecisionResponse],
    active: RuleSet,
    base: RuleSet,
    numbers: RuleSet | None = None,
) -> Study:
    """A decision with a failed check says nothing about the rules, and is left out."""
    logged = {}
    for record in records:
        reports = list(map(_detached, logged_reports(record, active)))
        if not any(report.failed for report in reports):
            logged[record.request_id] = Logged(_note(record, reports, active), reports, _origin(record))
    labels = labels_of([vote for vote in votes if vote.request_id in logged], active.evolve)
    chosen = [logged[label.request_id] for label in labels]
    origins = [
        replace(each.origin, ties=[*each.origin.ties, f"group:{label.group}"]) if label.group else each.origin
        for each, label in zip(chosen, labels, strict=True)
    ]
    parts = split(origins, by_document=active.evolve.split_by_document)
    examples = list(map(Example, labels, (each.reports for each in chosen), parts.groups, parts.held_out))
    numbers = numbers or learn_numbers(active, base, examples)
    notes = [
        replace(each.note, after=decide(numbers, e.reports).decision, label=e.label, group=e.group, held_out=e.held_out)
        for each, e in zip(chosen, examples, strict=True)
    ]
    return Study(numbers, parts.method, notes[::-1])


def _vote(feedback: FeedbackRequest) -> Vote:
    span = (feedback.span.start, feedback.span.end) if feedback.HasField("span") else None
    axis = Axis(feedback.axis) if feedback.axis else None
    return Vote(feedback.request_id, feedback.source, not feedback.accepted, axis, span, feedback.group)


def _detached(report: Report) -> Report:
    """A view of a record's features would keep all of the record in memory."""
    units = [
        replace(u, features={sys.intern(name): value for name in u.features if u.risk and (value := u.features[name])})
        for u in report.units
    ]
    return replace(report, units=units)


def _note(record: GetDecisionResponse, reports: Sequence[Report], active: RuleSet) -> Note:
    verdict, results = decide(active, reports), {checker.checker: checker.result for checker in record.checkers}
    fired = {results[unit.checker].units[unit.index].rule_id for unit in verdict.findings}
    state = left_state = ""
    for result in results.values():
        state = result.changes.state or state
        fired |= {unit.rule_id for unit in result.units if unit.part == "state" and unit.risk}
        moves = (unit.evidence[0].id for unit in result.units if unit.rule_id == "illegal-move" and unit.evidence)
        left_state = next(moves, "").removeprefix("flow.").removesuffix(".next") or left_state
    return Note(
        record.request_id, verdict.decision, Decision.PASS, record.replayable, frozenset(fired), state, left_state
    )


def _origin(record: GetDecisionResponse) -> Origin:
    request = record.request
    if not record.HasField("request"):
        return Origin(record.request_id)
    documents = [_digest(evidence.text) for evidence in request.evidence]
    # Without a session id, a conversation is known by how it began.
    turns = [turn for turn in record.conversation.turns if turn.origin in (ORIGIN_USER, ORIGIN_ASSISTANT)]
    asked = next((turn.text for turn in turns if turn.origin == ORIGIN_USER), request.prompt)
    replies = (t.text for n, t in enumerate(turns) if t.origin == ORIGIN_ASSISTANT and n)
    ties = [f"session:{request.session_id}" if request.session_id else _digest(asked, next(replies, request.output))]
    calls = (call.name + call.arguments for call in request.tool_calls)
    content = _digest(request.output, request.prompt, *calls, *documents, *(turn.text for turn in turns))
    return Origin(content, [*ties, *record.delivery.request_ids[:1]], documents)


def _digest(*texts: str) -> str:
    return hashlib.blake2b(repr(texts).encode(), digest_size=12).hexdigest()
