"""`dlos rules check`: a rule file's mistakes, unreachable states, tests, and the rules that no test fires."""

from argparse import Namespace

from dlos.cli.check import printable
from dlos.cli.judge import Judge, own_judge
from dlos.cli.rule_tests import RuleTest, read_tests
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.core.merging import RuleFile
from dlos.core.rule_set import RuleSet
from dlos.pipeline.rule_files import merge_files, read_rule_file, toml_files


async def run(options: Namespace, config: Config) -> int:
    checked = toml_files(options.paths or config.rules)
    if not checked:
        raise SetupError("name the rule files to check, or a folder of them")
    # The others may be their parents.
    paths = list({path.resolve(): path for path in (*toml_files(config.rules), *checked)}.values())
    files = {path: read_rule_file(path) for path in paths}
    rule_sets = merge_files(files.values())
    own = [(files[path], rule_sets[files[path].document["name"]]) for path in checked if path in files]
    tests = [read_tests(file.source, rule_set) for file, rule_set in own]
    # A kernel also checks that the checkers exist, and their settings.
    async with own_judge(config.model_copy(update={"rules": paths})) as judge:
        faults = [await _check(*each, its_tests, judge) for each, its_tests in zip(own, tests, strict=True)]
    return int(any(faults))


async def _check(file: RuleFile, rule_set: RuleSet, tests: list[RuleTest], judge: Judge) -> int:
    unreachable = rule_set.flow.unreachable() if rule_set.flow else []
    for state in unreachable:
        print(
            printable(f"{file.source}: flow.states.{state}: is unreachable: no move leads there from the initial state")
        )
    fired: set[str] = set()
    failed = 0
    for test in tests:
        response, _ = await judge.judge(test.case)
        fired |= {finding.rule_id for finding in response.findings}
        if fault := test.fault(response, rule_set):
            failed += 1
            print(printable(f"{test.case.place}: failed: {fault}"))
            for finding in response.findings:
                print(printable(f"    {finding.rule_id}: {finding.message} {finding.quote}".rstrip()))
    if unfired := [rule["id"] for rule in file.document.get("policy", []) if rule["id"] not in fired]:
        print(f"{file.source}: no test fires {', '.join(unfired)}")
    print(f"{file.source}: {rule_set.name} {rule_set.version}: {len(tests) - failed} of {len(tests)} tests pass")
    return failed + len(unreachable)
