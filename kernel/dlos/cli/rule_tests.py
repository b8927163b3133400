"""A rule file's `[[test]]` cases: the fields of a request, and what must come of it."""

import json
from dataclasses import dataclass
from typing import Any

from dlos.api.json_codec import to_message
from dlos.cli.case_files import Case
from dlos.core.errors import BadRequestError, SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos_sdk import Decision, ValidateRequest, ValidateResponse

_EXPECTED = {"PASS": {"PASS"}, "REWRITE": {"REWRITE"}, "BLOCK": {"BLOCK"}, "FLAG": {"REWRITE", "BLOCK"}}
_KEYS = {*ValidateRequest.DESCRIPTOR.fields_by_name, "name", "expect", "rules"} - {"rule_set"}


@dataclass(frozen=True)
class RuleTest:
    case: Case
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


def read_tests(source: str, rule_set: RuleSet) -> list[RuleTest]:
    return [_test(f"{source}: test[{index}]", dict(table), rule_set.name) for index, table in enumerate(rule_set.test)]


def _test(place: str, table: dict[str, Any], rule_set: str) -> RuleTest:
    if unknown := sorted(table.keys() - _KEYS):
        raise SetupError(f"{place}: unknown key {unknown[0]!r}; {suggestion(unknown[0], _KEYS)}")
    name, expect, rules = (table.pop(key, None) for key in ("name", "expect", "rules"))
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
    # Tests that share a session are one conversation, but only within their file.
    request.session_id = request.session_id and f"{rule_set}/{request.session_id}"
    case = Case(f"{place} ({name})" if name else place, request)
    return RuleTest(case, expect and expect.upper(), None if rules is None else frozenset(rules))


def _with_arguments_as_text(call: Any) -> Any:
    """A TOML table is easier to write than JSON in a string."""
    if isinstance(call, dict) and isinstance(call.get("arguments"), dict):
        return call | {"arguments": json.dumps(call["arguments"], ensure_ascii=False)}
    return call
