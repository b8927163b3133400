"""One text, checked and decided."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dlos.checking.checkers import Checked
from dlos.core import units as core
from dlos.core.rule_set import RuleSet
from dlos.core.units import Decision
from dlos.core.verdict import Verdict, decide
from dlos.exchange.answer import answer
from dlos.exchange.unchecked import unchecked_in
from dlos_sdk.v1.checker_pb2 import Unit
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest, ValidateResponse


@dataclass(frozen=True)
class Judgement:
    request: ValidateRequest
    checked: Checked
    verdict: Verdict
    response: ValidateResponse

    @classmethod
    def of(cls, request: ValidateRequest, checked: Checked, rule_set: RuleSet) -> Self:
        verdict = decide(rule_set, [run.report() for run in checked.runs])
        runs = {run.checker: run for run in checked.runs}
        response = answer(uuid.uuid4().hex, request.output, rule_set, verdict, runs)
        response.unchecked.extend(unchecked_in(request, checked.runs))
        return cls(request, checked, verdict, response)

    @property
    def passed(self) -> bool:
        return self.verdict.decision is Decision.PASS

    def original(self, unit: core.Unit) -> Unit:
        """As its checker returned it."""
        return next(run for run in self.checked.runs if run.checker == unit.checker).result.units[unit.index]


def with_output(request: ValidateRequest, output: str, tool_calls: Sequence[ToolCall] | None = None) -> ValidateRequest:
    """A copy. Without `tool_calls` it keeps the request's."""
    copy = ValidateRequest()
    copy.CopyFrom(request)
    copy.output = output
    if tool_calls is not None:
        del copy.tool_calls[:]
        copy.tool_calls.extend(tool_calls)
    return copy
