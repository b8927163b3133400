"""How large a request may be, and how long it gets. `docs/api.md` states the same figures."""

import math

from google.protobuf.struct_pb2 import Struct, Value

from dlos.core.errors import BadRequestError
from dlos.core.rule_set import MAX_KNOWLEDGE
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.validate_pb2 import ValidateRequest

MAX_MESSAGE_BYTES = 32 * 2**20
MAX_DEPTH = 20
MAX_OUTPUT_CHARACTERS = 250_000
MAX_TOOL_CALL_BYTES = 2**20
# A stream holds its conversation, so one that is abandoned must end.
STREAM_IDLE_SECONDS = 600
_CHARACTERS = {
    "output": MAX_OUTPUT_CHARACTERS,
    "prompt": 250_000,
    **dict.fromkeys(("session_id", "new_state", "rule_set", "idempotency_key"), 256),
}
_LIST_BYTES = {
    "evidence": 6 * 2**20,
    "history": 6 * 2**20,
    "tool_calls": MAX_TOOL_CALL_BYTES,
    "constraints": 2**18,
    "tools": 2**21,
    "unseen": 2**21,
}
MAX_ITEMS = 10_000
LARGEST_PAGE = 1000
_MAX_STRUCT_BYTES = 256 * 2**10
_MAX_ID_CHARACTERS = 512
_MAX_CONSTRAINTS = 100
_MAX_CONVERSATION_BYTES = 8 * 2**20


def check_limits(request: ValidateRequest) -> None:
    for name, limit in _CHARACTERS.items():
        at_most(name, len(getattr(request, name)), limit, "characters")
    for name, limit in _LIST_BYTES.items():
        items = getattr(request, name)
        at_most(name, len(items), MAX_ITEMS, "items")
        at_most(name, sum(item.ByteSize() for item in items), limit, "bytes")
    at_most("constraints", len(request.constraints), _MAX_CONSTRAINTS, "items")
    at_most("knowledge", len(request.knowledge), MAX_KNOWLEDGE, "items")
    for index, name in enumerate(request.knowledge):
        at_most(f"knowledge[{index}]", len(name), 64, "characters")
    for index, evidence in enumerate(request.evidence):
        at_most(f"evidence[{index}].id", len(evidence.id), _MAX_ID_CHARACTERS, "characters")
    for name in ("facts", "metadata"):
        at_most(name, getattr(request, name).ByteSize(), _MAX_STRUCT_BYTES, "bytes")
        _check_struct(getattr(request, name), name, 1)
    for name in ("history", "tools"):
        for index, item in enumerate(getattr(request, name)):
            _check_struct(item, f"{name}[{index}]", 1)


def check_conversation(conversation: Conversation) -> None:
    at_most("session_id", len(conversation.turns), MAX_ITEMS, "turns in its conversation")
    at_most("session_id", conversation.ByteSize(), _MAX_CONVERSATION_BYTES, "bytes in its conversation")
    at_most("facts", conversation.facts.ByteSize(), _MAX_STRUCT_BYTES, "bytes, with the conversation's")


def default_timeout(request: ValidateRequest, conversation: Conversation) -> float:
    """In seconds: 10, and 4 for each 1,000 characters of output, and 1 for each 20,000 bytes of all that is read."""
    return 10 + len(request.output) / 250 + (request.ByteSize() + conversation.ByteSize()) / 20_000


def at_most(field: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise BadRequestError(field, f"has {size:,} {unit}; the limit is {limit:,}")


def _check_struct(struct: Struct, field: str, depth: int) -> None:
    for value in struct.fields.values():
        _check_value(value, field, depth)


def _check_value(value: Value, field: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise BadRequestError(field, f"is nested more than {MAX_DEPTH} levels deep")
    kind = value.WhichOneof("kind")
    if kind == "struct_value":
        _check_struct(value.struct_value, field, depth + 1)
    elif kind == "list_value":
        for item in value.list_value.values:
            _check_value(item, field, depth + 1)
    elif kind == "number_value" and not math.isfinite(value.number_value):
        raise BadRequestError(field, "holds a number that is not finite")
