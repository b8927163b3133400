"""What a kernel and its workers send each other. Both are the same program, so it is pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from dlos.calls.caller import Caller
from dlos.checking.retriever import OpenRetriever
from dlos.config import Config
from dlos.core.errors import DlosError
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.validate_pb2 import ValidateRequest

SERVICE, METHOD = "dlos.Worker", "Obey"
# Plugins can reach the socket too, and must not get to have anything unpickled.
TOKEN_VARIABLE, TOKEN_HEADER = "DLOS_WORKER_TOKEN", "token"
OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]

Reloads = Mapping[str, int]
"""The plugins that are needed, and how often the kernel has reloaded each."""


@dataclass(frozen=True)
class Start:
    config: Config
    plugins: Reloads
    roles: Sequence[str]
    open_retriever: OpenRetriever


@dataclass(frozen=True)
class Check:
    caller: Caller
    rule_set: str
    """Its content, since a version that is being tried is in no database."""
    conversation: Conversation
    feedback_revision: int
    context: Analysis | None
    request: ValidateRequest
    since: int
    unfinished: bool
    plugins: Reloads
    trace: Mapping[str, str]


class Metrics:
    """Asks for those of checks, plugins and models."""


class Statuses:
    """Asks how its plugins are."""


@dataclass(frozen=True)
class Refusal:
    """An error's own pickle would call its constructor with the wrong arguments."""

    kind: type[DlosError]
    message: str
    fields: dict[str, Any]

    @classmethod
    def of(cls, error: DlosError) -> Self:
        return cls(type(error), str(error), vars(error))

    def error(self) -> DlosError:
        error = self.kind.__new__(self.kind, self.message)
        vars(error).update(self.fields)
        return error
