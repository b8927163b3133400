"""Policy: the rule set's rules and the request's constraints."""

from collections.abc import Iterator

from dlos_sdk import CheckRequest, Label, Unit
from dlos_sdk.patterns import SearchedText, phrase_pattern
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT, Action
from dlos_sdk.v1.rules_pb2 import PolicyRule
from dlos_sdk.v1.validate_pb2 import Citation
from dlos_state.flow import Move
from dlos_state.meaning import Examples, Meanings
from dlos_state.scene import Scene, UnevaluableError

REDACTED = "[REDACTED]"


def judge_policy(call: CheckRequest, moved: Move, scene: Scene, meanings: Meanings, gaps: list[str]) -> Iterator[Unit]:
    rules = [*call.rules.policy, *call.request.constraints]
    rules = [rule for rule in rules if not (call.unfinished and _needs_the_end(rule))]
    output = SearchedText(call.request.output[: call.span.end])
    meanings.expect([tuple(rule.means) for rule in rules if rule.means and not rule.pattern and not rule.when])
    for rule in rules:
        missing = [phrase for phrase in rule.requires if not output.find(phrase_pattern(phrase))]
        # Cheapest first: a part that fails spares the others.
        units = [] if rule.requires and not missing else _places(rule, call, output)
        unevaluable = None
        if units and rule.when:
            try:
                units = units if scene.holds(rule.when, moved.state, moved.previous) else []
            except UnevaluableError as error:
                unevaluable = error
        if units and rule.means:
            matches = meanings.find(Examples(tuple(rule.means), tuple(rule.unless)))
            yield from (match.unit("policy", rule.id) for match in matches if not match.holds)
            meant = [match.unit("policy", rule.id) for match in matches if match.holds]
            for unit, match in zip(meant, (match for match in matches if match.holds), strict=True):
                unit.evidence.append(Citation(id=f"rules.{rule.id}", quote=match.example))
            units = units if meant and rule.pattern else meant
        if units and unevaluable:
            gaps.append(f"the condition of the rule {rule.id} cannot be evaluated: {unevaluable}")
        elif units:
            yield from (_breach(unit, rule, missing) for unit in (units[:1] if missing else units))


def _needs_the_end(rule: PolicyRule) -> bool:
    return bool(rule.requires) or (not rule.pattern and not rule.means and "tool_calls" in rule.when)


def _places(rule: PolicyRule, call: CheckRequest, output: SearchedText) -> list[Unit]:
    """Where its pattern matches. Without one, it is about no particular text."""
    if not rule.pattern:
        return [Unit(risk=1)]
    spans = output.find(rule.pattern)
    units = [Unit(start=start, end=end, risk=1) for start, end in spans if end > call.span.start or start == end]
    # What must not be shown must not be sent through a tool either.
    for index, tool_call in enumerate(call.request.tool_calls if rule.action == "redact" else ()):
        if SearchedText(tool_call.arguments).find(rule.pattern):
            units.append(Unit(risk=1, evidence=[Citation(id=f"tool_calls[{index}]", quote=tool_call.name)]))
    return units


def _breach(unit: Unit, rule: PolicyRule, missing: list[str]) -> Unit:
    unit.part, unit.label, unit.rule_id = "policy", Label.LABEL_VIOLATED, rule.id
    unit.action = Action.Value(f"ACTION_{(rule.action or 'rewrite').upper()}")
    if missing:
        unit.message = f"{rule.message} The output must also say: {' '.join(f'“{text}”' for text in missing)}".lstrip()
        unit.evidence.extend(Citation(id=f"rules.{rule.id}.requires", quote=text) for text in missing)
        unit.addition = " ".join(missing)
    else:
        unit.message = rule.message or _usual_message(unit, rule)
    if unit.action == ACTION_REDACT and unit.start < unit.end:
        unit.replacement = REDACTED
    if rule.when:
        unit.evidence.append(Citation(id=f"rules.{rule.id}.when", quote=rule.when))
    return unit


def _usual_message(unit: Unit, rule: PolicyRule) -> str:
    if unit.start < unit.end:
        return f"The rule {rule.id} does not allow this text."
    if rule.pattern and unit.evidence:
        return f"A tool call holds text that the rule {rule.id} does not allow."
    return f"The rule {rule.id} does not allow this output."
