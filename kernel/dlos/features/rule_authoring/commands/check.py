"""`dlos rules check`: a rule file's mistakes, unreachable states, tests, and the rules that no test fires."""

from argparse import Namespace

from dlos.calls.caller import DEFAULT_TENANT
from dlos.cli.connection import own_app
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.merging import RuleFile
from dlos.core.rule_set import RuleSet
from dlos.exchange.kernel import Kernel
from dlos.exchange.rule_tests import RuleTest, read_tests, run_tests
from dlos.inference.models import patiently
from dlos.rules.files import merge_files, read_rule_file, toml_files


async def run(options: Namespace, config: Config) -> int:
    checked = toml_files(options.paths or config.rules)
    if not checked:
        raise SetupError("name the rule files to check, or a folder of them")
    # The others may be their parents.
    paths = list({path.resolve(): path for path in (*toml_files(config.rules), *checked)}.values())
    files = {path: read_rule_file(path) for path in paths}
    rule_sets = merge_files(files.values())
    own = [(files[path], rule_sets[files[path].document["name"]]) for path in checked if path in files]
    tests = [read_tests(file.source, rule_set.name, rule_set.test) for file, rule_set in own]
    # A kernel also checks that the checkers exist, and their settings.
    async with own_app(options, config.model_copy(update={"rules": paths, "llm": None}), None) as app:
        faults = [await _check(*each, its_tests, app.kernel) for each, its_tests in zip(own, tests, strict=True)]
    return int(any(faults))


async def _check(file: RuleFile, rule_set: RuleSet, tests: list[RuleTest], kernel: Kernel) -> int:
    unreachable = rule_set.flow.unreachable() if rule_set.flow else []
    for state in unreachable:
        print(
            printable(f"{file.source}: flow.states.{state}: is unreachable: no move leads there from the initial state")
        )
    fired: set[str] = set()
    failed = 0
    version = kernel.book.get(DEFAULT_TENANT, rule_set.name)
    for test, response, fault in await patiently(lambda: run_tests(kernel.exchanges, DEFAULT_TENANT, version, tests)):
        fired |= {finding.rule_id for finding in response.findings}
        if fault:
            failed += 1
            print(printable(f"{test.source}: {test.name}: failed: {fault}"))
            for finding in response.findings:
                print(printable(f"    {finding.rule_id}: {finding.message} {finding.quote}".rstrip()))
    if unfired := [rule["id"] for rule in file.document.get("policy", []) if rule["id"] not in fired]:
        print(f"{file.source}: no test fires {', '.join(unfired)}")
    print(f"{file.source}: {rule_set.name} {rule_set.version}: {len(tests) - failed} of {len(tests)} tests pass")
    return failed + len(unreachable)
