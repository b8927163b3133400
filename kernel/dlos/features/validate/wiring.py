"""Registers Validate, and the calls on a conversation."""

from dlos.api.access import VALIDATE, Need
from dlos.api.registry import Registry
from dlos.exchange.exchange import Exchanges
from dlos.features.validate.validate import validate
from dlos.store.conversations import ConversationStore
from dlos_sdk.v1.access_pb2 import SCOPE_REVIEW, SCOPE_VALIDATE

_CONVERSATION = "/v1/conversations/{session_id:path}"


def register(registry: Registry) -> None:
    registry.calls_of(Exchanges, lambda app: app.kernel.exchanges).add(
        "Validate", "POST /v1/validate", VALIDATE, validate
    )

    conversations = registry.calls_of(ConversationStore, lambda app: app.kernel.exchanges.conversations)
    conversations.add(
        "GetConversation",
        f"GET {_CONVERSATION}",
        Need((SCOPE_VALIDATE, SCOPE_REVIEW)),
        lambda store, caller, order: store.get(caller.tenant, order.session_id),
    )
    conversations.add(
        "DeleteConversation",
        f"DELETE {_CONVERSATION}",
        VALIDATE,
        lambda store, caller, order: store.delete(caller.tenant, order.session_id),
    )
