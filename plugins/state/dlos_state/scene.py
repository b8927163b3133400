"""What a `when` condition sees of a request."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NoReturn

from google.protobuf.json_format import MessageToDict

from dlos_sdk import CheckRequest
from dlos_sdk.calls import calls_of
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.v1.validate_pb2 import ToolCall

_ROLES = {pb.ORIGIN_SYSTEM: "system", pb.ORIGIN_USER: "user", pb.ORIGIN_ASSISTANT: "assistant", pb.ORIGIN_TOOL: "tool"}
_LARGE = re.compile(r"\b(?:history|calls|facts|metadata)\b")

Variables = dict[str, Any]


class UnevaluableError(Exception):
    """Its message says why a condition is neither true nor false."""


class Scene:
    """Converts only what a condition names, since most name little and a history may be long."""

    def __init__(self, call: CheckRequest) -> None:
        self._call = call

    def holds(self, condition: str, state: str, previous_state: str, *, silent: bool = False) -> bool:
        """With `silent`, as if the assistant had said and called nothing."""
        said = {"output": "", "tool_calls": []} if silent else self._said
        variables = said | {"prompt": self._prompt, "state": state, "previous_state": previous_state}
        try:
            return self._holds(condition, variables, len(self._call.conversation.turns))
        except UnevaluableError as error:
            faults = (fault for call in self._call.request.tool_calls if (fault := _arguments(call)[1]))
            raise UnevaluableError(next(faults, error) if "arguments" in str(error) else error) from None

    def earlier_turns(self) -> Iterator[Callable[[str, str], bool]]:
        """For each assistant turn, whether a condition held for it in a state. Errors count as false: it is past."""
        prompt = ""
        for index, turn in enumerate(self._history):
            prompt = turn["content"] if turn["role"] == "user" else prompt
            if turn["role"] == "assistant":
                said = {"output": turn["content"], "tool_calls": turn["tool_calls"], "prompt": prompt}

                def held(condition: str, state: str, said: Variables = said, index: int = index) -> bool:
                    variables = said | {"state": state, "previous_state": state}
                    try:
                        return self._holds(condition, variables, index)
                    except UnevaluableError:
                        return False

                yield held

    def _holds(self, condition: str, variables: Variables, turns: int) -> bool:
        """It sees the first `turns` of the conversation."""
        # Imported here because it is large, and most rule sets have no condition.
        from dlos_sdk.conditions import ConditionError, holds

        large: dict[str, Callable[[], Any]] = {
            "history": lambda: self._history[:turns],
            "calls": lambda: [call for turn, call in self._earlier_calls if turn < turns],
            "facts": lambda: self._facts,
            "metadata": lambda: self._metadata,
        }
        try:
            return holds(condition, variables | {name: large[name]() for name in _LARGE.findall(condition)})
        except ConditionError as error:
            raise UnevaluableError(str(error)) from None

    @cached_property
    def _said(self) -> Variables:
        request = self._call.request
        return {"output": _plain(request.output[: self._call.span.end]), "tool_calls": _calls(request.tool_calls)}

    @cached_property
    def _prompt(self) -> str:
        asked = (turn.text for turn in reversed(self._call.conversation.turns) if turn.origin == pb.ORIGIN_USER)
        return str(_plain(self._call.request.prompt or next(asked, "")))

    @cached_property
    def _history(self) -> list[Variables]:
        return [
            {
                "role": _ROLES[turn.origin],
                "content": _plain(turn.text),
                "tool_calls": _calls(turn.tool_calls),
                "tool_call_id": _plain(turn.tool_call_id),
            }
            for turn in self._call.conversation.turns
        ]

    @cached_property
    def _earlier_calls(self) -> list[tuple[int, Variables]]:
        """Those that have a result, each with the turn that brought it."""
        return [
            (
                call.result_turn,
                _calls([ToolCall(name=call.name, arguments=call.arguments, id=call.id)])[0]
                | {"result": _result(call.result), "failed": call.failed, "turn": call.turn},
            )
            for call in calls_of(self._call.conversation.turns)
            if call.result_turn is not None
        ]

    @cached_property
    def _facts(self) -> Any:
        return _plain(MessageToDict(self._call.conversation.facts))

    @cached_property
    def _metadata(self) -> Any:
        return _plain(MessageToDict(self._call.request.metadata))


def _calls(calls: Sequence[ToolCall]) -> list[Variables]:
    return [{"name": _plain(call.name), "id": _plain(call.id)} | _arguments(call)[0] for call in calls]


def _arguments(call: ToolCall) -> tuple[Variables, str]:
    """Unreadable arguments are left out, so that only a condition that needs them fails. Then comes the cause."""
    try:
        value = json.loads(
            call.arguments.strip() or "{}",
            object_pairs_hook=_without_repeats,
            parse_constant=_refuse,
            parse_float=_finite,
            parse_int=_finite,
        )
        return {"arguments": _plain(value, depth=32)}, ""
    except (ValueError, RecursionError) as error:
        return {}, f"the arguments of the call {call.name[:64]!r} are not JSON: {error}"


def _result(text: str) -> Any:
    """Parsed if it is JSON, and else as it is."""
    try:
        return _plain(json.loads(text, parse_constant=_refuse, parse_float=_finite, parse_int=_finite), depth=32)
    except (ValueError, RecursionError):
        return _plain(text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Variables:
    """The tool might take the other of two values for one key."""
    table = {_plain(key): value for key, value in pairs}
    if len(table) < len(pairs):
        raise ValueError("a key is repeated")
    return table


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is no number")


def _finite(number: str) -> float:
    return float(number) if math.isfinite(float(number)) else _refuse(number[:20])


def _plain(value: Any, depth: float = math.inf) -> Any:
    """The CEL library ends a string at a NUL, and takes no lone surrogate. Every number is a double."""
    if depth < 0:
        raise ValueError("they are nested too deeply")
    if isinstance(value, str):
        return value.replace("\0", "").encode(errors="replace").decode()
    if isinstance(value, dict):
        return {_plain(key): _plain(item, depth - 1) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_plain(item, depth - 1) for item in value]
    return float(value) if type(value) is int else value
