"""What the facts checker scores on a file that nothing was fitted on: neither its coefficients nor the adapter.

For each file, the coefficients are fitted on the others, and the file's held-out groups are judged.
"""

import argparse
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from dlos.cli.detection import Outcome, detection
from dlos.config import ModelSettings
from dlos.core.rule_set import RuleSet
from dlos.core.units import Axis, Decision, Report, Unit
from dlos.core.verdict import decide
from dlos.inference.catalog import FAST, PINNED
from dlos.inference.export import export
from dlos.pipeline.rule_files import load_rule_sets
from dlos.text.grammar import Grammar
from dlos_facts.checker import FactsChecker
from dlos_facts.combiner import Combiner
from dlos_sdk import CheckRequest
from dlos_sdk.v1.checker_pb2 import Span
from training.cases import Case, Part, read_cases
from training.fit_facts import edited_cases, fit, rows_of
from training.local_host import LocalHost


def outcome(checker: FactsChecker, host: LocalHost, rule_set: RuleSet, case: Case) -> Outcome:
    call = CheckRequest(request=case.request, analysis=case.analysis, span=Span(end=len(case.request.output)))
    units = [Unit("facts", n, Axis.FCS, u.risk, u.start, u.end) for n, u in enumerate(checker.check(call, host).units)]
    verdict = decide(rule_set, [Report("facts", units=units)])
    return Outcome(case.bad, verdict.decision is not Decision.PASS, verdict.scores.hri)


def untuned_model(adapter: Path | None = None) -> Path:
    """The folder of the fast model without the shipped adapter, which saw every file."""
    model = replace(PINNED[FAST], adapter=adapter)
    folder = ModelSettings().cache / model.version
    export(model, folder, offline=False)
    return folder


def fits_without(
    names: Iterable[str], cases: Mapping[str, list[Case]], host: LocalHost, grammar: Grammar
) -> Iterator[tuple[str, str]]:
    """Each name, and the coefficients as JSON that the other files give."""
    fitted = {name: [case for case in cases[name] if case.part is not Part.HELD_OUT] for name in cases}
    rows = {name: fitted[name] + edited_cases(fitted[name], grammar) for name in cases}
    for name in names:
        others = [case for other in cases if other != name for case in rows[other]]
        yield name, json.dumps(fit(rows_of(others), {FAST: host}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled cases with evidence")
    parser.add_argument("--answers", type=Path, required=True, help="a file in which to keep the model's answers")
    parser.add_argument("--adapter", type=Path, help="one that was tuned without the files left out; by default, none")
    parser.add_argument("--only", nargs="*", help="leave out only the files with these names")
    options = parser.parse_args()

    host = LocalHost(FAST, options.answers, ModelSettings(fast=untuned_model(options.adapter)))
    grammar, rule_set = Grammar(), load_rule_sets([])["default"]
    cases = {path.stem: read_cases(path, grammar, set(Part)) for path in options.files}
    for name, coefficients in fits_without(options.only or cases, cases, host, grammar):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "fit.json").write_text(coefficients, "utf-8")
            checker = FactsChecker(Combiner(Path(scratch, "fit.json")))
        figures = detection([outcome(checker, host, rule_set, c) for c in cases[name] if c.part is Part.HELD_OUT])
        print(name, {key: figures[key] for key in ("cases", "f1", "false_alarms", "balanced", "auc")}, flush=True)


if __name__ == "__main__":
    main()
