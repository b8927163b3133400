"""Gives a tool's result the meaning that its call has. A bare number, `[]` or an error says nothing alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from dlos.text.json_leaves import is_json
from dlos.text.passages import read_passages
from dlos.text.words import terms_of
from dlos_sdk.calls import Call
from dlos_sdk.v1.analysis_pb2 import FIELD_KIND_PROSE, ORIGIN_OUTPUT, ORIGIN_TOOL, Analysis, Passage
from dlos_sdk.v1.validate_pb2 import ToolCall

_NAME_JOINT = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_MAX_ARGUMENTS = 1000
_MAX_LABEL_CHARACTERS = 160
_BARE_CHARACTERS = 120


def call_fields(calls: Sequence[ToolCall]) -> Iterator[Passage]:
    """Those of the output's own calls."""
    fields = (
        field
        for index, call in enumerate(calls)
        if is_json(call.arguments)
        for field in read_passages(call.arguments, ORIGIN_OUTPUT, f"tool_calls[{index}]")
    )
    return islice(fields, _MAX_ARGUMENTS)


def add_call(result: Analysis, call: Call, source: str) -> None:
    """`result` holds the passages of the call's result alone."""
    if is_json(call.arguments):
        fields = islice(read_passages(call.arguments, ORIGIN_TOOL, source), _MAX_ARGUMENTS)
        result.arguments.extend(field for field in fields if field.field.kind != FIELD_KIND_PROSE and field.field.path)
    if len(call.result) <= _BARE_CHARACTERS:
        asked = " ".join(field.text for field in result.arguments).rstrip(".")
        label = f"{_NAME_JOINT.sub(' ', call.name).lower()} ({asked[:_MAX_LABEL_CHARACTERS]})".removesuffix(" ()")
        for passage in result.passages:
            passage.heading = label
            passage.heading_terms[:] = terms_of(label)
