"""Checks the output's own tool calls: their identifiers against the conversation, the rest against their schemas."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from google.protobuf.json_format import MessageToDict

from dlos_facts.agents.cues import WORDS, squeezed, words_of
from dlos_sdk import CheckRequest, Label, Unit
from dlos_sdk.calls import Tool, calls_of, read_tool
from dlos_sdk.normalised import Normalised
from dlos_sdk.v1.checker_pb2 import ACTION_FLAG, ACTION_REWRITE, Action
from dlos_sdk.v1.validate_pb2 import Citation, ToolCall

_CODE = re.compile(r"#?(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[A-Za-z0-9][\w-]{3,}|[\w.+-]+@[\w-]+\.[\w.-]+", re.ASCII)
# Dates, amounts with units, and the names of standards have letters and digits too.
_NO_CODE = re.compile(
    r"\d{4}-(?:\d\d-\d\dT|[WQ]\d).*|\d+(?:x\d+)?[A-Za-z]{1,6}|P[\dTYMWDHS]+|[a-z]{2,6}-?(?:128|256|384|512)|[A-Za-z]{1,6}-?\d{1,2}|[a-z]+(?:[_-][a-z]+)*[_-]\d{1,2}(?:[_-][a-z]+)*"
)
_PATH = re.compile(r"(?:https?://[^/\s]+)?/\S*")
_STEP_CODE = re.compile(r"(?!(?:19|20)\d\d(?:-|$))[A-Za-z_-]*\d{4,}[\w-]*")
_PHONE_DIGITS = 9
_RUN = re.compile(r"[A-Za-z0-9]+")
_MAX_JOINED_RUNS = 8
_MAX_FAULTS = 5
_MAX_QUOTE = 200
_RISK = 0.9


def judge_calls(call: CheckRequest, exempt: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
    tools = {tool.name: tool for tool in map(read_tool, call.request.tools)}
    known = _Mentions(call)
    for index, tool_call in enumerate(call.request.tool_calls):
        place, tool = f"tool_calls[{index}]", tools.get(tool_call.name)
        if tools and tool is None:
            names = ", ".join(sorted(tools))[:_MAX_QUOTE]
            yield call_fault(
                "unknown-tool", f"There is no tool {tool_call.name[:64]}; there are {names}.", place, tool_call
            )
            continue
        try:
            arguments = json.loads(tool_call.arguments.strip() or "{}", parse_constant=int)
        except (ValueError, RecursionError):
            if tool and tool.schema is not None:
                yield call_fault("invalid-arguments", f"The arguments of {tool.name} are not JSON.", place, tool_call)
            continue
        if tool and tool.schema is not None:
            yield from _schema_faults(tool, arguments, place, tool_call)
        free = {*exempt.get(tool_call.name, ()), *exempt.get("*", ()), *WORDS["fresh"]}
        invented = (pair for pair in _identifiers(arguments, free) if pair[1] not in known)
        for key, code in islice(dict.fromkeys(invented), _MAX_FAULTS):
            message = (
                f"The call {tool_call.name[:64]} gives “{code[:64]}” as {key[:64] or 'an argument'}, "
                "which appears nowhere in the conversation. Look it up, or ask for it."
            )
            yield call_fault("unknown-identifier", message, place, tool_call)


def _schema_faults(tool: Tool, arguments: Any, place: str, call: ToolCall) -> list[Unit]:
    # Imported here because most requests declare no tool.
    import jsonschema
    import referencing

    try:
        kind = jsonschema.validators.validator_for(tool.schema, jsonschema.Draft202012Validator)
        formats = jsonschema.FormatChecker(("date", "email", "uuid", "ipv4"))
        # With a registry of its own it fetches no remote reference.
        errors = list(
            islice(
                kind(tool.schema, registry=referencing.Registry(), format_checker=formats).iter_errors(arguments),
                _MAX_FAULTS,
            )
        )
    # A schema that is none fails in any way at all, and checking it first would take longer than all the rest.
    except Exception:
        message = f"The schema of {tool.name} cannot be applied, so its arguments were not checked against it."
        return [call_fault("unreadable-schema", message, place, call, ACTION_FLAG)]
    causes = (
        f"{error.json_path.removeprefix('$').lstrip('.') or 'all'}: {error.message[:_MAX_QUOTE]}" for error in errors
    )
    return [
        call_fault("invalid-arguments", f"The arguments of {tool.name} break its schema at {c}.", place, call)
        for c in causes
    ]


def _identifiers(arguments: Any, free: set[str]) -> Iterator[tuple[str, str]]:
    waiting: list[tuple[str, Any]] = [] if "*" in free else [("", arguments)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [pair for pair in reversed(value.items()) if pair[0] not in free]
        elif isinstance(value, list):
            waiting += [(key, item) for item in reversed(value)]
        elif isinstance(value, str | int) and not isinstance(value, bool) and _is_identifier(key, str(value)):
            yield key, str(value)
        elif isinstance(value, str) and _PATH.fullmatch(value):
            yield from ((key, step) for step in value.split("/")[1:] if _STEP_CODE.fullmatch(step))


def _is_identifier(key: str, text: str) -> bool:
    last = "".join(words_of(key)[-1:])
    if last not in WORDS["identifier"] or not text.isascii() or not squeezed(text) or " " in text:
        return bool(_CODE.fullmatch(text)) and not _NO_CODE.fullmatch(text)
    # A page's number, a country's code and `primary` name nothing that had to be looked up.
    if text.isdecimal():
        return last in ("id", "ids") or len(text) > 3
    return (
        last in ("username", "login")
        or any(map(str.isdigit, text))
        or "@" in text
        or (text.isupper() and len(text) > 4)
    )


class _Mentions:
    """All the codes in the conversation, however they are spaced."""

    def __init__(self, call: CheckRequest) -> None:
        self._call = call

    def __contains__(self, code: str) -> bool:
        runs = _RUN.findall(code.lower())
        # A stored conversation has asterisks where something was masked.
        if "*" * max(len(code), 9) in self._text:
            return True
        if len(code) > _MAX_QUOTE or len(runs) > _MAX_JOINED_RUNS:
            return code.lower() in self._text
        # A telephone number gains its country's code.
        is_phone = code.startswith("+") and "".join(runs).isdecimal()
        spaced = "[ _.()#+@-]{0,2}".join("".join(runs)[-_PHONE_DIGITS if is_phone else 0 :])
        return bool(re.search(("" if is_phone else "(?<![a-z0-9])") + spaced + "(?![a-z0-9])", self._text))

    @cached_property
    def _text(self) -> str:
        request, conversation = self._call.request, self._call.conversation
        texts = [request.prompt, *(turn.text for turn in conversation.turns)]
        texts += [text for evidence in request.evidence for text in (evidence.id, evidence.text)]
        texts += [
            call.arguments for call in calls_of(conversation.turns) if call.result_turn is not None and not call.failed
        ]
        texts += [json.dumps(MessageToDict(struct)) for struct in (conversation.facts, *request.tools)]
        text = "\n".join(texts)
        return (Normalised(text, unescape=True).text if "\\" in text or not text.isascii() else text).lower()


def call_fault(
    rule_id: str, message: str, place: str, call: ToolCall, action: Action.ValueType = ACTION_REWRITE
) -> Unit:
    return Unit(
        part="call",
        label=Label.LABEL_VIOLATED,
        risk=_RISK,
        action=action,
        rule_id=rule_id,
        message=message,
        evidence=[Citation(id=place, quote=call.name)],
    )
