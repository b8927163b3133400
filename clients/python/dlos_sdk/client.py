"""Typed clients for a DLOS server, over gRPC."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypedDict, Unpack

import grpc

from dlos_sdk.v1.checker_pb2 import Span
from dlos_sdk.v1.conversation_pb2 import DeleteConversationRequest, GetConversationRequest, GetConversationResponse
from dlos_sdk.v1.conversation_pb2_grpc import ConversationServiceStub
from dlos_sdk.v1.decision_pb2 import GetDecisionRequest, GetDecisionResponse
from dlos_sdk.v1.decision_pb2_grpc import DecisionServiceStub
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest, FeedbackResponse
from dlos_sdk.v1.evolve_pb2_grpc import EvolveServiceStub
from dlos_sdk.v1.rules_pb2 import PolicyRule
from dlos_sdk.v1.validate_pb2 import Axis, Evidence, ToolCall, ValidateRequest, ValidateResponse
from dlos_sdk.v1.validate_pb2_grpc import ValidateServiceStub

DEFAULT_ADDRESS = "127.0.0.1:50051"
# A logged decision can exceed gRPC's default of 4 MiB.
_OPTIONS = [("grpc.max_receive_message_length", -1)]
_LISTS = ("means", "unless", "requires")


class CallError(Exception):
    """The server gave no decision. Treat the output as unchecked."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(f"{code.name}: {message}")
        self.code = code
        self.message = message


class RequestFields(TypedDict, total=False):
    """The fields of ValidateRequest beside `output`. Evidence may also be plain strings, or texts by id."""

    prompt: str
    evidence: Mapping[str, str] | Sequence[str | Evidence | Mapping[str, str]]
    history: Sequence[Mapping[str, Any]]
    facts: Mapping[str, Any]
    tool_calls: Sequence[ToolCall | Mapping[str, str]]
    require_evidence: bool
    session_id: str
    new_state: str
    rule_set: str
    metadata: Mapping[str, Any]
    constraints: Sequence[PolicyRule | Mapping[str, Any]]
    idempotency_key: str


class FeedbackFields(TypedDict, total=False):
    """The optional fields of FeedbackRequest. A span is its start and end."""

    axis: Axis.ValueType
    span: tuple[int, int]
    comment: str
    source: str


class Client:
    """Safe to share between threads. `timeout` is in seconds; without one the server's default applies."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._validation = ValidateServiceStub(self._channel)
        self._decisions = DecisionServiceStub(self._channel)
        self._conversations = ConversationServiceStub(self._channel)
        self._evolve = EvolveServiceStub(self._channel)

    def validate(
        self, output: str | ValidateRequest, *, timeout: float | None = None, **fields: Unpack[RequestFields]
    ) -> ValidateResponse:
        with _call_errors():
            return self._validation.Validate(_request(output, fields), timeout=timeout)

    def get_decision(self, request_id: str, *, timeout: float | None = None) -> GetDecisionResponse:
        with _call_errors():
            return self._decisions.GetDecision(GetDecisionRequest(request_id=request_id), timeout=timeout)

    def feedback(
        self, request_id: str, *, accepted: bool, timeout: float | None = None, **fields: Unpack[FeedbackFields]
    ) -> FeedbackResponse:
        with _call_errors():
            return self._evolve.Feedback(_feedback(request_id, accepted, fields), timeout=timeout)

    def get_conversation(self, session_id: str, *, timeout: float | None = None) -> GetConversationResponse:
        with _call_errors():
            return self._conversations.GetConversation(GetConversationRequest(session_id=session_id), timeout=timeout)

    def delete_conversation(self, session_id: str, *, timeout: float | None = None) -> None:
        with _call_errors():
            self._conversations.DeleteConversation(DeleteConversationRequest(session_id=session_id), timeout=timeout)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for asyncio. Create it inside the event loop that uses it."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self._channel = grpc.aio.insecure_channel(address, _OPTIONS)
        self._validation = ValidateServiceStub(self._channel)
        self._decisions = DecisionServiceStub(self._channel)
        self._conversations = ConversationServiceStub(self._channel)
        self._evolve = EvolveServiceStub(self._channel)

    async def validate(
        self, output: str | ValidateRequest, *, timeout: float | None = None, **fields: Unpack[RequestFields]
    ) -> ValidateResponse:
        with _call_errors():
            return await self._validation.Validate(_request(output, fields), timeout=timeout)

    async def get_decision(self, request_id: str, *, timeout: float | None = None) -> GetDecisionResponse:
        with _call_errors():
            return await self._decisions.GetDecision(GetDecisionRequest(request_id=request_id), timeout=timeout)

    async def feedback(
        self, request_id: str, *, accepted: bool, timeout: float | None = None, **fields: Unpack[FeedbackFields]
    ) -> FeedbackResponse:
        with _call_errors():
            return await self._evolve.Feedback(_feedback(request_id, accepted, fields), timeout=timeout)

    async def get_conversation(self, session_id: str, *, timeout: float | None = None) -> GetConversationResponse:
        with _call_errors():
            return await self._conversations.GetConversation(
                GetConversationRequest(session_id=session_id), timeout=timeout
            )

    async def delete_conversation(self, session_id: str, *, timeout: float | None = None) -> None:
        with _call_errors():
            await self._conversations.DeleteConversation(
                DeleteConversationRequest(session_id=session_id), timeout=timeout
            )

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _request(output: str | ValidateRequest, fields: RequestFields) -> ValidateRequest:
    values: dict[str, Any] = dict(fields)
    evidence = values.pop("evidence", None) or ()
    if isinstance(evidence, Mapping):
        evidence = [Evidence(id=name, text=text) for name, text in evidence.items()]
    elif isinstance(evidence, str):
        evidence = [evidence]
    history = values.pop("history", None) or ()
    # Protobuf would take a lone string for a list of its letters.
    values["constraints"] = [
        rule
        if isinstance(rule, PolicyRule)
        else {k: [v] if k in _LISTS and isinstance(v, str) else v for k, v in rule.items()}
        for rule in values.get("constraints") or ()
    ]
    request = ValidateRequest(
        evidence=[Evidence(text=item) if isinstance(item, str) else item for item in evidence], **values
    )
    for message in history:
        request.history.add().update(message)
    request.MergeFrom(output if isinstance(output, ValidateRequest) else ValidateRequest(output=output))
    return request


def _feedback(request_id: str, accepted: bool, fields: FeedbackFields) -> FeedbackRequest:
    values: dict[str, Any] = dict(fields)
    if span := fields.get("span"):
        values["span"] = Span(start=span[0], end=span[1])
    return FeedbackRequest(request_id=request_id, accepted=accepted, **values)


@contextmanager
def _call_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise CallError(error.code(), error.details() or "") from None
