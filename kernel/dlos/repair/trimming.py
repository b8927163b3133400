"""Cuts wrong claims out of a sentence, where the rest still reads as one."""

import re
from collections.abc import Sequence

from dlos.repair import cues
from dlos.repair.faults import Fault, with_edits
from dlos.repair.joining import capitalised
from dlos.repair.marks import unmatched
from dlos.repair.parts import Mended, Part
from dlos.text.blocks import plain_text
from dlos.text.language import has_han
from dlos_sdk.v1.analysis_pb2 import Clause

_JOINT_AFTER = re.compile(r"[;；，]\s*|[,;]? (?:and|but|while|whereas|although|though|yet) |, which ")
_JOINT_BEFORE = re.compile(r"[;；]\s*|[,;]? (?:and|but) ")
_STOP = re.compile(r"[.!?。！？](?: ?\[\^?\d{1,3}\])*$")
_MATCHED_CHARACTERS = 10


def trimmed(
    text: str, part: Part, clauses: Sequence[Clause], drops: Sequence[Fault], edits: Sequence[Fault]
) -> Mended | None:
    """The sentence's first run of sound clauses. None if it must go whole."""
    wrong = [any(fault.touches(clause.start, clause.end) for fault in drops) for clause in clauses]
    if all(wrong) or not any(wrong) or part.introduces or cues.UNFINISHED.search(part.text):
        return None
    first = wrong.index(False)
    last = (*wrong, True).index(True, first) - 1
    start, end, subject, stop = part.start, part.end, "", ""
    if first:
        start, clause = clauses[first].start, clauses[first]
        own = clause.text.find(plain_text(text[start : clause.end])[:_MATCHED_CHARACTERS])
        if own < 0 or not _JOINT_BEFORE.fullmatch(text, clauses[first - 1].end, start):
            return None
        subject = clause.text[:own]
        if not subject and cues.PRONOUN.match(clause.text):
            return None
    if last + 1 < len(clauses):
        end = clauses[last].end
        if not _JOINT_AFTER.fullmatch(text, end, clauses[last + 1].start):
            return None
        stop = "" if not _STOP.search(part.text) else "。" if has_han(part.text[-9:]) else "."
    kept = subject + with_edits(text, start, end, edits) + stop
    if unmatched(kept) != unmatched(part.text) or not cues.answers(kept):
        return None
    return Mended(part, capitalised(kept) if first else kept, cut=f"{text[part.start : start]} {text[end : part.end]}")
