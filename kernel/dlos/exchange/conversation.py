"""The conversation before an output, and after it is delivered."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from google.protobuf.struct_pb2 import Struct

from dlos.checking.masking import may_be_masked_copy
from dlos.core.rule_set import RuleSet
from dlos.text.analysis import conversation_of
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, ORIGIN_SYSTEM, ORIGIN_TOOL, ORIGIN_USER
from dlos_sdk.v1.checker_pb2 import Conversation, StateChanges, Turn
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest

# A history that is sent in part overlaps the latest turns.
_REPLIES_COMPARED = 32


def conversation_before(request: ValidateRequest, stored: Conversation | None, rule_set: RuleSet) -> Conversation:
    sent = conversation_of(request)
    if stored is None:
        return sent
    conversation = Conversation(facts=stored.facts, promises=stored.promises, turns=_merged(stored.turns, sent.turns))
    # A state that the flow has since lost says nothing.
    if _is_state(stored.state, rule_set):
        conversation.state = stored.state
    _establish(conversation.facts, sent.facts)
    return conversation


def advanced(
    before: Conversation, request: ValidateRequest, proposals: Iterable[StateChanges], rule_set: RuleSet
) -> Conversation:
    after = Conversation()
    after.CopyFrom(before)
    for changes in proposals:
        if changes.state and _is_state(changes.state, rule_set):
            after.state = changes.state
        _establish(after.facts, changes.facts)
        known = set(after.promises)
        after.promises.extend(promise for promise in dict.fromkeys(changes.promises) if promise not in known)
    after.state = request.new_state or after.state
    if request.prompt and not _ends_with(after.turns, request.prompt):
        after.turns.add(origin=ORIGIN_USER, text=request.prompt)
    after.turns.add(origin=ORIGIN_ASSISTANT, text=request.output, tool_calls=request.tool_calls)
    return after


def _is_state(name: str, rule_set: RuleSet) -> bool:
    return not rule_set.flow or name in rule_set.flow.states


def _establish(facts: Struct, new: Struct) -> None:
    for name, value in new.fields.items():
        if value.HasField("null_value"):
            facts.fields.pop(name, None)
        else:
            facts.fields[name].CopyFrom(value)


def _ends_with(turns: Sequence[Turn], prompt: str) -> bool:
    """Whether it is the user's last turn, with only tool calls and their results since."""
    spoken = (
        t for t in reversed(turns) if t.origin == ORIGIN_USER or (t.origin == ORIGIN_ASSISTANT and not t.tool_calls)
    )
    last = next(spoken, None)
    return bool(last and last.origin == ORIGIN_USER and may_be_masked_copy(last.text, prompt))


def _merged(stored: Sequence[Turn], sent: Sequence[Turn]) -> list[Turn]:
    """A caller may send the whole history, its latest part, or only what is new. Each turn counts once."""
    remaining = iter(sent)
    continues = sent and stored and sent[0].origin == ORIGIN_TOOL and stored[0].tool_calls
    if not continues and all(any(_is_same(old, turn) for turn in remaining) for old in stored):
        return list(sent)
    replies = defaultdict(list)
    for index, turn in enumerate(stored):
        if turn.origin == ORIGIN_ASSISTANT:
            replies[_shape(turn)].append(index)

    def follows_the_same(index: int, number: int) -> bool:
        """An assistant repeats itself, and an agent makes the same call again after its result."""
        if index and number and stored[index - 1].origin == sent[number - 1].origin:
            return _is_same(stored[index - 1], sent[number - 1])
        return not (number and sent[number].tool_calls and sent[number - 1].origin == ORIGIN_TOOL)

    def is_stored_reply(number: int) -> bool:
        alike = replies[_shape(sent[number])][-_REPLIES_COMPARED:]
        return any(_is_same(stored[index], sent[number]) and follows_the_same(index, number) for index in alike)

    known = list(filter(is_stored_reply, range(len(sent))))
    systems = {_shape(turn): turn for turn in stored if turn.origin == ORIGIN_SYSTEM}
    new = sent[known[-1] + 1 :] if known else sent
    return [*stored, *(turn for turn in new if not ((old := systems.get(_shape(turn))) and _is_same(old, turn)))]


def _shape(turn: Turn) -> tuple[int, int, int]:
    """What masking leaves as it was."""
    return turn.origin, len(turn.text), len(turn.tool_calls)


def _is_same(old: Turn, new: Turn) -> bool:
    return (
        _shape(old) == _shape(new)
        and may_be_masked_copy(old.text, new.text)
        and _is_same_id(old.tool_call_id, new.tool_call_id)
        and all(map(_is_same_call, old.tool_calls, new.tool_calls))
    )


def _is_same_call(old: ToolCall, new: ToolCall) -> bool:
    return (
        may_be_masked_copy(old.name, new.name)
        and _is_same_id(old.id, new.id)
        and any(may_be_masked_copy(form(old.arguments), form(new.arguments)) for form in (str, _canonical))
    )


def _is_same_id(old: str, new: str) -> bool:
    """Ids are optional."""
    return not old or not new or may_be_masked_copy(old, new)


def _canonical(arguments: str) -> str:
    """A client may parse the arguments, and write them again in its own way."""
    try:
        return json.dumps(json.loads(arguments or "{}"), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
