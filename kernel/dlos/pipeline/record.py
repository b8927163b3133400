"""What the log keeps of a decision: all that it depended on, less what screening forbids."""

import re
from collections.abc import Callable, Collection, Mapping
from importlib.metadata import version

from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct

from dlos.pipeline.checks import CheckRun
from dlos_sdk.plugin import text_fields
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.decision_pb2 import CheckerRecord, GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import CHECK_STATUS_ERROR, CHECK_STATUS_PARTIAL, ValidateRequest, ValidateResponse

KERNEL_VERSION = version("dlos")
_FAILED = (CHECK_STATUS_ERROR, CHECK_STATUS_PARTIAL)
# The kernel's own names for things. Every other string may hold users' text.
_NAMES = frozenset(("request_id", "tenant", "rule_set", "rule_set_version", "checker", "version", "kernel_version"))
_MIN_PIECE = 4


def record_of(
    tenant: str,
    request: ValidateRequest,
    conversation: Conversation,
    response: ValidateResponse,
    runs: Collection[CheckRun],
    models: Mapping[str, str],
) -> GetDecisionResponse:
    record = GetDecisionResponse(
        request_id=response.request_id,
        tenant=tenant,
        request=request,
        response=response,
        conversation=conversation,
        checkers=[
            CheckerRecord(checker=run.checker, version=run.manifest.version if run.manifest else "", result=run.result)
            for run in runs
        ],
        models=models,
        kernel_version=KERNEL_VERSION,
    )
    record.created_at.GetCurrentTime()
    failed = [run for run in runs if run.result.status in _FAILED]
    masks = [mask for run in runs for mask in run.result.masks]
    # A checker that never started might have been one that screens.
    if unscreened := [run.checker for run in failed if not run.manifest or run.manifest.screening]:
        record.ClearField("request")
        record.ClearField("conversation")
        _rewrite_texts(record, lambda _: "")
        record.not_replayable_reason = f"no text was stored, because {unscreened[0]} could not screen it"
    elif masks:
        texts = dict(text_fields(request))
        _rewrite_texts(record, _masker({texts[mask.field][mask.start : mask.end] for mask in masks}))
        record.not_replayable_reason = "text was masked"
    elif failed:
        record.not_replayable_reason = f"the checker {failed[0].checker} failed"
    record.replayable = not record.not_replayable_reason
    return record


def _masker(secrets: set[str]) -> Callable[[str], str]:
    """Masks by value, and piece by piece, since quotes and messages repeat parts of the request. Offsets stay true."""
    pieces = secrets | {piece for secret in secrets for piece in re.findall(rf"\w{{{_MIN_PIECE},}}", secret)}
    pattern = re.compile("|".join(map(re.escape, sorted(pieces, key=lambda piece: (-len(piece), piece)))))
    return lambda text: pattern.sub(lambda match: "*" * len(match[0]), text)


def _rewrite_texts(message: Message, rewrite: Callable[[str], str]) -> None:
    if isinstance(message, Struct):
        for key in list(message.fields):
            _rewrite_texts(message.fields[key], rewrite)
            if (new_key := rewrite(key)) != key:
                message.fields[new_key].CopyFrom(message.fields[key])
                del message.fields[key]
        return
    for field, value in message.ListFields():
        if field.type == field.TYPE_STRING and field.name not in _NAMES:
            if field.is_repeated:
                value[:] = [rewrite(text) for text in value]
            else:
                setattr(message, field.name, rewrite(value))
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for item in value if field.is_repeated else [value]:
                _rewrite_texts(item, rewrite)
