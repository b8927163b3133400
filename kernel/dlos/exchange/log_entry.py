"""What the log keeps of a decision: all that it depended on, less what screening forbids."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

from dlos.checking.checkers import Setting
from dlos.checking.masking import Masker
from dlos.exchange.judgement import Judgement
from dlos.store.textless import strip_sketches
from dlos_sdk.v1.decision_pb2 import CheckerRecord, Delivery, GetDecisionResponse
from dlos_sdk.v1.place_pb2 import KnowledgePassage, KnowledgeUse

KERNEL_VERSION = version("dlos")


def log_entry_of(
    code: Mapping[str, str], setting: Setting, judged: Judgement, delivery: Delivery | None, masker: Masker
) -> GetDecisionResponse:
    response, checked = judged.response, judged.checked
    record = GetDecisionResponse(
        request_id=response.request_id,
        tenant=setting.caller.tenant,
        key_id=setting.caller.key.id if setting.caller.key else "",
        response=response,
        checkers=[
            CheckerRecord(checker=run.checker, version=run.manifest.version if run.manifest else "", result=run.result)
            for run in checked.runs
        ],
        models=checked.models,
        kernel_version=KERNEL_VERSION,
        code=code,
        feedback_revision=setting.feedback_revision,
        delivery=delivery,
        exhaustive=True,
        opinions=setting.opinions.values(),
        knowledge=_merged_uses([use for run in checked.runs for use in run.knowledge]),
    )
    if delivery:
        masker.mask(record.delivery)
    record.created_at.GetCurrentTime()
    for remarks in (record.response, *record.checkers, *record.opinions):
        masker.mask_remarks(remarks)
    for passage in (passage for use in record.knowledge for passage in use.passages):
        masker.mask(passage)
    if masker.masks_text:
        strip_sketches(record)
    if masker.obstacle:
        record.not_replayable_reason = f"no text was stored, because {masker.obstacle}"
    else:
        record.request.CopyFrom(judged.request)
        record.conversation.CopyFrom(setting.conversation)
        masker.mask(record.request)
        masker.mask(record.conversation)
        if masker.masks_text:
            record.not_replayable_reason = "text was masked"
            # With it, a reader could try guesses at the masked text on the retry's seal.
            record.request.ClearField("idempotency_key")
        elif failed := [run.checker for run in checked.runs if run.failed]:
            record.not_replayable_reason = f"the checker {failed[0]} failed"
        elif outside := [use.name for use in record.knowledge if not use.version]:
            record.not_replayable_reason = f"it would send the claims to the outside source {outside[0]} again"
        elif delivery and delivery.broke_off:
            record.not_replayable_reason = "the stream broke off"
    record.replayable = not record.not_replayable_reason
    return record


def _merged_uses(uses: Sequence[KnowledgeUse]) -> list[KnowledgeUse]:
    """One for each source and version, with each passage once."""
    passages: dict[tuple[str, str], dict[bytes, KnowledgePassage]] = {}
    for use in uses:
        passages.setdefault((use.name, use.version), {}).update((p.SerializeToString(), p) for p in use.passages)
    return [KnowledgeUse(name=n, version=v, passages=each.values()) for (n, v), each in sorted(passages.items())]
