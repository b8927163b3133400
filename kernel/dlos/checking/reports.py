"""What checkers returned, as the core's plain values."""

from collections.abc import Mapping

from dlos.core import units as core
from dlos.core.rule_set import RuleSet
from dlos_sdk.plugin import SKETCH_SCALE
from dlos_sdk.v1.checker_pb2 import CheckResponse, Unit
from dlos_sdk.v1.decision_pb2 import GetDecisionResponse


def report_of(checker: str, result: CheckResponse) -> core.Report:
    units = [
        core.Unit(
            checker,
            index,
            core.Axis(unit.axis),
            unit.risk,
            unit.start,
            unit.end,
            unit.part,
            core.Label(unit.label),
            core.Action(unit.action),
            _features(unit),
            unit.rule_id,
            result.generation,
        )
        for index, unit in enumerate(result.units)
    ]
    status = core.Status(result.status)
    return core.Report(checker, status, result.reason, units, result.proposition_count, bool(result.unchecked))


def _features(unit: Unit) -> Mapping[str, float]:
    if not unit.sketch.numbers:
        return unit.features
    numbers = enumerate(memoryview(unit.sketch.numbers).cast("b"))
    return {**unit.features, **{f"{unit.sketch.name}{core.SKETCH_MARK}{n}": each / SKETCH_SCALE for n, each in numbers}}


def logged_reports(record: GetDecisionResponse, rule_set: RuleSet) -> list[core.Report]:
    """Those of the checkers that the rule set runs."""
    return [report_of(c.checker, c.result) for c in record.checkers if c.checker in rule_set.active_checkers]
