"""A rule file's `[[test]]` cases: the fields of a request, and what must come of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dlos.calls.caller import Caller
from dlos.calls.json_codec import to_message
from dlos.calls.limits import check_limits
from dlos.checking.checkers import Setting
from dlos.core.errors import BadRequestError, SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.exchange.conversation import advanced, conversation_before
from dlos.exchange.exchange import Exchanges
from dlos.exchange.rehearsal import Rehearsal
from dlos.rules.book import ActiveRuleSet
from dlos_sdk import Decision, ValidateRequest, ValidateResponse
from dlos_sdk.v1.checker_pb2 import Conversation

_EXPECTED = {"PASS": {"PASS"}, "REWRITE": {"REWRITE"}, "BLOCK": {"BLOCK"}, "FLAG": {"REWRITE", "BLOCK"}}
_KEYS = {*ValidateRequest.DESCRIPTOR.fields_by_name, "name", "expect", "rules"} - {"rule_set"}


@dataclass(frozen=True)
class RuleTest:
    source: str
    name: str
    request: ValidateRequest
    expect: str | None
    rules: frozenset[str] | None

    def fault(self, response: ValidateResponse, rule_set: RuleSet) -> str | None:
        decision = Decision.Name(response.decision).removeprefix("DECISION_")
        fired = {finding.rule_id for finding in response.findings}
        if self.expect and decision not in _EXPECTED[self.expect]:
            return f"expected {self.expect}, got {decision}"
        if "checker-failed" in fired - (self.rules or set()):
            return 'a checker failed; if that is the point, say rules = ["checker-failed"]'
        if self.rules is not None:
            if missing := sorted(self.rules - fired):
                return f"{', '.join(missing)} did not fire"
            if extra := sorted({rule.id for rule in rule_set.policy} & fired - self.rules):
                return f"{', '.join(extra)} fired too"
        return None


def read_tests(source: str, rule_set: str, tables: Sequence[Mapping[str, Any]]) -> list[RuleTest]:
    return [_test(source, f"test[{index}]", dict(table), rule_set) for index, table in enumerate(tables)]


async def run_tests(
    exchanges: Exchanges, tenant: str, version: ActiveRuleSet, tests: Sequence[RuleTest]
) -> list[tuple[RuleTest, ValidateResponse, str | None]]:
    """Each test with its answer and its fault. They see no rejections, and leave nothing in the log."""
    rule_set = version.rule_set
    sessions: dict[str, Conversation] = {}
    outcomes = []
    for test in tests:
        request = test.request
        try:
            check_limits(request)
            exchanges.book.vet(request, rule_set)
            before = conversation_before(request, sessions.get(request.session_id), rule_set)
            judged = await Rehearsal(exchanges, request, Setting(Caller(tenant), version, before, 0)).judge(request)
        except BadRequestError as error:
            raise SetupError(f"{test.source}: {test.name}: {error}") from None
        if request.session_id and (judged.passed or rule_set.shadow):
            changes = [run.result.changes for run in judged.checked.runs]
            sessions[request.session_id] = advanced(before, request, changes, rule_set)
        outcomes.append((test, judged.response, test.fault(judged.response, rule_set)))
    return outcomes


def _test(source: str, key: str, table: dict[str, Any], rule_set: str) -> RuleTest:
    place = f"{source}: {key}"
    if unknown := sorted(table.keys() - _KEYS):
        raise SetupError(f"{place}: unknown key {unknown[0]!r}; {suggestion(unknown[0], _KEYS)}")
    name, expect, rules = (table.pop(each, None) for each in ("name", "expect", "rules"))
    rules = [rules] if isinstance(rules, str) else rules
    if expect is None and rules is None:
        raise SetupError(f"{place}: needs expect or rules, or it could not fail")
    if expect is not None and str(expect).upper() not in _EXPECTED:
        raise SetupError(f"{place}: expect: must be one of {', '.join(_EXPECTED)}")
    if rules is not None and not (isinstance(rules, list) and all(isinstance(rule, str) for rule in rules)):
        raise SetupError(f"{place}: rules: must be a list of rule ids")
    if isinstance(calls := table.get("tool_calls"), list):
        table["tool_calls"] = list(map(_with_arguments_as_text, calls))
    try:
        request = to_message(table | {"rule_set": rule_set}, ValidateRequest)
    except BadRequestError as error:
        raise SetupError(f"{place}: {error}") from None
    return RuleTest(
        source,
        f"{key} ({name})" if name else key,
        request,
        expect and expect.upper(),
        None if rules is None else frozenset(rules),
    )


def _with_arguments_as_text(call: Any) -> Any:
    """A TOML table is easier to write than JSON in a string."""
    if isinstance(call, dict) and isinstance(call.get("arguments"), dict):
        return call | {"arguments": json.dumps(call["arguments"], ensure_ascii=False)}
    return call
