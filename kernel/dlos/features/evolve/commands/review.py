"""`dlos feedback review`: the review queue, to read or as a sheet to fill in."""

import textwrap
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect_to_log
from dlos.cli.sheets import new_sheet
from dlos.cli.terminal import decision_name, printable
from dlos.config import Config
from dlos_sdk.v1.review_pb2 import ListReviewRequest, ReviewItem


async def run(options: Namespace, config: Config) -> int:
    async with connect_to_log(options, config) as connection:
        items = (await connection.call(ListReviewRequest(rule_set=options.rule_set, limit=options.limit))).items
    if options.json:
        for item in items:
            print(to_json(item))
    elif not items:
        print("No decision waits for a label.")
    elif not options.csv:
        print(*map(_described, items), sep="\n\n")
    if options.csv and items:
        _write_sheet(options.csv, items)
        if not options.json:
            print(f"Wrote {len(items)} rows. Write ok or bad under verdict, then: dlos feedback import {options.csv}")
    return 0


def _described(item: ReviewItem) -> str:
    summary = item.summary
    title = f"{summary.request_id}  {decision_name(summary.decision)}  HRI {summary.hri:.2f}"
    lines = [f"> {item.prompt}"] * bool(item.prompt) + [item.output, *(f"! {f.message}" for f in item.findings)]
    return printable(title + "  (drawn at random)" * item.random + "\n" + textwrap.indent("\n".join(lines), "  "))


def _write_sheet(path: Path, items: Sequence[ReviewItem]) -> None:
    with new_sheet(path, ["request_id", "verdict", "comment", "prompt", "output", "decision", "findings"]) as write:
        for item in items:
            findings = "\n".join(finding.message for finding in item.findings)
            decision = decision_name(item.summary.decision)
            write([item.summary.request_id, "", "", item.prompt, item.output, decision, findings])
