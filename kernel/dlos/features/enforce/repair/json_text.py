"""Applies faults to JSON. Only values change, so a program finds the keys and types that it expects."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dlos.core.errors import UnrepairableError
from dlos.features.enforce.repair.faults import Fault, settled, with_edits
from dlos.features.enforce.repair.losses import Cautions, Losses, asked_terms
from dlos.features.enforce.repair.parts import Mended, Part
from dlos.text.blocks import BlockKind
from dlos_sdk.v1.analysis_pb2 import Analysis

# The space before a sentence, or the escaped line break and the mark before a list item.
_LEAD = re.compile(r"(?:\\n *(?:[-*+]|\d{1,3}\.))? \Z")
_LEAD_CHARACTERS = 16


def repaired_json(
    text: str, faults: Sequence[Fault], analysis: Analysis, least_kept: float, question: str, cautions: Cautions
) -> str:
    """A sentence can be dropped from a string that has others."""
    edits, drops = settled(text, faults)
    edits = [replace(edit, replacement=json.dumps(edit.replacement, ensure_ascii=False)[1:-1]) for edit in edits]
    losses, cuts = Losses(asked_terms(question)), []
    for sentence in analysis.sentences:
        start, end = sentence.start, sentence.end
        dropped = any(fault.touches(start, end) for fault in drops)
        corrected = any(edit.of_claim and edit.touches(start, end) for edit in edits)
        part = Part(start, end, text[start:end], "", BlockKind.PARAGRAPH, 0, opens=True)
        losses.count(Mended(part, None if dropped else with_edits(text, start, end, edits), corrected=corrected))
        losses.cut += (part,) * dropped
        if dropped and text[end] == " ":
            cuts.append(Fault(start, end + 1, ""))
        elif dropped:
            lead = _LEAD.search(text, max(0, start - _LEAD_CHARACTERS), start)
            cuts.append(Fault(lead.start() if lead else start, end, ""))
    kept_edits = [edit for edit in edits if not any(cut.touches(edit.start, edit.end) for cut in cuts)]
    repaired = with_edits(text, 0, len(text), sorted(cuts + kept_edits, key=lambda edit: edit.start))
    if not has_same_shape(repaired, text):
        raise UnrepairableError("its JSON would lose a value or change its shape")
    losses.check_substance(least_kept)
    losses.check_safety(cautions)
    return repaired


def has_same_shape(text: str, original: str) -> bool:
    try:
        return bool(_shape(json.loads(text, strict=False)) == _shape(json.loads(original, strict=False)))
    except (ValueError, RecursionError):
        return False


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shape(item) for item in value]
    return any(map(str.isalnum, value)) if isinstance(value, str) else float if type(value) is int else type(value)
