"""Takes all users' text out of a logged decision, and leaves what Evolve and the reports need."""

from collections.abc import Collection

from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct

from dlos_sdk.plugin import FACTS
from dlos_sdk.v1.checker_pb2 import Unit
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse
from dlos_sdk.v1.validate_pb2 import Finding

ERASED = "its text was erased"

REJECTION_PREFIX = "feedback."
# A string field that is not listed is cleared, so a new one is safe by default.
_NAMES = frozenset(
    (
        *("request_id", "request_ids", "tenant", "key_id", "kernel_version", "rule_set", "rule_set_version"),
        *("checker", "version", "rule_id", "part", "state"),
    )
)


def strip_text(record: GetDecisionResponse, reason: str) -> None:
    # A constraint's id is the caller's text.
    constraints = {rule.id for rule in record.request.constraints} - {""}
    for remark in _remarks(record):
        if remark.rule_id in constraints:
            remark.rule_id = "constraint"
    # So is the name of what it left unseen.
    for gap in record.response.unchecked:
        gap.part = gap.part if gap.part == FACTS else ""
    record.ClearField("request")
    record.ClearField("conversation")
    for checker in record.checkers:
        checker.result.ClearField("masks")
    strip_sketches(record)
    _clear(record)
    record.replayable, record.not_replayable_reason = False, reason


def strip_sketches(record: GetDecisionResponse) -> None:
    """Whoever has the model could tell from a sketch whether a guess at the text is right."""
    for unit in (unit for checker in record.checkers for unit in checker.result.units):
        unit.ClearField("sketch")


def quoted_rejections(record: GetDecisionResponse) -> set[str]:
    """The ids of the decisions whose rejected outputs it quotes."""
    names = (citation.id for remark in _remarks(record) for citation in remark.evidence)
    return {name.removeprefix(REJECTION_PREFIX) for name in names if name.startswith(REJECTION_PREFIX)}


def strip_quotations(record: GetDecisionResponse, request_ids: Collection[str]) -> None:
    for remark in _remarks(record):
        for citation in remark.evidence:
            if citation.id.startswith(REJECTION_PREFIX) and citation.id.removeprefix(REJECTION_PREFIX) in request_ids:
                citation.quote, remark.message = "", "An output that said this was rejected, and has been erased."
    record.replayable, record.not_replayable_reason = False, "a rejected output that it quotes was erased"


def _remarks(record: GetDecisionResponse) -> list[Finding | Unit]:
    return [*record.response.findings, *(unit for checker in record.checkers for unit in checker.result.units)]


def _clear(message: Message) -> None:
    for field, value in message.ListFields():
        if isinstance(value, Struct) or (field.type == field.TYPE_STRING and field.name not in _NAMES):
            message.ClearField(field.name)
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for item in value if field.is_repeated else [value]:
                _clear(item)
