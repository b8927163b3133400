"""Every unary call, once. gRPC and HTTP both serve this table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from dlos.calls.caller import Caller
from dlos.exchange.kernel import Kernel
from dlos.exchange.validate import validate
from dlos.features.access.keys import describe_caller
from dlos.features.audit.replay import replay
from dlos.features.console.activity import activity
from dlos.features.evolve.drift import drift_report
from dlos.features.evolve.review import review_queue
from dlos.rules.plugin_settings import list_plugins, reload_plugin
from dlos_sdk.v1 import access_pb2, audit_pb2, knowledge_pb2, validate_service_pb2, versions_pb2
from dlos_sdk.v1.activity_pb2 import GetActivityRequest
from dlos_sdk.v1.conversation_pb2 import DeleteConversationRequest, EraseConversationRequest, GetConversationRequest
from dlos_sdk.v1.decision_pb2 import GetDecisionRequest, ListDecisionsRequest, ReplayRequest
from dlos_sdk.v1.evolve_pb2 import EvolveRequest, FeedbackRequest, WithdrawFeedbackRequest
from dlos_sdk.v1.plugins_pb2 import ListPluginsRequest, ReloadPluginRequest
from dlos_sdk.v1.review_pb2 import GetDriftRequest, ListReviewRequest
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


async def _plugins(kernel: Kernel, caller: Caller, _: object) -> Message:
    return await list_plugins(kernel.supervisor, kernel.book.rule_sets(caller.tenant), await kernel.workers.statuses())


# Reflection knows a service only if its descriptor has been imported.
VALIDATE_SERVICE: str = validate_service_pb2.DESCRIPTOR.services_by_name["ValidateService"].full_name
_DECISIONS, _EVOLVE, _PLUGINS = "dlos.v1.DecisionService", "dlos.v1.EvolveService", "dlos.v1.PluginService"
_KNOWLEDGE, _ACCESS, _AUDIT = "dlos.v1.KnowledgeService", "dlos.v1.AccessService", "dlos.v1.AuditService"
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
        *(_DECISIONS, "GetDecision", "GET", "/v1/decisions/{request_id}", GetDecisionRequest),
        lambda kernel, caller, request: kernel.decisions.with_feedback(caller.tenant, request.request_id, caller.pins),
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
        *(_EVOLVE, "Feedback", "POST", "/v1/feedback", FeedbackRequest),
        lambda kernel, caller, request: kernel.feedback.record(caller, request),
    ),
    Method(
        *(_DECISIONS, "ListDecisions", "GET", "/v1/decisions", ListDecisionsRequest),
        lambda kernel, caller, request: kernel.records.search(caller, request),
    ),
    Method(
        *(_EVOLVE, "WithdrawFeedback", "POST", "/v1/feedback/withdraw", WithdrawFeedbackRequest),
        lambda kernel, caller, request: kernel.feedback.withdraw(caller, request),
    ),
    Method(
        *(_DECISIONS, "GetActivity", "GET", "/v1/activity", GetActivityRequest),
        lambda kernel, caller, request: activity(kernel.book, kernel.database, caller, request),
    ),
    Method(
        *(_EVOLVE, "TryEdit", "POST", "/v1/versions/try", versions_pb2.TryEditRequest),
        lambda kernel, caller, request: kernel.versions.edits.try_out(caller, request),
    ),
    Method(
        *(_DECISIONS, "Replay", "POST", "/v1/replay", ReplayRequest),
        lambda kernel, caller, request: replay(kernel.exchanges, caller, request),
    ),
    Method(
        *(_EVOLVE, "ListReview", "GET", "/v1/review", ListReviewRequest),
        lambda kernel, caller, request: review_queue(kernel.book, kernel.database, caller, request),
    ),
    Method(
        *(_EVOLVE, "GetDrift", "GET", "/v1/drift", GetDriftRequest),
        lambda kernel, caller, request: drift_report(kernel.book, kernel.database, caller, request),
    ),
    Method(
        *(_EVOLVE, "Evolve", "POST", "/v1/evolve", EvolveRequest),
        lambda kernel, caller, request: kernel.evolver.evolve(caller, request),
    ),
    Method(
        *(_EVOLVE, "ListVersions", "GET", "/v1/versions", versions_pb2.ListVersionsRequest),
        lambda kernel, caller, request: kernel.versions.list(caller, request),
    ),
    Method(
        *(_EVOLVE, "ExportVersion", "GET", "/v1/versions/export", versions_pb2.ExportVersionRequest),
        lambda kernel, caller, request: kernel.versions.export(caller, request),
    ),
    Method(
        *(_EVOLVE, "CompareVersions", "GET", "/v1/versions/compare", versions_pb2.CompareVersionsRequest),
        lambda kernel, caller, request: kernel.versions.compare(caller, request),
    ),
    Method(
        *(_EVOLVE, "ActivateVersion", "POST", "/v1/versions/activate", versions_pb2.ActivateVersionRequest),
        lambda kernel, caller, request: kernel.versions.activate(caller, request),
    ),
    Method(
        *(_EVOLVE, "RollBack", "POST", "/v1/versions/rollback", versions_pb2.RollBackRequest),
        lambda kernel, caller, request: kernel.versions.roll_back(caller, request),
    ),
    Method(
        *(_EVOLVE, "DismissProposal", "POST", "/v1/versions/dismiss", versions_pb2.DismissProposalRequest),
        lambda kernel, caller, request: kernel.versions.dismiss(caller, request),
    ),
    Method(
        *(_EVOLVE, "SetShadow", "POST", "/v1/versions/shadow", versions_pb2.SetShadowRequest),
        lambda kernel, caller, request: kernel.versions.shadow(caller, request),
    ),
    Method(
        *(_PLUGINS, "ListPlugins", "GET", "/v1/plugins", ListPluginsRequest),
        _plugins,
    ),
    Method(
        *(_PLUGINS, "ReloadPlugin", "POST", "/v1/plugins/reload", ReloadPluginRequest),
        lambda kernel, caller, order: reload_plugin(
            kernel.supervisor, kernel.book.rule_sets(caller.tenant), order.name
        ),
    ),
    Method(
        *(_KNOWLEDGE, "AddDocuments", "POST", "/v1/knowledge/add", knowledge_pb2.AddDocumentsRequest),
        lambda kernel, caller, request: kernel.collections.add(caller, request),
    ),
    Method(
        *(_KNOWLEDGE, "ListCollections", "GET", "/v1/knowledge", knowledge_pb2.ListCollectionsRequest),
        lambda kernel, caller, request: kernel.collections.list(caller, request),
    ),
    Method(
        *(_KNOWLEDGE, "SearchCollection", "POST", "/v1/knowledge/search", knowledge_pb2.SearchCollectionRequest),
        lambda kernel, caller, request: kernel.collections.search(caller, request),
    ),
    Method(
        *(_KNOWLEDGE, "RemoveDocuments", "POST", "/v1/knowledge/remove", knowledge_pb2.RemoveDocumentsRequest),
        lambda kernel, caller, request: kernel.collections.remove(caller, request),
    ),
    Method(
        *("dlos.v1.ConversationService", "EraseConversation", "POST", "/v1/erase", EraseConversationRequest),
        lambda kernel, caller, request: kernel.records.erase(caller, request),
    ),
    Method(
        *(_ACCESS, "GetCaller", "GET", "/v1/caller", access_pb2.GetCallerRequest),
        lambda kernel, caller, _: describe_caller(kernel.book, caller, generates=bool(kernel.runner.chat)),
    ),
    Method(
        *(_ACCESS, "CreateKey", "POST", "/v1/keys", access_pb2.CreateKeyRequest),
        lambda kernel, caller, request: kernel.keys.create(caller, request),
    ),
    Method(
        *(_ACCESS, "ListKeys", "GET", "/v1/keys", access_pb2.ListKeysRequest),
        lambda kernel, caller, request: kernel.keys.list(caller, request),
    ),
    Method(
        *(_ACCESS, "RevokeKey", "POST", "/v1/keys/revoke", access_pb2.RevokeKeyRequest),
        lambda kernel, caller, request: kernel.keys.revoke(caller, request),
    ),
    Method(
        *(_ACCESS, "GetUsage", "GET", "/v1/usage", access_pb2.GetUsageRequest),
        lambda kernel, caller, request: kernel.keys.usage(caller, request),
    ),
    Method(
        *(_AUDIT, "ListAudit", "GET", "/v1/audit", audit_pb2.ListAuditRequest),
        lambda kernel, caller, request: kernel.records.trail(caller, request),
    ),
    Method(
        *(_AUDIT, "VerifyAudit", "GET", "/v1/audit/verify", audit_pb2.VerifyAuditRequest),
        lambda kernel, caller, request: kernel.records.verify(caller, request),
    ),
)
