"""Applies faults to the parts of prose or Markdown."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dlos.features.enforce.repair import cues
from dlos.features.enforce.repair.faults import Fault, settled, with_edits
from dlos.features.enforce.repair.losses import Cautions
from dlos.features.enforce.repair.marks import unmatched
from dlos.features.enforce.repair.outline import Outline
from dlos.features.enforce.repair.parts import Mended, Part, parts_of
from dlos_sdk.v1.analysis_pb2 import Analysis, Claim

_MAX_SUBJECT_WORDS = 6


def repaired_prose(
    text: str, faults: Sequence[Fault], analysis: Analysis, least_kept: float | None, question: str, cautions: Cautions
) -> str:
    """With `least_kept` of None, the text may go altogether."""
    outline = Outline(question)
    for mended in mended_parts(text, list(parts_of(text)), faults, analysis):
        outline.add(mended)
    outline.finish()
    if least_kept is not None:
        outline.losses.check_substance(least_kept)
    outline.losses.check_safety(cautions)
    return outline.joiner.text and outline.joiner.text + text[len(text.rstrip()) :]


def mended_parts(text: str, parts: Sequence[Part], faults: Sequence[Fault], analysis: Analysis) -> Iterator[Mended]:
    edits, drops = settled(text, faults)
    edits = [_with_marks(text, edit) for edit in edits]
    claims = sorted(analysis.claims, key=lambda claim: claim.start)
    for part in _joined_by(edits, text, parts):
        if not any(fault.touches(part.start, part.end) for fault in drops):
            corrected = any(edit.of_claim and edit.touches(part.start, part.end) for edit in edits)
            yield Mended(part, with_edits(text, part.start, part.end, edits), corrected=corrected)
            continue
        number = bisect_left(claims, part.start, key=lambda claim: claim.start)
        subject = _subject(claims[number]) if number < len(claims) and claims[number].start < part.end else ""
        yield Mended(part, None, subject=subject)


def _with_marks(text: str, edit: Fault) -> Fault:
    """A redaction that takes only one end of some emphasis leaves that end behind."""
    closers, openers = ([mark for mark in marks if "*" in mark] for marks in unmatched(text[edit.start : edit.end]))
    if edit.of_claim or "**" not in text[edit.start : edit.end]:
        return edit
    return replace(edit, replacement="".join([*openers, edit.replacement or "", *closers]))


def _joined_by(edits: Sequence[Fault], text: str, parts: Sequence[Part]) -> list[Part]:
    """Parts that one replacement spans become one, as the lines of a private key do."""
    joined: list[Part] = []
    for part in parts:
        if joined and any(edit.start < joined[-1].end and part.start < edit.end for edit in edits):
            joined[-1] = replace(joined[-1], end=part.end, text=text[joined[-1].start : part.end])
        else:
            joined.append(part)
    return joined


def _subject(claim: Claim) -> str:
    """Only a plain one, which can stand for a pronoun in the next sentence."""
    subject = claim.text[: claim.verb_start].strip()
    plain = subject[:1].isupper() and all(word.replace("'", "").replace("’", "").isalpha() for word in subject.split())
    named = any(word.name for word in claim.words if word.start < claim.verb_start) or subject.startswith("The ")
    short = len(subject.split()) <= _MAX_SUBJECT_WORDS
    return subject if plain and named and short and not cues.PRONOUN.match(subject) else ""
