"""`dlos eval`: accuracy and latency on labelled cases, for each file and task."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from dlos.cli.case_files import Case, read_cases
from dlos.cli.detection import Outcome, detection
from dlos.cli.judge import open_judge
from dlos.config import Config
from dlos_sdk import CheckStatus, Decision

_FAILED = (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL)
_HEADINGS = {"f1": "F1", "auc": "AUC", "false_alarms": "false\nalarms", "p50_ms": "p50\nms", "p95_ms": "p95\nms"}


async def run(options: Namespace, config: Config) -> int:
    files = {name: read_cases(name, labelled=True)[: options.limit] for name in options.files}
    rows: list[dict[str, Any]] = []
    failures = []
    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    async with open_judge(options, config) as judge:
        with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress:
            bar = progress.add_task("Judging", total=sum(map(len, files.values())))
            for name, cases in files.items():
                outcomes = []
                for case in cases:
                    response, seconds = await judge.judge(case)
                    failed = [f"{case.place}: {c.checker}: {c.reason}" for c in response.checks if c.status in _FAILED]
                    flagged = response.decision != Decision.DECISION_PASS
                    outcomes.append(Outcome(case.bad, flagged, response.hri, seconds, bool(failed)))
                    failures += failed
                    progress.advance(bar)
                rows += _rows(name, cases, outcomes)
    if options.json:
        print(*map(json.dumps, rows), sep="\n")
    else:
        _show(rows)
    if failures:
        print(
            f"dlos: {len(failures)} checks failed, which skews the figures. The first: {failures[0]}", file=sys.stderr
        )
    return 2 if failures else 0


def _rows(name: str, cases: list[Case], outcomes: list[Outcome]) -> list[dict[str, Any]]:
    return [
        {"file": name, "task": task}
        | detection([outcome for case, outcome in zip(cases, outcomes, strict=True) if task in ("", case.task)])
        for task in sorted({"", *(case.task for case in cases)})
    ]


def _show(rows: list[dict[str, Any]]) -> None:
    figures = [key for key in rows[0] if key not in ("file", "task")]
    table = Table("", box=None, pad_edge=False, collapse_padding=True)
    for key in figures:
        table.add_column(_HEADINGS.get(key, key), justify="right")
    for row in rows:
        name = Text(f"  {row['task']}" if row["task"] else Path(row["file"]).stem)
        table.add_row(name, *("-" if row[key] is None else str(row[key]) for key in figures))
    # Wide enough that no figure is ever cut to fit.
    Console(width=200, highlight=False).print(table)
