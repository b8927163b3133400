"""What the records say of one value or action, and that as a unit."""

from collections.abc import Sequence
from dataclasses import dataclass

from dlos_facts.explanation import citation_of
from dlos_sdk import Label, Unit
from dlos_sdk.v1.analysis_pb2 import FIELD_KIND_PROSE, Claim, Passage
from dlos_sdk.v1.checker_pb2 import Span

# Rules are not fitted, so all that they find has one of these risks.
_RISKS = {Label.LABEL_SUPPORTED: 0.01, Label.LABEL_UNSUPPORTED: 0.8, Label.LABEL_CONTRADICTED: 0.9}
_MAX_CITATIONS = 4


@dataclass(frozen=True)
class Outcome:
    label: Label.ValueType = Label.LABEL_SUPPORTED
    passages: Sequence[Passage] = ()
    rule_id: str = "supported"
    message: str = ""
    working: str = ""
    span: tuple[int, int] | None = None
    """The words at fault, in the output."""
    correction: str = ""

    @property
    def by_records(self) -> bool:
        return bool(self.working) or any(
            p.HasField("field") and p.field.kind != FIELD_KIND_PROSE for p in self.passages
        )

    @property
    def is_sound(self) -> bool:
        return self.label == Label.LABEL_SUPPORTED


def unsupported(message: str, passages: Sequence[Passage] = (), rule_id: str = "unsupported") -> Outcome:
    return Outcome(Label.LABEL_UNSUPPORTED, passages, rule_id, message)


def contradicted(message: str, passages: Sequence[Passage], rule_id: str = "contradicted") -> Outcome:
    return Outcome(Label.LABEL_CONTRADICTED, passages, rule_id, message)


def unit_for(clause: Claim, outcomes: Sequence[Outcome]) -> Unit:
    faults = sorted((each for each in outcomes if not each.is_sound), key=lambda each: -_RISKS[each.label])
    first = (faults or outcomes)[0]
    cited = [passage for each in faults or outcomes for passage in each.passages]
    unit = Unit(
        start=clause.start,
        end=clause.end,
        part="claim",
        label=first.label,
        risk=_RISKS[first.label],
        features={"by_records": 1},
        evidence=list({(p.source, p.start, p.text): citation_of(p) for p in cited}.values())[:_MAX_CITATIONS],
        rule_id=first.rule_id,
        message=" ".join(dict.fromkeys(each.message for each in faults)),
        working="; ".join(each.working for each in outcomes if each.working),
    )
    if len(faults) == 1 and first.span:
        unit.focus.CopyFrom(Span(start=first.span[0], end=first.span[1]))
        if first.correction:
            unit.replacement = first.correction
    return unit
