"""Says when claims went unchecked, and flags nothing that evidence hidden from DLOS may bear out."""

from collections.abc import Sequence

from dlos_facts.spans import overlap
from dlos_sdk import CheckRequest, Label, Unit, claims_to_judge
from dlos_sdk.plugin import FACTS
from dlos_sdk.v1.validate_pb2 import Unchecked

_NO_EVIDENCE = "There was no evidence to check the claims against. Send the documents, or name a collection."
_HIDDEN = "The model had evidence that DLOS could not see, so claims that may rest on it were not checked."
_FOR_LACK_OF_A_SOURCE = ("unsupported", "unknown-identifier", "unknown-amount")


def with_gaps(call: CheckRequest, units: Sequence[Unit], *, had_evidence: bool) -> tuple[list[Unit], list[Unchecked]]:
    """The units that stand, and what is unchecked."""
    is_hidden = any(each.is_evidence for each in call.request.unseen) and not call.request.require_evidence
    standing = [unit for unit in units if not (is_hidden and _lacks_a_source(unit))]
    unjudged = (claim for claim in claims_to_judge(call) if not any(overlap(claim, unit) for unit in standing))
    if len(standing) < len(units) or (not had_evidence and any(True for _ in unjudged)):
        return standing, [Unchecked(part=FACTS, reason=_HIDDEN if is_hidden else _NO_EVIDENCE)]
    return standing, []


def _lacks_a_source(unit: Unit) -> bool:
    return unit.label == Label.LABEL_UNSUPPORTED or (
        unit.label == Label.LABEL_VIOLATED and unit.rule_id in _FOR_LACK_OF_A_SOURCE
    )
