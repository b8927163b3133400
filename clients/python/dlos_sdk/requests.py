"""Builds the contract's requests from plain Python values."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, TypeVar

from dlos_sdk.v1.checker_pb2 import Span
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest
from dlos_sdk.v1.knowledge_pb2 import DocumentFile
from dlos_sdk.v1.rules_pb2 import PolicyRule
from dlos_sdk.v1.run_pb2 import RunRequest
from dlos_sdk.v1.stream_pb2 import ToolCallChunk, ValidateStreamRequest
from dlos_sdk.v1.validate_pb2 import Axis, Evidence, ToolCall, ValidateRequest

Chunk = str | ToolCallChunk
R = TypeVar("R", ValidateRequest, RunRequest)

_LISTS = ("means", "unless", "requires")


class RequestFields(TypedDict, total=False):
    """The fields of ValidateRequest beside `output`. Evidence may also be plain strings, or texts by id."""

    prompt: str
    evidence: Mapping[str, str] | Sequence[str | Evidence | Mapping[str, str]]
    history: Sequence[Mapping[str, Any]]
    facts: Mapping[str, Any]
    tool_calls: Sequence[ToolCall | Mapping[str, str]]
    require_evidence: bool
    knowledge: Sequence[str]
    session_id: str
    new_state: str
    rule_set: str
    metadata: Mapping[str, Any]
    constraints: Sequence[PolicyRule | Mapping[str, Any]]
    idempotency_key: str
    tools: Sequence[Mapping[str, Any]]
    unseen: Sequence[Mapping[str, Any]]


class RunFields(RequestFields, total=False):
    max_rewrites: int
    regenerate_if_rewrite: bool


class FeedbackFields(TypedDict, total=False):
    """The optional fields of FeedbackRequest. A span is its start and end."""

    axis: Axis.ValueType
    span: tuple[int, int] | None
    comment: str
    source: str
    group: str


def validate_request(output: str | ValidateRequest, fields: RequestFields) -> ValidateRequest:
    return _request(ValidateRequest, output, fields)


def run_request(output: str | RunRequest | None, fields: RunFields) -> RunRequest:
    return _request(RunRequest, output, fields)


def repeatable(request: R) -> R:
    """With a key, a retry cannot advance its conversation twice."""
    if request.session_id and not request.idempotency_key:
        request.idempotency_key = str(uuid.uuid4())
    return request


def stream_request(chunk: Chunk) -> ValidateStreamRequest:
    return (
        ValidateStreamRequest(tool_calls=[chunk])
        if isinstance(chunk, ToolCallChunk)
        else ValidateStreamRequest(text=chunk)
    )


def documents_of(files: Mapping[str, bytes]) -> list[DocumentFile]:
    return [DocumentFile(name=name, content=content) for name, content in files.items()]


def listed(texts: Sequence[str]) -> Sequence[str]:
    """Protobuf would take a lone string for a list of its letters."""
    return [texts] if isinstance(texts, str) else texts


def _request(kind: type[R], output: str | R | None, fields: RequestFields) -> R:
    values: dict[str, Any] = dict(fields)
    evidence = values.pop("evidence", None) or ()
    if isinstance(evidence, Mapping):
        evidence = [Evidence(id=name, text=text) for name, text in evidence.items()]
    elif isinstance(evidence, str):
        evidence = [evidence]
    history = values.pop("history", None) or ()
    tools = values.pop("tools", None) or ()
    values["knowledge"] = listed(values.get("knowledge") or ())
    values["constraints"] = [
        rule if isinstance(rule, PolicyRule) else {k: listed(v) if k in _LISTS else v for k, v in rule.items()}
        for rule in values.get("constraints") or ()
    ]
    request = kind(evidence=[Evidence(text=item) if isinstance(item, str) else item for item in evidence], **values)
    for message in history:
        request.history.add().update(message)
    for tool in tools:
        request.tools.add().update(tool)
    request.MergeFrom(kind(output=output) if isinstance(output, str) else output or kind())
    return request


def feedback_request(request_id: str, accepted: bool, fields: FeedbackFields) -> FeedbackRequest:
    values: dict[str, Any] = dict(fields)
    if span := fields.get("span"):
        values["span"] = Span(start=span[0], end=span[1])
    return FeedbackRequest(request_id=request_id, accepted=accepted, **values)
