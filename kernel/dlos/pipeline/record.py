"""What the log keeps of a decision: all that it depended on, less what screening forbids."""

from importlib.metadata import version

from dlos.pipeline.checks import Checked
from dlos.pipeline.masking import Masker
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.decision_pb2 import CheckerRecord, GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse

KERNEL_VERSION = version("dlos")


def record_of(
    tenant: str,
    request: ValidateRequest,
    conversation: Conversation,
    response: ValidateResponse,
    checked: Checked,
    masker: Masker,
) -> GetDecisionResponse:
    record = GetDecisionResponse(
        request_id=response.request_id,
        tenant=tenant,
        response=response,
        checkers=[
            CheckerRecord(checker=run.checker, version=run.manifest.version if run.manifest else "", result=run.result)
            for run in checked.runs
        ],
        models=checked.models,
        kernel_version=KERNEL_VERSION,
        feedback_revision=checked.feedback_revision,
    )
    record.created_at.GetCurrentTime()
    for remarks in (record.response, *record.checkers):
        masker.mask_remarks(remarks)
    if masker.obstacle:
        record.not_replayable_reason = f"no text was stored, because {masker.obstacle}"
    else:
        record.request.CopyFrom(request)
        record.conversation.CopyFrom(conversation)
        masker.mask(record.request)
        masker.mask(record.conversation)
        if masker.masks_text:
            record.not_replayable_reason = "text was masked"
        elif failed := [run.checker for run in checked.runs if run.failed]:
            record.not_replayable_reason = f"the checker {failed[0]} failed"
    record.replayable = not record.not_replayable_reason
    return record
