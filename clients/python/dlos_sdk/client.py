"""Typed clients for a DLOS server, over gRPC."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from typing import Self, Unpack

import grpc

from dlos_sdk.requests import (
    Chunk,
    FeedbackFields,
    RequestFields,
    RunFields,
    feedback_request,
    run_request,
    stream_request,
    validate_request,
)
from dlos_sdk.v1.conversation_pb2 import DeleteConversationRequest, GetConversationRequest, GetConversationResponse
from dlos_sdk.v1.conversation_pb2_grpc import ConversationServiceStub
from dlos_sdk.v1.decision_pb2 import GetDecisionRequest, GetDecisionResponse
from dlos_sdk.v1.decision_pb2_grpc import DecisionServiceStub
from dlos_sdk.v1.evolve_pb2 import EvolveRequest, EvolveResponse, FeedbackResponse
from dlos_sdk.v1.evolve_pb2_grpc import EvolveServiceStub
from dlos_sdk.v1.run_pb2 import RunRequest, RunResponse
from dlos_sdk.v1.stream_pb2 import ValidateStreamRequest, ValidateStreamResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse
from dlos_sdk.v1.validate_service_pb2_grpc import ValidateServiceStub

DEFAULT_ADDRESS = "127.0.0.1:50051"
# A logged decision can exceed gRPC's default of 4 MiB.
_OPTIONS = [("grpc.max_receive_message_length", -1)]


class CallError(Exception):
    """The server gave no decision. Treat the output as unchecked."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(f"{code.name}: {message}")
        self.code = code
        self.message = message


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
            return self._validation.Validate(validate_request(output, fields), timeout=timeout)

    def run(
        self, output: str | RunRequest | None = None, *, timeout: float | None = None, **fields: Unpack[RunFields]
    ) -> RunResponse:
        """Deliver its `final_output`. Without `output` and `tool_calls`, the server's LLM answers `prompt`."""
        with _call_errors():
            return self._validation.Run(run_request(output, fields), timeout=timeout)

    def validate_stream(
        self, chunks: Iterable[Chunk], *, timeout: float | None = None, **fields: Unpack[RequestFields]
    ) -> Iterator[ValidateStreamResponse]:
        """Deliver each response's `text`. `chunks` is read on another thread; its errors are raised here."""
        first = ValidateStreamRequest(request=validate_request("", fields))
        failures: list[BaseException] = []

        def requests() -> Iterator[ValidateStreamRequest]:
            yield first
            try:
                yield from map(stream_request, chunks)
            except Exception as error:
                # gRPC cancels the call, so that half an output does not count as a whole one.
                failures.append(error)
                raise

        call = self._validation.ValidateStream(requests(), timeout=timeout)
        try:
            with _call_errors():
                yield from call
        except CallError as error:
            raise (failures or [error])[0] from None
        finally:
            call.cancel()

    def get_decision(self, request_id: str, *, timeout: float | None = None) -> GetDecisionResponse:
        with _call_errors():
            return self._decisions.GetDecision(GetDecisionRequest(request_id=request_id), timeout=timeout)

    def feedback(
        self, request_id: str, *, accepted: bool, timeout: float | None = None, **fields: Unpack[FeedbackFields]
    ) -> FeedbackResponse:
        with _call_errors():
            return self._evolve.Feedback(feedback_request(request_id, accepted, fields), timeout=timeout)

    def evolve(
        self, rule_set: str = "", *, apply: bool = False, author: str = "", timeout: float | None = None
    ) -> EvolveResponse:
        with _call_errors():
            return self._evolve.Evolve(EvolveRequest(rule_set=rule_set, apply=apply, author=author), timeout=timeout)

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
            return await self._validation.Validate(validate_request(output, fields), timeout=timeout)

    async def run(
        self, output: str | RunRequest | None = None, *, timeout: float | None = None, **fields: Unpack[RunFields]
    ) -> RunResponse:
        with _call_errors():
            return await self._validation.Run(run_request(output, fields), timeout=timeout)

    async def validate_stream(
        self, chunks: AsyncIterable[Chunk], *, timeout: float | None = None, **fields: Unpack[RequestFields]
    ) -> AsyncIterator[ValidateStreamResponse]:
        first = ValidateStreamRequest(request=validate_request("", fields))
        failures: list[BaseException] = []

        async def requests() -> AsyncIterator[ValidateStreamRequest]:
            yield first
            try:
                async for chunk in chunks:
                    yield stream_request(chunk)
            except Exception as error:
                failures.append(error)
                raise

        call = self._validation.ValidateStream(requests(), timeout=timeout)
        try:
            with _call_errors():
                async for response in call:
                    yield response
        except asyncio.CancelledError as error:
            raise (failures or [error])[0] from None
        finally:
            call.cancel()

    async def get_decision(self, request_id: str, *, timeout: float | None = None) -> GetDecisionResponse:
        with _call_errors():
            return await self._decisions.GetDecision(GetDecisionRequest(request_id=request_id), timeout=timeout)

    async def feedback(
        self, request_id: str, *, accepted: bool, timeout: float | None = None, **fields: Unpack[FeedbackFields]
    ) -> FeedbackResponse:
        with _call_errors():
            return await self._evolve.Feedback(feedback_request(request_id, accepted, fields), timeout=timeout)

    async def evolve(
        self, rule_set: str = "", *, apply: bool = False, author: str = "", timeout: float | None = None
    ) -> EvolveResponse:
        with _call_errors():
            return await self._evolve.Evolve(
                EvolveRequest(rule_set=rule_set, apply=apply, author=author), timeout=timeout
            )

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


@contextmanager
def _call_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise CallError(error.code(), error.details() or "") from None
