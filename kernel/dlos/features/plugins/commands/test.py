"""`dlos plugin test`: runs the conformance kit on a plugin, in a kernel of its own."""

from argparse import Namespace
from pathlib import Path

from dlos.calls.caller import DEFAULT_TENANT
from dlos.cli.case_files import read_cases
from dlos.cli.connection import own_app
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.rule_set import RuleSet
from dlos.core.schema import suggestion
from dlos.exchange.kernel import Kernel
from dlos.exchange.rule_tests import read_tests
from dlos.features.plugins.conformance.kit import conform
from dlos.features.plugins.conformance.samples import Sample
from dlos.supervisor.discovery import Sources


async def run(options: Namespace, config: Config) -> int:
    name, known = options.name, Sources(config.plugins).names
    if name not in known:
        unbuilt = Path(name, "pyproject.toml").exists()  # noqa: ASYNC240
        hint = f"try: pip install -e ./{name}" if unbuilt else suggestion(name, known)
        raise SetupError(f"no plugin named {name!r} is installed or configured; {hint}")
    own = [Sample(case.place, case.request) for file in options.cases for case in read_cases(file, labelled=False)]
    failed = False
    async with own_app(options, config.model_copy(update={"llm": None}), None) as app:
        kernel = app.kernel
        rule_set = _rule_set(kernel, name, options.rule_set)
        own += [Sample(test.name, test.request) for test in read_tests(rule_set.name, rule_set.name, rule_set.test)]
        async for outcome in conform(kernel.checkers, name, rule_set, own):
            failed |= bool(outcome.faults)
            mark = "FAIL" if outcome.faults else "ok" if outcome.tried else "skip"
            for line in outcome.faults or [outcome.remark]:
                print(printable(f"{mark:5} {outcome.topic:12} {line}"), flush=True)
    return int(failed)


def _rule_set(kernel: Kernel, plugin: str, wanted: str) -> RuleSet:
    """It gives the plugin's settings and timeout."""
    chosen = kernel.book.get(DEFAULT_TENANT, wanted).rule_set
    if plugin in chosen.active_checkers:
        return chosen
    if wanted:
        raise SetupError(f"the rule set {wanted} does not name {plugin}")
    return next((each for each in kernel.book.rule_sets(DEFAULT_TENANT) if plugin in each.active_checkers), chosen)
