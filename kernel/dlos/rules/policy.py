"""Policy and flow as checkers get them, from a rule set or from a request's constraints."""

from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict
from pydantic import ValidationError

from dlos.core.errors import BadRequestError
from dlos.core.policy import Policy, PolicyRule
from dlos.core.rule_set import RuleSet
from dlos.core.schema import Table, faults, suggestion
from dlos_sdk.calls import read_tool
from dlos_sdk.patterns import compile_pattern
from dlos_sdk.v1 import rules_pb2 as pb
from dlos_sdk.v1.validate_pb2 import ValidateRequest

Fault = tuple[str, str]


class _Constraints(Table):
    constraints: Policy


def rules_of(rule_set: RuleSet) -> pb.Rules:
    rules = pb.Rules(policy=[pb.PolicyRule(**rule.model_dump()) for rule in rule_set.policy])
    if flow := rule_set.flow:
        rules.flow.initial = flow.initial
        rules.flow.states.extend(
            pb.FlowState(name=name, **state.model_dump()) for name, state in sorted(flow.states.items())
        )
    return rules


def examples_of(rules: pb.Rules) -> list[str]:
    texts = [text for rule in rules.policy for text in (*rule.means, *rule.unless)]
    return list(dict.fromkeys(texts + [text for s in rules.flow.states for text in (*s.expects, *s.forbids)]))


def expression_faults(document: dict[str, Any]) -> Iterator[Fault]:
    """The place and cause of each pattern or condition, in a valid rule file, that does not compile."""
    yield from _policy_faults("policy", [PolicyRule.model_validate(rule) for rule in document.get("policy", [])])
    for name, state in document.get("flow", {}).get("states", {}).items():
        yield from _condition_faults(f"flow.states.{name}.when", state.get("when"))


def vet_request(request: ValidateRequest, rule_set: RuleSet) -> None:
    if request.new_state and rule_set.flow and request.new_state not in rule_set.flow.states:
        nearest = suggestion(request.new_state, rule_set.flow.states)
        raise BadRequestError("new_state", f"the flow of {rule_set.name} has no state {request.new_state!r}; {nearest}")
    for index, tool in enumerate(request.tools):
        if not read_tool(tool).name:
            raise BadRequestError(f"tools[{index}]", "must have a name, or a function with one")
    if not request.constraints:
        return
    written = [{"id": constraint_id(n, rule)} | MessageToDict(rule) for n, rule in enumerate(request.constraints)]
    try:
        constraints = _Constraints.model_validate({"constraints": written}).constraints
    except ValidationError as error:
        raise BadRequestError(*next(faults(_Constraints, error))) from None
    if fault := next(_policy_faults("constraints", constraints), None):
        raise BadRequestError(*fault)


def constraint_id(index: int, rule: pb.PolicyRule) -> str:
    return rule.id or f"constraint-{index + 1}"


def _policy_faults(key: str, policy: Sequence[PolicyRule]) -> Iterator[Fault]:
    for index, rule in enumerate(policy):
        try:
            if rule.pattern:
                compile_pattern(rule.pattern)
        except ValueError as error:
            yield f"{key}[{index}].pattern", str(error)
        yield from _condition_faults(f"{key}[{index}].when", rule.when)


def _condition_faults(place: str, condition: str | None) -> Iterator[Fault]:
    if condition:
        # Imported here because it is large, and most rule sets have no condition.
        from dlos_sdk.conditions import ConditionError, compile_condition

        try:
            compile_condition(condition)
        except ConditionError as error:
            yield place, str(error)
