"""What the kernel needs of whoever finds evidence for the claims of a request that names `knowledge`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from dlos.config import Config
from dlos.core.errors import BadRequestError
from dlos.inference.scheduler import Grant, Scheduler
from dlos_sdk.v1.analysis_pb2 import ORIGIN_USER
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.host_pb2 import Retrieval, RetrieveRequest, RetrieveResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_MAX_TURN = 250

Screen = Callable[[Sequence[str]], Awaitable[list[str]]]
"""Gives the texts without all that screening finds. Raises CheckFailedError if nothing may be sent."""


class Retriever(Protocol):
    async def vet(self, tenant: str, names: Sequence[str]) -> None:
        """Raises BadRequestError if the tenant has no source of one of these names."""

    def seconds_for(self, names: Sequence[str], output: str) -> float:
        """How much longer a check may take, because it asks these."""

    async def retrieve(
        self, names: Sequence[str], screen: Screen, grant: Grant, order: RetrieveRequest, *, question: str = ""
    ) -> RetrieveResponse:
        """Whatever leaves the machine must go through `screen`."""

    async def close(self) -> None: ...


OpenRetriever = Callable[[Config, Scheduler], Retriever]


class NoRetriever:
    """Refuses every name, so that no claim passes for checked against it."""

    _CAUSE = "this DLOS is built without collections"

    def __init__(self, *_: object) -> None:
        return

    async def vet(self, tenant: str, names: Sequence[str]) -> None:
        if names:
            raise BadRequestError("knowledge", self._CAUSE)

    def seconds_for(self, names: Sequence[str], output: str) -> float:
        return 0

    async def retrieve(
        self, names: Sequence[str], screen: Screen, grant: Grant, order: RetrieveRequest, *, question: str = ""
    ) -> RetrieveResponse:
        return RetrieveResponse(results=[Retrieval(failure=self._CAUSE if names else "") for _ in order.queries])

    async def close(self) -> None:
        return


def question_in(request: ValidateRequest, conversation: Conversation) -> str:
    """The user's last two turns, since the very last may only say "And abroad?"."""
    said = [*(turn.text for turn in conversation.turns if turn.origin == ORIGIN_USER), request.prompt]
    return " ".join(text[-_MAX_TURN:] for text in [text for text in said if text.strip()][-2:])
