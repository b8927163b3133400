"""Writes a judgement as a unit: its label, the words at fault, the deciding passages, and what to do."""

from typing import NamedTuple

from dlos_facts.judgement import FLAGGED, Judgement
from dlos_sdk import Label, Unit
from dlos_sdk.v1.analysis_pb2 import Passage, Sentence
from dlos_sdk.v1.checker_pb2 import Span
from dlos_sdk.v1.validate_pb2 import Citation

# A finding on a longer claim points at the words at fault.
_LONG_CLAIM = 120
_MAX_QUOTE = 160
_EDGES = " .,;:!?*_`|\"'“”{}"
# From this risk, talk is reported too, so that a stricter calibration can make a finding of it.
_DOUBTFUL = 0.05
_QUOTED_RISK = 0.01
CORRECT, REMOVE = "Correct the claim.", "Remove the claim, or give evidence for it."


class Demands(NamedTuple):
    attributes_all: bool
    """Whether general advice and common knowledge need evidence too."""
    lacks_evidence: bool
    """Whether evidence is needed and there is none. A user's word alone then bears nothing out."""


def unit_of(judgement: Judgement, text: str, demands: Demands) -> Unit | None:
    """None for what plainly claims nothing."""
    risk, is_claim = judgement.risk, judgement.claim >= FLAGGED
    if demands.attributes_all:
        risk = max(risk, judgement.general)
    if demands.lacks_evidence and is_claim:
        risk = max(risk, judgement.claim)
    if not is_claim and risk < _DOUBTFUL:
        return None
    passages = judgement.passages if is_claim or judgement.is_flagged else []
    unit = Unit(start=judgement.start, end=judgement.end, part="claim", risk=risk, features=judgement.features)
    unit.sketch.CopyFrom(judgement.sketch)
    unit.evidence.extend(map(citation_of, passages))
    unit.working = "; ".join(
        f"{entry.working.working} = {text[entry.value.start : entry.value.end]}"
        for entry in judgement.entries
        if entry.working and risk < FLAGGED
    )
    start, end = _trimmed(text, *judgement.fault_span) if risk == judgement.risk else (unit.start, unit.end)
    claim, words = quoted(text[unit.start : unit.end]), quoted(text[start:end])
    which = claim if words == claim else f"{words} in {claim}"
    is_contradicted = risk == judgement.risk and judgement.contradiction >= FLAGGED and bool(passages)
    if slip := next((e for e in judgement.entries if e.misses_its_list and start <= e.value.start < end), None):
        unit.message = f"The output says {words}, but what it lists is {slip.rival}. {CORRECT}"
    elif is_contradicted:
        unit.message = f"The evidence goes against {which}: it says {quoted(unit.evidence[0].quote)}. {CORRECT}"
    else:
        lack = (
            f"There is no evidence for {claim}" if demands.lacks_evidence else f"The evidence does not support {which}"
        )
        unit.message = f"{lack}. {REMOVE}"
    unit.rule_id = "contradicted" if is_contradicted else "unsupported"
    if risk >= FLAGGED:
        unit.label = Label.LABEL_CONTRADICTED if is_contradicted else Label.LABEL_UNSUPPORTED
    elif is_claim:
        unit.label = Label.LABEL_SUPPORTED
    if unit.end - unit.start > _LONG_CLAIM or "|" in claim:
        unit.focus.CopyFrom(Span(start=start, end=end))
    return unit


def quoting_unit(sentence: Sentence, passage: Passage) -> Unit:
    return Unit(
        start=sentence.start,
        end=sentence.end,
        part="claim",
        label=Label.LABEL_SUPPORTED,
        risk=_QUOTED_RISK,
        evidence=[citation_of(passage)],
    )


def citation_of(passage: Passage) -> Citation:
    place = passage.place if passage.HasField("place") else None
    quote = passage.quote or passage.text
    return Citation(id=passage.source, quote=quote, start=passage.start, end=passage.end, place=place)


def quoted(text: str) -> str:
    text = " ".join(text.replace("**", "").split()).strip(_EDGES.replace('"', "") + "。")
    return f"“{text[:_MAX_QUOTE]}…”" if len(text) > _MAX_QUOTE else f"“{text}”"


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    words = text[start:end]
    kept = words.strip(_EDGES)
    return (start + words.index(kept), start + words.index(kept) + len(kept)) if kept else (start, end)
