"""Judges the output of an agent, whose evidence is records that change as it works."""

from collections.abc import Iterator

from dlos_facts.agents.actions import Action, ActionJudge, actions_in
from dlos_facts.agents.cues import says
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.outcome import Outcome, unit_for
from dlos_facts.agents.reports import ReportJudge
from dlos_facts.agents.scope import Scopes
from dlos_facts.agents.values import ValueJudge
from dlos_facts.agents.wording import UsualWay, WordJudge
from dlos_sdk import CheckRequest, Host, Label, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb

_DERIVING = ("total", "more", "less", "difference", "counted", "apart")
_DERIVED_ABSENT_SHARE = 0.8


def has_calls(call: CheckRequest) -> bool:
    return any(turn.tool_calls for turn in call.conversation.turns)


def judge_agent(call: CheckRequest, host: Host, usual_way: UsualWay) -> Iterator[Unit]:
    """Questions and lead-ins claim nothing, but their values and reports are judged too."""
    ledger, scopes = Ledger(call), Scopes(call)
    actions, words = ActionJudge(ledger), WordJudge(call, ledger, scopes, host)
    reports = ReportJudge(ledger)
    # A stream's earlier values are looked up again, since a total may rest on them.
    clauses = [clause for clause in scopes.clauses if clause.end <= call.span.end]
    claims = {(claim.start, claim.end) for claim in claims_to_judge(call)}
    unread: list[tuple[pb.Claim, list[Outcome]]] = []
    for clause, outcomes in zip(clauses, ValueJudge(call, ledger, scopes).judge(clauses), strict=True):
        if clause.end <= call.span.start:
            continue
        is_talk, done = says("talk", clause.text), actions_in(clause.text) or _listed_actions(clause, scopes)
        reported = [outcome for action in done if (outcome := actions.judge(clause, action))]
        if not reported and not is_talk and not any(each.working for each in outcomes):
            reported += filter(None, [reports.judge(clause, is_news=bool(words.new_terms(clause)))])
        outcomes[:0] = reported
        if (reported or not is_talk) and (dispute := actions.dispute(clause)):
            outcomes.append(dispute)
        is_claim = not reported and not is_talk and (clause.start, clause.end) in claims
        if is_claim and words.has_documents and not any(each.by_records for each in outcomes):
            # Values in running text are tied to their words, which the usual way does.
            outcomes = []
        if is_claim and not _is_settled(outcomes):
            outcomes += filter(None, [words.by_fields(clause)])
            if not _is_settled(outcomes) and words.needs_reading(clause, has_values=bool(outcomes)):
                unread.append((clause, outcomes))
                continue
        if outcomes:
            yield unit_for(clause, outcomes)
    yield from words.read(
        [clause for clause, outcomes in unread if not outcomes], usual_way, with_values=words.has_documents
    )
    valued = [(clause, outcomes) for clause, outcomes in unread if outcomes]
    read = words.read([clause for clause, _ in valued], usual_way, with_values=False)
    # Here a contradiction is the model's misreading of a value, unless a name is new.
    doubted = {
        unit.start: unit
        for unit in read
        if unit.label == Label.LABEL_UNSUPPORTED
        or (unit.features["absent_names"] and unit.label != Label.LABEL_SUPPORTED)
    }
    yield from (doubted.get(clause.start) or unit_for(clause, outcomes) for clause, outcomes in valued)


def with_actions(call: CheckRequest, units: list[Unit]) -> list[Unit]:
    """For a request that declares tools, of which none has been called."""
    actions = ActionJudge(Ledger(call))
    clauses = [clause for clause in Scopes(call).clauses if call.span.start < clause.end <= call.span.end]
    reports = [(clause, [a for a in actions_in(clause.text) if a.by_assistant]) for clause in clauses]
    outcomes = [(clause, list(filter(None, (actions.judge(clause, a) for a in done)))) for clause, done in reports]
    judged = [unit_for(clause, found) for clause, found in outcomes if found]
    return [unit for unit in units if all(unit.start != other.start for other in judged)] + judged


def with_derived(call: CheckRequest, units: list[Unit]) -> list[Unit]:
    """Outside a conversation with tools, only a total or a difference that the evidence lacks is worked out."""
    doubted = {(u.start, u.end) for u in units if u.features.get("value_missing") or u.features.get("count_missing")}
    claims = [claim for claim in call.analysis.claims if claim.end <= call.span.end]
    wanted = {(c.start, c.end) for c in claims if any(says(cue, c.text) for cue in _DERIVING)} & doubted
    if not wanted or not call.analysis.has_evidence:
        return units
    worked = {}
    for claim, outcomes in zip(claims, ValueJudge(call, Ledger(call), Scopes(call)).judge(claims), strict=True):
        explained = all(each.working or each.is_sound for each in outcomes) and any(e.working for e in outcomes)
        if (claim.start, claim.end) in wanted and explained:
            worked[claim.start, claim.end] = unit_for(claim, outcomes)
    # A right sum says nothing of the words around it, if there are any.
    judged = {(u.start, u.end) for u in units if u.features["absent_share"] <= _DERIVED_ABSENT_SHARE}
    judged |= {(claim.start, claim.end) for claim in claims if _is_only_values(claim)}
    return [worked.get(span, unit) if (span := (unit.start, unit.end)) in judged else unit for unit in units]


def _is_only_values(claim: pb.Claim) -> bool:
    """As the last clause of "3 × $168, which is $504" is, but for the words that it borrows."""
    valued = {word for value in claim.values for word in range(value.first_word, value.end_word)}
    return all(n in valued for n, word in enumerate(claim.words) if word.content and word.HasField("source_start"))


def _listed_actions(clause: pb.Claim, scopes: Scopes) -> list[Action]:
    """An item under "The following orders have been cancelled:" says so of its own."""
    lead_in = scopes.parent_of(clause)
    has_code = any(value.kind == pb.VALUE_KIND_IDENTIFIER for value in clause.values)
    return actions_in(lead_in.text) if lead_in and has_code and says("listing", lead_in.text) else []


def _is_settled(outcomes: list[Outcome]) -> bool:
    return any(each.working or not each.is_sound for each in outcomes)
