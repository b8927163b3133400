"""What the checkers would say of a logged decision under another version. Only those that it concerns run again."""

from dataclasses import dataclass

from dlos.calls.caller import Caller
from dlos.checking.checkers import Checkers
from dlos.checking.reports import report_of
from dlos.core.errors import UnavailableError
from dlos.core.rule_set import RuleSet
from dlos.core.units import Decision
from dlos.core.verdict import decide
from dlos.exchange.rehearsal import setting_of
from dlos.rules.book import ActiveRuleSet, RuleBook
from dlos_sdk.v1.checker_pb2 import CheckResponse
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import AXIS_SAS, CHECK_STATUS_ERROR

Results = dict[str, CheckResponse]


def decision_of(rule_set: RuleSet, results: Results) -> Decision:
    return decide(rule_set, [report_of(*each) for each in results.items()]).decision


@dataclass(frozen=True)
class Rejudge:
    book: RuleBook
    checkers: Checkers

    async def results(self, record: GetDecisionResponse, version: ActiveRuleSet) -> Results | None:
        """None if a checker would have to run, and the log lacks the text or the version refuses the request."""
        logged, rule_set = record.response, version.rule_set
        stale = self._concerned(
            await self.book.version(record.tenant, logged.rule_set, logged.rule_set_version), version
        )
        results = {c.checker: c.result for c in record.checkers if c.checker in rule_set.active_checkers}
        if not stale:
            return results
        state = record.request.new_state
        if not record.replayable or (state and rule_set.flow and state not in rule_set.flow.states):
            return None
        setting = setting_of(record, version, Caller(record.tenant))
        for run in (await self.checkers.check(setting, record.request, 0, unfinished=False, only=stale)).runs:
            if run.result.status == CHECK_STATUS_ERROR:
                raise UnavailableError(f"the checker {run.checker} failed on a logged decision: {run.result.reason}")
            results[run.checker] = run.result
        return results

    def _concerned(self, logged: ActiveRuleSet, version: ActiveRuleSet) -> set[str]:
        old, new = logged.rule_set, version.rule_set
        if _common_inputs(old) != _common_inputs(new):
            return set(new.active_checkers)
        settings = {name: rule.settings for name, rule in old.active_checkers.items()}
        concerned = {name for name, rule in new.active_checkers.items() if settings.get(name) != rule.settings}
        if logged.rules != version.rules:
            manifests = {name: self.checkers.supervisor.pools[name].manifest for name in new.active_checkers}
            concerned |= {n for n, m in manifests.items() if not m or (m.axis == AXIS_SAS and not m.screening)}
        return concerned


def _common_inputs(rule_set: RuleSet) -> tuple[object, ...]:
    """What every checker's answer depends on. Required text is no claim."""
    required = {text for rule in rule_set.policy for text in rule.requires}
    return rule_set.profile, rule_set.require_evidence, rule_set.knowledge, required
