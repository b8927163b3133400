"""What no checker could read in one request, and why."""

from collections.abc import Iterable, Iterator

from dlos.checking.check_run import CheckRun
from dlos_sdk.plugin import FACTS
from dlos_sdk.v1.validate_pb2 import AXIS_FCS, Unchecked, ValidateRequest

_NO_CHECKER = "The rule set has no checker of facts. Enable one."


def unchecked_in(request: ValidateRequest, runs: Iterable[CheckRun]) -> Iterator[Unchecked]:
    has_checker = False
    for run in runs:
        checks_facts = bool(run.manifest and run.manifest.axis == AXIS_FCS)
        # One that never started may be one of facts.
        has_checker |= checks_facts or not run.manifest
        for each in run.result.unchecked:
            yield Unchecked(part=each.part, reason=each.reason, checker=run.checker)
        if run.failed:
            reason = f"The checker {run.checker} did not finish."
            yield Unchecked(part=FACTS if checks_facts else "output", reason=reason, checker=run.checker)
    if not has_checker and request.output.strip():
        yield Unchecked(part=FACTS, reason=_NO_CHECKER)
    yield from request.unseen
