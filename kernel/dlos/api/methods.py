"""Every unary call, once. gRPC and HTTP both serve this table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from dlos.pipeline.caller import Caller
from dlos.pipeline.kernel import Kernel
from dlos.pipeline.validate import validate
from dlos_sdk.v1 import validate_service_pb2
from dlos_sdk.v1.conversation_pb2 import DeleteConversationRequest, GetConversationRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionRequest
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest
from dlos_sdk.v1.run_pb2 import RunRequest
from dlos_sdk.v1.validate_pb2 import ValidateRequest


@dataclass(frozen=True)
class Method:
    service: str
    name: str
    verb: str
    path: str
    request_type: type[Message]
    handler: Callable[[Kernel, Caller, Any], Awaitable[Message]]


# Reflection knows a service only if its descriptor has been imported.
VALIDATE_SERVICE: str = validate_service_pb2.DESCRIPTOR.services_by_name["ValidateService"].full_name
_CONVERSATION = "/v1/conversations/{session_id:path}"
METHODS = (
    Method(
        *(VALIDATE_SERVICE, "Validate", "POST", "/v1/validate", ValidateRequest),
        lambda kernel, caller, request: validate(kernel.exchanges, caller, request),
    ),
    Method(
        *(VALIDATE_SERVICE, "Run", "POST", "/v1/run", RunRequest),
        lambda kernel, caller, request: kernel.runner.run(caller, request),
    ),
    Method(
        *("dlos.v1.DecisionService", "GetDecision", "GET", "/v1/decisions/{request_id}", GetDecisionRequest),
        lambda kernel, caller, request: kernel.decisions.get(caller.tenant, request.request_id),
    ),
    Method(
        *("dlos.v1.ConversationService", "GetConversation", "GET", _CONVERSATION, GetConversationRequest),
        lambda kernel, caller, request: kernel.conversations.get(caller.tenant, request.session_id),
    ),
    Method(
        *("dlos.v1.ConversationService", "DeleteConversation", "DELETE", _CONVERSATION, DeleteConversationRequest),
        lambda kernel, caller, request: kernel.conversations.delete(caller.tenant, request.session_id),
    ),
    Method(
        *("dlos.v1.EvolveService", "Feedback", "POST", "/v1/feedback", FeedbackRequest),
        lambda kernel, caller, request: kernel.feedback.record(caller, request),
    ),
)
