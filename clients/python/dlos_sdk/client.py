"""Typed clients for a DLOS server, over gRPC."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self, TypedDict, Unpack

import grpc

from dlos_sdk.channel import Metadata, Tls, channel_options, key_metadata
from dlos_sdk.requests import (
    Chunk,
    FeedbackFields,
    RequestFields,
    RunFields,
    documents_of,
    feedback_request,
    listed,
    repeatable,
    run_request,
    stream_request,
    validate_request,
)
from dlos_sdk.v1 import knowledge_pb2 as knowledge
from dlos_sdk.v1.conversation_pb2 import (
    DeleteConversationRequest,
    EraseConversationRequest,
    EraseConversationResponse,
    GetConversationRequest,
    GetConversationResponse,
)
from dlos_sdk.v1.conversation_pb2_grpc import ConversationServiceStub
from dlos_sdk.v1.decision_pb2 import GetDecisionRequest, GetDecisionResponse
from dlos_sdk.v1.decision_pb2_grpc import DecisionServiceStub
from dlos_sdk.v1.evolve_pb2 import EvolveRequest, EvolveResponse, FeedbackResponse
from dlos_sdk.v1.evolve_pb2_grpc import EvolveServiceStub
from dlos_sdk.v1.knowledge_pb2_grpc import KnowledgeServiceStub
from dlos_sdk.v1.run_pb2 import RunRequest, RunResponse
from dlos_sdk.v1.stream_pb2 import ValidateStreamRequest, ValidateStreamResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse
from dlos_sdk.v1.validate_service_pb2_grpc import ValidateServiceStub

DEFAULT_ADDRESS = "127.0.0.1:50051"


class CallError(Exception):
    """The server gave no decision. Treat the output as unchecked."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(f"{code.name}: {message}")
        self.code = code
        self.message = message


class _CallOptions(TypedDict):
    timeout: float | None
    metadata: Metadata


class _Defaults:
    def __init__(self, api_key: str | None, timeout: float | None) -> None:
        self.metadata = key_metadata(api_key)
        self._timeout = timeout

    def __call__(self, timeout: float | None) -> _CallOptions:
        return {"timeout": self._timeout if timeout is None else timeout, "metadata": self.metadata}


class Client:
    """Safe to share between threads.

    `timeout` is in seconds, for a call with all its retries. Without one the server's default applies. A stream takes
    only its own, since it lasts as long as the model writes.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        api_key: str | None = None,
        tls: Tls | None = None,
        timeout: float | None = None,
        retries: int = 4,
    ) -> None:
        self._options = _Defaults(api_key, timeout)
        options = channel_options(retries)
        self._channel = (
            grpc.secure_channel(address, tls.credentials(), options) if tls else grpc.insecure_channel(address, options)
        )
        self._validation = ValidateServiceStub(self._channel)
        self._decisions = DecisionServiceStub(self._channel)
        self._conversations = ConversationServiceStub(self._channel)
        self._evolve = EvolveServiceStub(self._channel)
        self._knowledge = KnowledgeServiceStub(self._channel)

    def validate(
        self, output: str | ValidateRequest, *, timeout: float | None = None, **fields: Unpack[RequestFields]
    ) -> ValidateResponse:
        with _call_errors():
            return self._validation.Validate(repeatable(validate_request(output, fields)), **self._options(timeout))

    def run(
        self, output: str | RunRequest | None = None, *, timeout: float | None = None, **fields: Unpack[RunFields]
    ) -> RunResponse:
        """Deliver its `final_output`. Without `output` and `tool_calls`, the server's LLM answers `prompt`."""
        with _call_errors():
            return self._validation.Run(repeatable(run_request(output, fields)), **self._options(timeout))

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
            except GeneratorExit:
                raise
            except BaseException as error:
                failures.append(error)
                # On an Exception gRPC cancels the call, so that half an output does not count as a whole one.
                raise RuntimeError("the stream's source failed") from error

        call = self._validation.ValidateStream(requests(), timeout=timeout, metadata=self._options.metadata)
        try:
            with _call_errors():
                yield from call
        except CallError as error:
            raise (failures or [error])[0] from None
        finally:
            call.cancel()

    def get_decision(self, request_id: str, *, timeout: float | None = None) -> GetDecisionResponse:
        with _call_errors():
            return self._decisions.GetDecision(GetDecisionRequest(request_id=request_id), **self._options(timeout))

    def feedback(
        self, request_id: str, *, accepted: bool, timeout: float | None = None, **fields: Unpack[FeedbackFields]
    ) -> FeedbackResponse:
        with _call_errors():
            return self._evolve.Feedback(feedback_request(request_id, accepted, fields), **self._options(timeout))

    def evolve(
        self, rule_set: str = "", *, apply: bool = False, author: str = "", timeout: float | None = None
    ) -> EvolveResponse:
        with _call_errors():
            return self._evolve.Evolve(
                EvolveRequest(rule_set=rule_set, apply=apply, author=author), **self._options(timeout)
            )

    def get_conversation(self, session_id: str, *, timeout: float | None = None) -> GetConversationResponse:
        with _call_errors():
            return self._conversations.GetConversation(
                GetConversationRequest(session_id=session_id), **self._options(timeout)
            )

    def delete_conversation(self, session_id: str, *, timeout: float | None = None) -> None:
        with _call_errors():
            self._conversations.DeleteConversation(
                DeleteConversationRequest(session_id=session_id), **self._options(timeout)
            )

    def erase_conversation(
        self, session_id: str = "", *, request_id: str = "", timeout: float | None = None
    ) -> EraseConversationResponse:
        """Also takes its text out of the log. Name it by either id. It needs an admin key."""
        order = EraseConversationRequest(session_id=session_id, request_id=request_id)
        with _call_errors():
            return self._conversations.EraseConversation(order, **self._options(timeout))

    def add_documents(
        self, collection: str, files: Mapping[str, bytes], *, timeout: float | None = None
    ) -> knowledge.AddDocumentsResponse:
        """Each file's bytes, by a name whose extension gives its format."""
        order = knowledge.AddDocumentsRequest(collection=collection, documents=documents_of(files))
        with _call_errors():
            return self._knowledge.AddDocuments(order, **self._options(timeout))

    def list_collections(
        self, collection: str = "", *, after: str = "", timeout: float | None = None
    ) -> knowledge.ListCollectionsResponse:
        """With a `collection`, also a page of its documents."""
        order = knowledge.ListCollectionsRequest(collection=collection, after=after)
        with _call_errors():
            return self._knowledge.ListCollections(order, **self._options(timeout))

    def search_collection(
        self, collection: str, query: str, *, limit: int = 0, timeout: float | None = None
    ) -> knowledge.SearchCollectionResponse:
        order = knowledge.SearchCollectionRequest(collection=collection, query=query, limit=limit)
        with _call_errors():
            return self._knowledge.SearchCollection(order, **self._options(timeout))

    def remove_documents(
        self, collection: str, documents: Sequence[str] = (), *, all: bool = False, timeout: float | None = None
    ) -> knowledge.RemoveDocumentsResponse:
        order = knowledge.RemoveDocumentsRequest(collection=collection, documents=listed(documents), all=all)
        with _call_errors():
            return self._knowledge.RemoveDocuments(order, **self._options(timeout))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for asyncio. Create it inside the event loop that uses it."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        api_key: str | None = None,
        tls: Tls | None = None,
        timeout: float | None = None,
        retries: int = 4,
    ) -> None:
        self._options = _Defaults(api_key, timeout)
        options = channel_options(retries)
        self._channel = (
            grpc.aio.secure_channel(address, tls.credentials(), options)
            if tls
            else grpc.aio.insecure_channel(address, options)
        )
        self._validation = ValidateServiceStub(self._channel)
        self._decisions = DecisionServiceStub(self._channel)
        self._conversations = ConversationServiceStub(self._channel)
        self._evolve = EvolveServiceStub(self._channel)
        self._knowledge = KnowledgeServiceStub(self._channel)

    async def validate(
        self, output: str | ValidateRequest, *, timeout: float | None = None, **fields: Unpack[RequestFields]
    ) -> ValidateResponse:
        with _call_errors():
            return await self._validation.Validate(
                repeatable(validate_request(output, fields)), **self._options(timeout)
            )

    async def run(
        self, output: str | RunRequest | None = None, *, timeout: float | None = None, **fields: Unpack[RunFields]
    ) -> RunResponse:
        with _call_errors():
            return await self._validation.Run(repeatable(run_request(output, fields)), **self._options(timeout))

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

        call = self._validation.ValidateStream(requests(), timeout=timeout, metadata=self._options.metadata)
        try:
            with _call_errors():
                async for response in call:
                    yield response
                    # After a BLOCK, a late write can make grpc.aio replace the status with INTERNAL.
                    if response.HasField("result"):
                        return
        except asyncio.CancelledError as error:
            raise (failures or [error])[0] from None
        finally:
            call.cancel()

    async def get_decision(self, request_id: str, *, timeout: float | None = None) -> GetDecisionResponse:
        with _call_errors():
            return await self._decisions.GetDecision(
                GetDecisionRequest(request_id=request_id), **self._options(timeout)
            )

    async def feedback(
        self, request_id: str, *, accepted: bool, timeout: float | None = None, **fields: Unpack[FeedbackFields]
    ) -> FeedbackResponse:
        with _call_errors():
            return await self._evolve.Feedback(feedback_request(request_id, accepted, fields), **self._options(timeout))

    async def evolve(
        self, rule_set: str = "", *, apply: bool = False, author: str = "", timeout: float | None = None
    ) -> EvolveResponse:
        with _call_errors():
            return await self._evolve.Evolve(
                EvolveRequest(rule_set=rule_set, apply=apply, author=author), **self._options(timeout)
            )

    async def get_conversation(self, session_id: str, *, timeout: float | None = None) -> GetConversationResponse:
        with _call_errors():
            return await self._conversations.GetConversation(
                GetConversationRequest(session_id=session_id), **self._options(timeout)
            )

    async def delete_conversation(self, session_id: str, *, timeout: float | None = None) -> None:
        with _call_errors():
            await self._conversations.DeleteConversation(
                DeleteConversationRequest(session_id=session_id), **self._options(timeout)
            )

    async def erase_conversation(
        self, session_id: str = "", *, request_id: str = "", timeout: float | None = None
    ) -> EraseConversationResponse:
        """Also takes its text out of the log. Name it by either id. It needs an admin key."""
        order = EraseConversationRequest(session_id=session_id, request_id=request_id)
        with _call_errors():
            return await self._conversations.EraseConversation(order, **self._options(timeout))

    async def add_documents(
        self, collection: str, files: Mapping[str, bytes], *, timeout: float | None = None
    ) -> knowledge.AddDocumentsResponse:
        """Each file's bytes, by a name whose extension gives its format."""
        order = knowledge.AddDocumentsRequest(collection=collection, documents=documents_of(files))
        with _call_errors():
            return await self._knowledge.AddDocuments(order, **self._options(timeout))

    async def list_collections(
        self, collection: str = "", *, after: str = "", timeout: float | None = None
    ) -> knowledge.ListCollectionsResponse:
        """With a `collection`, also a page of its documents."""
        order = knowledge.ListCollectionsRequest(collection=collection, after=after)
        with _call_errors():
            return await self._knowledge.ListCollections(order, **self._options(timeout))

    async def search_collection(
        self, collection: str, query: str, *, limit: int = 0, timeout: float | None = None
    ) -> knowledge.SearchCollectionResponse:
        order = knowledge.SearchCollectionRequest(collection=collection, query=query, limit=limit)
        with _call_errors():
            return await self._knowledge.SearchCollection(order, **self._options(timeout))

    async def remove_documents(
        self, collection: str, documents: Sequence[str] = (), *, all: bool = False, timeout: float | None = None
    ) -> knowledge.RemoveDocumentsResponse:
        order = knowledge.RemoveDocumentsRequest(collection=collection, documents=listed(documents), all=all)
        with _call_errors():
            return await self._knowledge.RemoveDocuments(order, **self._options(timeout))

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
