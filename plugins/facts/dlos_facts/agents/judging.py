"""Judges the output of an agent, whose evidence is records that change as it works.

Exact code looks up its values and reports of action. The reader judges its other words, and what rests on documents.
"""

from collections.abc import Iterator

from dlos_facts.agents.actions import Action, ActionJudge, actions_in
from dlos_facts.agents.cues import says
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.outcome import Outcome, unit_for
from dlos_facts.agents.reconciling import reconciled
from dlos_facts.agents.reports import ReportJudge
from dlos_facts.agents.scope import Scopes
from dlos_facts.agents.values import ValueJudge
from dlos_facts.agents.wording import WordJudge
from dlos_facts.framing import EVIDENCE_WORDS
from dlos_facts.judging import Judge
from dlos_facts.spans import overlap
from dlos_sdk import CheckRequest, Label, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb


def has_calls(call: CheckRequest) -> bool:
    return any(turn.tool_calls for turn in call.conversation.turns)


def judge_agent(call: CheckRequest, judge: Judge) -> list[Unit]:
    ledger = Ledger(call)
    outdated = {id(fact.passage) for fact in ledger.facts if not fact.is_argument and ledger.successor(fact)}
    read = judge.units([passage for passage in ledger.passages if id(passage) not in outdated])
    scopes = Scopes(call, read)
    words = WordJudge(call, ledger, scopes)
    exact = list(_by_records(call, ledger, scopes, words))
    # What an agent can do follows from its tools, so the records' silence on that counts for nothing.
    own = [] if words.has_documents else [clause for clause in scopes.clauses if _is_about_itself(clause)]
    read = [u for u in read if u.label != Label.LABEL_UNSUPPORTED or not any(overlap(u, clause) for clause in own)]
    is_read_in_part = sum(len(passage.terms) for passage in ledger.passages) > EVIDENCE_WORDS[call.profile or "fast"]
    return reconciled(exact, read, is_read_in_part=is_read_in_part)


def _by_records(call: CheckRequest, ledger: Ledger, scopes: Scopes, words: WordJudge) -> Iterator[Unit]:
    """Questions and lead-ins claim nothing, but their values and reports are judged too."""
    actions, reports = ActionJudge(ledger), ReportJudge(ledger)
    # A stream's earlier values are looked up again, since a total may rest on them.
    clauses = [clause for clause in scopes.clauses if clause.end <= call.span.end]
    claims = {(claim.start, claim.end) for claim in claims_to_judge(call)}
    for clause, outcomes in zip(clauses, ValueJudge(call, ledger, scopes).judge(clauses), strict=True):
        if clause.end <= call.span.start:
            continue
        is_talk, done = scopes.is_talk(clause), actions_in(clause.text) or _listed_actions(clause, scopes)
        reported = [outcome for action in done if (outcome := actions.judge(clause, action))]
        if not reported and not is_talk and not any(each.working for each in outcomes):
            reported += filter(None, [reports.judge(clause, is_news=words.is_news(clause))])
        if words.has_documents and not (ledger.roots and any(each.by_records for each in outcomes)):
            # Values in running text are tied to their words, which the reader does.
            outcomes = []
        outcomes[:0] = reported
        if (reported or not is_talk) and (dispute := actions.dispute(clause)):
            outcomes.append(dispute)
        if not reported and not is_talk and (clause.start, clause.end) in claims and not _is_settled(outcomes):
            outcomes += filter(None, [words.by_fields(clause)])
        if outcomes:
            unit = unit_for(clause, outcomes)
            unit.features.update({"action": 1} if reported else {})
            if all(value.kind == pb.VALUE_KIND_IDENTIFIER for value in clause.values):
                unit.features["names_only"] = 1
            yield unit


def with_actions(call: CheckRequest, units: list[Unit]) -> list[Unit]:
    """For a request that declares tools, of which none has been called."""
    actions = ActionJudge(Ledger(call))
    clauses = [clause for clause in Scopes(call, units).clauses if call.span.start < clause.end <= call.span.end]
    reports = [(clause, [a for a in actions_in(clause.text) if a.by_assistant]) for clause in clauses]
    outcomes = [(clause, list(filter(None, (actions.judge(clause, a) for a in done)))) for clause, done in reports]
    judged = [unit_for(clause, found) for clause, found in outcomes if found]
    return [unit for unit in units if not any(overlap(unit, other) for other in judged)] + judged


def _listed_actions(clause: pb.Claim, scopes: Scopes) -> list[Action]:
    """An item under "The following orders have been cancelled:" says so of its own."""
    lead_in = scopes.parent_of(clause)
    has_code = any(value.kind == pb.VALUE_KIND_IDENTIFIER for value in clause.values)
    return actions_in(lead_in.text) if lead_in and has_code and says("listing", lead_in.text) else []


def _is_about_itself(clause: pb.Claim) -> bool:
    return [word.term for word in clause.words[:1]] in (["i"], ["我"])


def _is_settled(outcomes: list[Outcome]) -> bool:
    return any(each.working or not each.is_sound for each in outcomes)
