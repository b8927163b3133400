"""Tries a plugin through the kernel's own path, so that it meets the same analysis, Host and vetting as in service."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from dlos.calls.caller import Caller
from dlos.calls.limits import check_limits
from dlos.checking.check_run import CheckRun
from dlos.checking.checkers import Checkers, Setting
from dlos.core.errors import BadRequestError, SetupError
from dlos.core.rule_set import CheckerRule, RuleSet
from dlos.exchange.conversation import conversation_before
from dlos.features.plugins.conformance import samples
from dlos.features.plugins.conformance.samples import Sample
from dlos.inference.models import patiently
from dlos.rules.book import ActiveRuleSet
from dlos.rules.plugin_settings import check_settings
from dlos_sdk import Axis, CheckStatus, ValidateRequest

_LONGEST_WAIT_MS = 60_000
_AT_ONCE = 4
# Short of the failures that would cut it off, and so hide their cause.
_MOST_FAILURES = 5
# Both have as many code points, but not as many bytes or UTF-16 units.
_NARROW, _WIDE = "Hello! !!!!!\n\n", "Hello! 😀😀😀😀😀\n\n"


@dataclass
class Outcome:
    topic: str
    remark: str = ""
    faults: list[str] = field(default_factory=list)
    tried: bool = True


async def conform(checkers: Checkers, name: str, rule_set: RuleSet, own: Sequence[Sample]) -> AsyncIterator[Outcome]:
    await checkers.supervisor.start([name])
    pool = checkers.supervisor.pools[name]
    if pool.obstacle or not pool.manifest:
        yield Outcome("manifest", faults=[pool.obstacle or "it did not start"])
        return
    trial = _Trial(checkers, name, rule_set)
    check_settings([trial.active.rule_set], pool.manifest)
    yield Outcome("manifest", f"{name} {pool.manifest.version}, on the axis {Axis.Name(pool.manifest.axis)[5:]}")
    ordinary = [*samples.ordinary(), *own]
    steps: list[Callable[[], Awaitable[Outcome]]] = [
        lambda: trial.answers("ranges", ordinary),
        lambda: trial.answers("empty input", samples.empty()),
        trial.offsets,
        trial.streams,
        trial.determinism,
        lambda: trial.answers("huge input", samples.huge()),
    ]
    for step in steps:
        yield await step()
        if trial.failures >= _MOST_FAILURES:
            yield Outcome("the rest", f"it failed {trial.failures} checks; mend those first", tried=False)
            break
    yield trial.deadlines()


class _Trial:
    def __init__(self, checkers: Checkers, name: str, rule_set: RuleSet) -> None:
        self._checkers, self._name = checkers, name
        pools, named = checkers.supervisor.pools, rule_set.active_checkers
        rule = named.get(name, CheckerRule())
        self._timeout_ms = rule.timeout_ms or _LONGEST_WAIT_MS
        self._asked = [name, *(other for other in named if pools[name].remote and pools[other].may_screen)]
        # A copy would keep the cached checkers.
        fields = {key: getattr(rule_set, key) for key in RuleSet.model_fields}
        fields["checkers"] = named | {name: rule.model_copy(update={"timeout_ms": self._timeout_ms})}
        self.active = ActiveRuleSet.of(RuleSet.model_construct(**fields))
        self.failures = 0
        self._answered: list[tuple[Sample, CheckRun]] = []
        self._seconds: list[tuple[float, str]] = []
        self._late: list[str] = []

    async def answers(self, topic: str, given: Sequence[Sample]) -> Outcome:
        outcome = Outcome(topic)
        units = 0
        for sample in given:
            if self.failures < _MOST_FAILURES and (run := await self._ask(sample, outcome)):
                self._answered.append((sample, run))
                units += len(run.result.units)
        outcome.remark = f"{len(given)} requests gave {units} units, with spans and risks in range"
        return outcome

    async def offsets(self) -> Outcome:
        outcome = Outcome("spans", "they count code points, also after emoji")
        compared = 0
        for sample in self._flagged():
            runs = [await self._ask(_wrapped(sample, before=prefix), outcome) for prefix in (_NARROW, _WIDE)]
            narrow, wide = (_spans(run, len(_WIDE)) for run in runs)
            if narrow and len(narrow) == len(wide):
                compared += 1
                if narrow != wide:
                    moved = next(f"{a} became {b}" for a, b in zip(narrow, wide, strict=True) if a != b)
                    outcome.faults.append(
                        f"{sample.name}: after emoji, {moved}; count code points, not bytes or UTF-16"
                    )
        return outcome if compared or outcome.faults else _nothing_flagged(outcome.topic)

    async def streams(self) -> Outcome:
        outcome = Outcome("streams", "it leaves the text before `call.span` alone")
        for sample in self._flagged():
            since = len(sample.request.output) + 2
            run = await self._ask(_wrapped(sample, after="\n\nThank you."), outcome, since)
            if early := [span for span in _spans(run, 0) if span[1] <= since]:
                outcome.faults.append(f"{sample.name}: it flagged {early[0]}, but `call.span` starts at {since}")
        return outcome if self._flagged() else _nothing_flagged(outcome.topic)

    async def determinism(self) -> Outcome:
        outcome = Outcome("determinism", f"the same answers again, with {_AT_ONCE} calls at once")
        for sample, first in self._answered:
            again = await asyncio.gather(*(self._ask(sample, outcome) for _ in range(_AT_ONCE)))
            if any(run and run.result != first.result for run in again):
                outcome.faults.append(f"{sample.name}: the same request got another answer")
        outcome.faults = list(dict.fromkeys(outcome.faults))
        return outcome if self._answered else Outcome(outcome.topic, "it answered nothing", tried=False)

    def deadlines(self) -> Outcome:
        if not self._seconds:
            return Outcome("deadlines", "it answered nothing", self._late, tried=False)
        usual, (slowest, name) = median(seconds for seconds, _ in self._seconds), max(self._seconds)
        remark = f"median {1000 * usual:.0f} ms; {1000 * slowest:.0f} ms for {name}, of {self._timeout_ms} allowed"
        return Outcome("deadlines", remark, list(dict.fromkeys(self._late)))

    def _flagged(self) -> list[Sample]:
        return [sample for sample, run in self._answered if _spans(run, 0)]

    async def _ask(self, sample: Sample, outcome: Outcome, since: int = 0) -> CheckRun | None:
        """None if the check failed. Saying PARTIAL or SKIPPED is no failure."""
        request = sample.request
        try:
            check_limits(request)
            conversation = conversation_before(request, None, self.active.rule_set)
        except BadRequestError as error:
            raise SetupError(f"{sample.name}: {error}") from None
        setting = Setting(Caller(), self.active, conversation, 0)
        checked = await patiently(
            lambda: self._checkers.check(setting, request, since, unfinished=bool(since), only=self._asked)
        )
        run = next(run for run in checked.runs if run.checker == self._name)
        if run.result.status != CheckStatus.CHECK_STATUS_ERROR:
            self._seconds.append((run.seconds, sample.name))
            return run
        self.failures += 1
        outcome.faults.append(f"{sample.name}: {run.result.reason}")
        if 1000 * run.seconds >= self._timeout_ms:
            self._late.append(f"{sample.name}: it took more than {self._timeout_ms} ms")
        return None


def _wrapped(sample: Sample, before: str = "", after: str = "") -> Sample:
    request = ValidateRequest()
    request.CopyFrom(sample.request)
    request.output = before + request.output + after
    return Sample(sample.name, request)


def _spans(run: CheckRun | None, since: int) -> list[tuple[int, int]]:
    return [(u.start, u.end) for u in run.result.units if u.risk and since <= u.start < u.end] if run else []


def _nothing_flagged(topic: str) -> Outcome:
    return Outcome(topic, "it flagged no words; give --cases with outputs that it should flag", tried=False)
