"""From a verdict to the faults that repair acts on, and from those to a repaired output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dlos.core import units as core
from dlos.core.errors import UnrepairableError
from dlos.core.faults import units_to_mend
from dlos.core.rule_set import RuleSet
from dlos.exchange.judgement import Judgement
from dlos.features.enforce.repair.faults import Fault, settled
from dlos.features.enforce.repair.json_text import repaired_json
from dlos.features.enforce.repair.losses import Cautions
from dlos.features.enforce.repair.prose import repaired_prose
from dlos.text.json_leaves import is_json


@dataclass
class Plan:
    faults: list[Fault] = field(default_factory=list)
    additions: dict[str, None] = field(default_factory=dict)
    placeless: bool = False
    """Whether a fault is about no particular text, so that only writing anew could mend it."""
    on_calls: bool = False

    @property
    def is_mechanical(self) -> bool:
        """Whether rules dictate all of it."""
        return not self.placeless and all(f.replacement is not None and not f.of_claim for f in self.faults)

    def drops_from(self, text: str) -> bool:
        return bool(settled(text, self.faults)[1])

    def check_placed(self) -> None:
        if self.on_calls:
            raise UnrepairableError("a tool call is at fault, and calls are never edited")
        if self.placeless:
            raise UnrepairableError("a finding is about no particular text")


def plan_for(judged: Judgement, rule_set: RuleSet, since: int = 0, delivered: Sequence[core.Unit] = ()) -> Plan:
    """Raises UnrepairableError if no other text would help. In a stream, what stands before `since` is out."""
    if judged.verdict.failures:
        raise UnrepairableError("a checker failed")
    plan, units = Plan(), units_to_mend(rule_set, judged.verdict, delivered)
    for unit in units:
        original = judged.original(unit)
        of_claim = unit.axis is not core.Axis.SAS and not unit.action
        only_doubt = rule_set.on_doubt == "deliver" and not unit.action
        if original.addition:
            plan.additions[original.addition] = None
        elif unit.start == unit.end:
            if original.rule_id == "illegal-move" and (judged.request.new_state or not judged.request.tool_calls):
                raise UnrepairableError("the flow does not allow this move")
            if judged.request.tool_calls or not only_doubt:
                plan.placeless, plan.on_calls = True, bool(judged.request.tool_calls)
        elif only_doubt:
            continue
        # An empty correction would cut words out of a sentence.
        elif original.HasField("replacement") and (original.replacement.strip() or not of_claim):
            span = original.focus if original.HasField("focus") else original
            plan.faults.append(Fault(span.start, span.end, original.replacement, of_claim))
        elif unit.axis is core.Axis.RCS and of_claim:
            plan.faults += _sides_to_drop(judged, unit, units, since)
        else:
            plan.faults.append(Fault(unit.start, unit.end, of_claim=of_claim))
    return plan


def is_let_through(judged: Judgement, rule_set: RuleSet) -> bool:
    """Whether it is only doubtful, under a rule set that delivers such text as it is written."""
    if rule_set.on_doubt != "deliver" or judged.verdict.decision is not core.Decision.REWRITE:
        return False
    try:
        return plan_for(judged, rule_set) == Plan()
    except UnrepairableError:
        return False


def repaired(judged: Judgement, plan: Plan, rule_set: RuleSet, question: str, cautions: Cautions) -> str:
    text, analysis, least_kept = judged.request.output, judged.checked.analysis, rule_set.repair.least_kept
    if is_json(text):
        if plan.additions:
            raise UnrepairableError("required text cannot be added to JSON")
        mended = repaired_json(text, plan.faults, analysis, least_kept, question, cautions)
    else:
        # Beside tool calls the text is only a remark, and the answer stands without it.
        least = None if judged.request.tool_calls else least_kept
        mended = repaired_prose(text, plan.faults, analysis, least, question, cautions)
        mended = mended.rstrip() + added(mended, plan) if plan.additions else mended
    if mended == text:
        raise UnrepairableError("repair found nothing to change")
    return mended


def added(text: str, plan: Plan) -> str:
    return ("\n\n" if text.strip() else "") + "\n\n".join(plan.additions)


def _sides_to_drop(judged: Judgement, clash: core.Unit, mended: Sequence[core.Unit], since: int) -> Iterator[Fault]:
    """Of two statements that clash, the evidence may favour one. If it does not, neither can be trusted."""
    own = Fault(clash.start, clash.end, of_claim=True)
    cited = [c for c in judged.original(clash).evidence if c.id == "output" and c.start >= since]
    sides = [own, *(Fault(citation.start, citation.end, of_claim=True) for citation in cited)]
    if any(unit.axis is core.Axis.FCS and side.touches(unit.start, unit.end) for unit in mended for side in sides):
        return
    supported = [unit for unit in judged.verdict.units if unit.label is core.Label.SUPPORTED]
    yield from [side for side in sides if not any(side.touches(u.start, u.end) for u in supported)] or [own]
