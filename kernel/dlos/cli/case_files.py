"""Reads requests and labelled cases from files as people save them: JSON Lines, a JSON array, or one object."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dlos.calls.json_codec import DECODER, to_message
from dlos.core.errors import BadRequestError, SetupError
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"\s*,?\s*")
_LABELS = {"ok": False, "bad": True}


@dataclass(frozen=True)
class Case:
    place: str
    """The file and the line."""
    request: ValidateRequest
    bad: bool = False
    task: str = ""
    spans: tuple[tuple[int, int], ...] = ()
    """Where its errors are, if it says so."""
    group: str = ""


def read_file(name: str) -> tuple[str, bytes]:
    """What to call it, and its content."""
    shown = "standard input" if name == "-" else name
    try:
        return shown, sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise SetupError(f"{shown}: {error.strerror}") from None


def read_cases(name: str, *, labelled: bool) -> list[Case]:
    return cases_in(*read_file(name), labelled=labelled)


def cases_in(shown: str, content: bytes, *, labelled: bool) -> list[Case]:
    """A bare request and a case with a `request` are both read. Only `labelled` reads labels."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{shown}, line {line}: is not UTF-8 text; save the file as UTF-8") from None
    cases = [_case(place, value, labelled=labelled) for place, value in _values(re.sub("\r\n?", "\n", text), shown)]
    if not cases:
        raise SetupError(f"{shown}: holds no request")
    return cases


def _values(text: str, name: str) -> Iterator[tuple[str, Any]]:
    position = _skip(_SPACE, text, 0)
    in_array = text.startswith("[", position)
    position = _skip(_SPACE, text, position + in_array)
    line, counted = 1, 0
    while position < len(text) or in_array:
        line, counted = line + text.count("\n", counted, position), position
        place = f"{name}, line {line}"
        if in_array and text.startswith("]", position):
            in_array, position = False, _skip(_SPACE, text, position + 1)
            continue
        try:
            value, position = DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # A line that lacks its end fails on the next one, so the start is named too.
            raise SetupError(
                f"{place}: is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}"
            ) from None
        except BadRequestError as error:
            raise SetupError(f"{place}: {error}") from None
        except RecursionError:
            raise SetupError(f"{place}: is nested too deeply") from None
        yield place, value
        position = _skip(_SEPARATOR, text, position)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _case(place: str, value: Any, *, labelled: bool) -> Case:
    wrapped = isinstance(value, dict) and "request" in value
    if labelled and not wrapped:
        raise SetupError(f'{place}: a labelled case is an object with "label" and "request"')
    try:
        request = to_message(value["request"] if wrapped else value, ValidateRequest)
    except BadRequestError as error:
        raise SetupError(f"{place}: {error}") from None
    if not labelled:
        return Case(place, request)
    label = str(value.get("label")).strip().lower()
    if label not in _LABELS:
        raise SetupError(f'{place}: label: must be "ok" or "bad", not {json.dumps(value.get("label"))[:40]}')
    spans = _spans(place, value.get("spans") or [], len(request.output))
    task, group = ("" if value.get(key) is None else str(value[key]).strip() for key in ("task", "group"))
    return Case(place, request, _LABELS[label], task.lower(), spans, group)


def _spans(place: str, spans: Any, length: int) -> tuple[tuple[int, int], ...]:
    listed = spans if isinstance(spans, list) else [None]
    pairs = [(span.get("start"), span.get("end")) if isinstance(span, dict) else (None, None) for span in listed]
    sound = [(a, b) for a, b in pairs if type(a) is int and type(b) is int and 0 <= a < b <= length]
    if len(sound) < len(pairs):
        raise SetupError(
            f'{place}: spans: must be a list of {{"start", "end"}} inside the output\'s {length} characters'
        )
    return tuple(sound)
