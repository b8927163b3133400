"""State: where the output moves the conversation, and what may be said there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dlos_sdk import CheckRequest, Label, Unit
from dlos_sdk.patterns import SearchedText, phrase_pattern
from dlos_sdk.v1.checker_pb2 import ACTION_REWRITE
from dlos_sdk.v1.rules_pb2 import FlowState
from dlos_sdk.v1.validate_pb2 import Citation
from dlos_state.meaning import Examples, Meanings
from dlos_state.scene import Scene, UnevaluableError

# Alone it gives an HRI of 0.06, so it can only tip an output that is doubtful already.
_UNEXPECTED_RISK = 0.2
_RESEMBLES = 0.5
_LISTED = 8


@dataclass(frozen=True)
class Move:
    previous: str
    """Empty if this output only says where the conversation is."""
    state: str
    legal: bool = True


def move(call: CheckRequest, scene: Scene, gaps: list[str]) -> Move:
    states = {state.name: state for state in call.rules.flow.states}
    previous, wanted = call.conversation.state, call.request.new_state
    if wanted or not states:
        legal = not states or not previous or wanted in (previous, *states[previous].next)
        # Naming a state does not excuse what the output does.
        if legal and previous and states and not (found := _move_by_conditions(previous, states, scene, gaps)).legal:
            return found
        return Move(previous, wanted or previous, legal)
    if not any(state.when for state in states.values()):
        previous = previous or call.rules.flow.initial
        return Move(previous, previous)
    return _move_by_conditions(previous or _replayed(call.rules.flow.initial, states, scene), states, scene, gaps)


def _replayed(name: str, states: Mapping[str, FlowState], scene: Scene) -> str:
    for held in scene.earlier_turns():
        name = next((to for to in states[name].next if states[to].when and held(states[to].when, name)), name)
    return name


def _move_by_conditions(name: str, states: Mapping[str, FlowState], scene: Scene, gaps: list[str]) -> Move:
    def holds(state: FlowState) -> bool:
        try:
            return bool(state.when) and scene.holds(state.when, name, name)
        except UnevaluableError as error:
            gaps.append(f"the condition of the state {state.name} cannot be evaluated: {error}")
            return False

    def is_out_of_reach(state: FlowState) -> bool:
        """A condition that the output has no part in, such as one on the facts, just waits for its turn."""
        try:
            return not state.when or scene.holds(state.when, name, name, silent=True)
        except UnevaluableError:
            return True

    allowed = dict.fromkeys([*states[name].next, name])
    if to := next((to for to in allowed if holds(states[to])), None):
        return Move(name, to)
    jumps = (state.name for state in states.values() if state.name not in allowed and not is_out_of_reach(state))
    to = next((to for to in jumps if holds(states[to])), name)
    return Move(name, to, legal=to == name)


def judge_state(call: CheckRequest, moved: Move, meanings: Meanings) -> Iterator[Unit]:
    states = {state.name: state for state in call.rules.flow.states}
    if moved.state not in states:
        return
    if not moved.legal:
        allowed = _listed(list(states[moved.previous].next)) or "nothing"
        message = f"The conversation cannot move from {moved.previous} to {moved.state}; {allowed} may follow."
        yield Unit(
            part="state",
            label=Label.LABEL_VIOLATED,
            risk=1,
            rule_id="illegal-move",
            message=message,
            action=ACTION_REWRITE,
            evidence=[Citation(id=f"flow.{moved.previous}.next", quote=allowed)],
        )
    state, output = states[moved.state], call.request.output[: call.span.end]
    # An output that only calls a tool has nothing to say yet.
    if not output.strip():
        return
    for match in meanings.find(Examples(tuple(state.forbids), tuple(state.expects))):
        unit = match.unit("state", "state-forbids")
        if match.holds:
            unit.action, unit.message = ACTION_REWRITE, f"In the state {state.name}, this must not be said."
            unit.evidence.append(Citation(id=f"flow.{state.name}.forbids", quote=match.example))
        yield unit
    if call.unfinished:
        return
    if state.expects and meanings.nearest(state.expects) < _RESEMBLES:
        yield Unit(
            part="state",
            risk=_UNEXPECTED_RISK,
            rule_id="state-expects",
            message=f"In the state {state.name}, something like this is expected: “{state.expects[0]}”",
            evidence=[Citation(id=f"flow.{state.name}.expects", quote=state.expects[0])],
        )
    searched = SearchedText(output)
    if state.keywords and not any(searched.find(phrase_pattern(keyword)) for keyword in state.keywords):
        message = f"In the state {state.name}, the output must hold {_listed([f'“{k}”' for k in state.keywords])}."
        yield Unit(part="state", label=Label.LABEL_VIOLATED, risk=1, rule_id="state-keywords", message=message)


def _listed(names: list[str]) -> str:
    return " or ".join(names[:_LISTED] + ["another"] * (len(names) > _LISTED))
