"""Writes a judgement as a unit: its label, the words at fault, the deciding passages, and what to do."""

from collections.abc import Sequence

from dlos_facts.corrections import corrected
from dlos_facts.judging import FLAGGED, Judgement
from dlos_sdk import Label, Unit
from dlos_sdk.v1.analysis_pb2 import Claim, Passage, Word
from dlos_sdk.v1.checker_pb2 import ACTION_FLAG, Span
from dlos_sdk.v1.validate_pb2 import Citation

# A finding on a longer claim points at the words at fault.
_LONG_CLAIM = 120
_MAX_CITATIONS = 3
_MAX_QUOTE = 160
_CLEAR_CONFLICT = 0.2
SURE_CONTRADICTION = 0.8


def is_contradicted(judgement: Judgement) -> bool:
    conflict = judgement.reading.conflict
    if conflict and conflict.strength >= _CLEAR_CONFLICT:
        return conflict.denies
    return judgement.is_denied


def counts(judgement: Judgement) -> bool:
    """Only a contradiction counts against a "Yes" that further claims explain."""
    sure = is_contradicted(judgement) and judgement.contradiction >= SURE_CONTRADICTION
    return not judgement.reading.claim.implied or judgement.risk < FLAGGED or sure


def unit_of(judgement: Judgement, output: str, sources: Sequence[str] = ()) -> Unit:
    """`sources` are the collections that were searched, if any."""
    index = judgement.index
    claim, conflict = judgement.reading.claim, judgement.reading.conflict
    wrong = judgement.risk >= FLAGGED
    contradicted = wrong and is_contradicted(judgement)
    numbers = list(judgement.passages)
    culprit: Sequence[Word] = judgement.reading.overlap.longest_gap
    if wrong and conflict and (conflict.strength >= _CLEAR_CONFLICT or conflict.passage is None):
        culprit = claim.words[slice(*conflict.words)]
        numbers = numbers if conflict.passage is None else [conflict.passage, *numbers]
    else:
        conflict = None
    citations = [citation_of(index.passages[number]) for number in dict.fromkeys(numbers)][:_MAX_CITATIONS]

    words = _quoted(claim.text[slice(*_with_signs(claim, culprit))]) if culprit else ""
    if conflict and conflict.stated:
        relation = "says" if conflict.denies else "leaves it open:"
        message = f"The output says {words}, but the evidence {relation} {_quoted(conflict.stated)}."
    elif contradicted and citations:
        message = f"The evidence contradicts {_quoted(claim.text)}: it says {_quoted(citations[0].quote)}."
    elif not index.passages:
        message = f"There is no evidence for {_quoted(claim.text)}" + (f" in {', '.join(sources)}." if sources else ".")
    else:
        message = f"The evidence does not support {_quoted(claim.text)}" + (f": it has no {words}." if words else ".")
    label = Label.LABEL_CONTRADICTED if contradicted else Label.LABEL_UNSUPPORTED if wrong else Label.LABEL_SUPPORTED
    focus = _focus(claim, culprit)
    return Unit(
        start=claim.start,
        end=claim.end,
        part="claim",
        label=label,
        risk=judgement.risk,
        features=judgement.features,
        evidence=citations,
        rule_id="contradicted" if contradicted else "unsupported",
        message=f"{message} {'Correct the claim.' if contradicted else 'Remove the claim, or give evidence for it.'}",
        focus=focus,
        replacement=corrected(output, claim, conflict, focus or claim) if conflict else None,
    )


def dispute_of(judgement: Judgement) -> Unit:
    """It enters no score, since the fault is the evidence's."""
    claim = judgement.reading.claim
    one, other = (citation_of(judgement.index.passages[number]) for number in judgement.reading.disputes[0])
    return Unit(
        start=claim.start,
        end=claim.end,
        action=ACTION_FLAG,
        rule_id="sources-conflict",
        message=f"The sources conflict: {one.id} says {_quoted(one.quote)}; {other.id} says {_quoted(other.quote)}.",
        evidence=[one, other],
    )


def _with_signs(claim: Claim, words: Sequence[Word]) -> tuple[int, int]:
    """Their span in the claim's text, with the signs that belong to a value, such as "$" and "%"."""
    start, end = words[0].start, words[-1].end
    for value in claim.values:
        if value.start < end and start < value.end:
            start, end = min(start, value.start), max(end, value.end)
    return start, end


def _focus(claim: Claim, words: Sequence[Word]) -> Span | None:
    own = [word for word in words if word.HasField("source_start")]
    if claim.end - claim.start <= _LONG_CLAIM or not own or claim.fragment:
        return None
    start, end = _with_signs(claim, own)
    return Span(
        start=max(claim.start, own[0].source_start + start - own[0].start),
        end=min(claim.end, own[-1].source_start + end - own[-1].start),
    )


def citation_of(passage: Passage) -> Citation:
    place = passage.place if passage.HasField("place") else None
    quote = passage.quote or passage.text
    return Citation(id=passage.source, quote=quote, start=passage.start, end=passage.end, place=place)


def _quoted(text: str) -> str:
    text = text.rstrip(". ")
    return f"“{text[:_MAX_QUOTE]}…”" if len(text) > _MAX_QUOTE else f"“{text}”"
