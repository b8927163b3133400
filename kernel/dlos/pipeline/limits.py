"""How large a request may be, and how long it gets. `docs/api.md` states the same figures."""

import math

from google.protobuf.struct_pb2 import Struct, Value

from dlos.core.errors import BadRequestError
from dlos_sdk.v1.validate_pb2 import ValidateRequest

MAX_MESSAGE_BYTES = 32 * 2**20
MAX_DEPTH = 20
_CHARACTERS = {"output": 250_000, "prompt": 250_000, "session_id": 256, "new_state": 256, "rule_set": 256}
_LIST_BYTES = {"evidence": 6 * 2**20, "history": 6 * 2**20, "tool_calls": 2**20}
_MAX_ITEMS = 10_000
_MAX_STRUCT_BYTES = 256 * 2**10
_MAX_ID_CHARACTERS = 512


def check_limits(request: ValidateRequest) -> None:
    for name, limit in _CHARACTERS.items():
        _at_most(name, len(getattr(request, name)), limit, "characters")
    for name, limit in _LIST_BYTES.items():
        items = getattr(request, name)
        _at_most(name, len(items), _MAX_ITEMS, "items")
        _at_most(name, sum(item.ByteSize() for item in items), limit, "bytes")
    for index, evidence in enumerate(request.evidence):
        _at_most(f"evidence[{index}].id", len(evidence.id), _MAX_ID_CHARACTERS, "characters")
    for name in ("facts", "metadata"):
        _at_most(name, getattr(request, name).ByteSize(), _MAX_STRUCT_BYTES, "bytes")
        _check_struct(getattr(request, name), name, 1)
    for index, message in enumerate(request.history):
        _check_struct(message, f"history[{index}]", 1)


def default_timeout(request: ValidateRequest) -> float:
    """In seconds: 10, and 2 for each 1,000 characters of output, and 1 for each 20,000 bytes of the whole request."""
    return 10 + len(request.output) / 500 + request.ByteSize() / 20_000


def _at_most(field: str, size: int, limit: int, unit: str) -> None:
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
