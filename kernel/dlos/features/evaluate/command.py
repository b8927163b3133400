"""`dlos eval`: accuracy and latency on labelled cases, for each file and task. With --run, what reaches the user."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from dlos.cli.case_files import Case, read_cases
from dlos.cli.judge import Judge, open_judge
from dlos.cli.terminal import print_table, progress_bar
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.enforce.run import order_of
from dlos.features.evaluate.delivery import Delivered, delivered, delivery
from dlos.features.evaluate.detection import Outcome, detection
from dlos_sdk import CheckStatus, Decision
from dlos_sdk.v1.validate_pb2 import Check

T = TypeVar("T")

_FAILED = (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL)
_HEADINGS = {"f1": "F1", "auc": "AUC"}


async def run(options: Namespace, config: Config) -> int:
    files = {name: read_cases(name, labelled=True)[: options.limit] for name in options.files}
    rows: list[dict[str, Any]] = []
    failures = []
    async with open_judge(options, config) as judge:
        with progress_bar() as progress:
            bar = progress.add_task("Judging", total=sum(map(len, files.values())))
            for name, cases in files.items():
                outcomes: list[Any] = []
                for case in cases:
                    outcome, checks = await (_delivered if options.run else _detected)(judge, case)
                    outcomes.append(outcome)
                    failures += [f"{case.place}: {c.checker}: {c.reason}" for c in checks if c.status in _FAILED]
                    progress.advance(bar)
                rows += _rows(name, cases, outcomes, delivery if options.run else detection)
    if options.json:
        print(*map(json.dumps, rows), sep="\n")
    else:
        _show(rows)
    if failures:
        print(
            f"dlos: {len(failures)} checks failed, which skews the figures. The first: {failures[0]}", file=sys.stderr
        )
    return 2 if failures else 0


async def _detected(judge: Judge, case: Case) -> tuple[Outcome, Sequence[Check]]:
    response, seconds = await judge.judge(case)
    flagged, failed = response.decision != Decision.DECISION_PASS, any(c.status in _FAILED for c in response.checks)
    return Outcome(case.bad, flagged, response.hri, seconds, failed), response.checks


async def _delivered(judge: Judge, case: Case) -> tuple[Delivered, Sequence[Check]]:
    run, seconds = await judge.timed(case, order_of(case.request))
    if run.shadow:
        raise SetupError(f"{case.place}: its rule set is in shadow mode, which changes nothing; set shadow = false")
    checks = [check for attempt in run.attempts for check in attempt.validation.checks]
    return delivered(case, run, seconds), checks


def _rows(
    name: str, cases: list[Case], outcomes: list[T], figures: Callable[[list[T]], dict[str, float | None]]
) -> list[dict[str, Any]]:
    return [
        {"file": name, "task": task}
        | figures([outcome for case, outcome in zip(cases, outcomes, strict=True) if task in ("", case.task)])
        for task in sorted({"", *(case.task for case in cases)})
    ]


def _show(rows: list[dict[str, Any]]) -> None:
    figures = [key for key in rows[0] if key not in ("file", "task")]
    print_table(
        ["", *(_HEADINGS.get(key, key.replace("_", "\n")) for key in figures)],
        ([f"  {row['task']}" if row["task"] else Path(row["file"]).stem, *map(row.get, figures)] for row in rows),
    )
