"""What waits for screening: the text for remote plugins and outside sources, and rejections with placeholders."""

from collections.abc import Callable, Collection, Sequence

from dlos.checking.check_run import CheckRun
from dlos.checking.masking import MASK, Masker, Rewrite, reveal
from dlos.supervisor.vetting import CheckFailedError
from dlos_sdk.statements import PLACEHOLDER
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.checker_pb2 import CheckRequest
from dlos_sdk.v1.host_pb2 import Rejection
from dlos_sdk.v1.rules_pb2 import Rules
from dlos_sdk.v1.validate_pb2 import ValidateRequest


def screened(
    call: CheckRequest, screenings: Collection[CheckRun], analyse: Callable[[CheckRequest], Analysis]
) -> CheckRequest:
    masker = Masker(call.rules)
    masker.learn(call.request, screenings)
    if masker.obstacle:
        raise CheckFailedError(f"no text was sent to it, because {masker.obstacle}")
    if not masker.masks_text:
        return call
    masked = CheckRequest()
    masked.CopyFrom(call)
    masker.mask(masked.request)
    masker.mask(masked.conversation)
    # An analysis holds a secret in more forms than its text: as words, stems and amounts.
    masked.analysis.CopyFrom(analyse(masked))
    return masked


def scrubbed(
    texts: Sequence[str], rules: Rules, screenings: Sequence[tuple[ValidateRequest, Collection[CheckRun]]]
) -> list[str]:
    masker = Masker(rules)
    for request, runs in screenings:
        if not runs:
            raise CheckFailedError("no checker screened it; enable one that screens")
        masker.learn(request, runs)
    masker = masker.for_log(lambda value: MASK * len(value))
    if masker.obstacle:
        raise CheckFailedError(masker.obstacle)
    return list(map(masker.scrub, texts))


def revealed(
    rejections: Sequence[Rejection], call: CheckRequest, screenings: Collection[CheckRun], placeholder: Rewrite
) -> list[Rejection]:
    """With the personal values that the call has too. One that had any other is not being repeated."""
    masker = Masker(call.rules)
    masker.learn(call.request, screenings)
    values = {placeholder(value): value for value in masker.personal}
    for rejection in rejections:
        for statement in rejection.statements:
            reveal(statement, values)
    return [rejection for rejection in rejections if not hides_values(rejection)]


def hides_values(rejection: Rejection) -> bool:
    return any(PLACEHOLDER.search(statement.text) for statement in rejection.statements)
