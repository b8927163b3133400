"""`dlos decisions`: search the log, and export what is found."""

import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import ExitStack

from dlos.calls.json_codec import to_json
from dlos.calls.limits import LARGEST_PAGE
from dlos.cli.connection import Connection, connect_to_database
from dlos.cli.sheets import new_sheet
from dlos.cli.terminal import decision_name, printable
from dlos.config import Config
from dlos.core.errors import NotFoundError
from dlos.features.audit.auditor import Auditor
from dlos_sdk import Decision
from dlos_sdk.v1.decision_pb2 import DecisionSummary, GetDecisionRequest, GetDecisionResponse, ListDecisionsRequest

_SHOWN, _SHOWN_CHARACTERS = 20, 60
_HEADINGS = (
    *("request_id", "created_at", "rule_set", "rule_set_version", "key_id", "session_id", "decision"),
    *("hri", "fcs", "rcs", "sas", "rule_ids", "prompt", "output", "findings"),
)


async def run(options: Namespace, config: Config) -> int:
    exports, count = options.csv or options.json, 0
    async with connect_to_database(options, config, Auditor.of) as (connection,):
        with ExitStack() as stack:
            write = stack.enter_context(new_sheet(options.csv, _HEADINGS)) if options.csv else None
            async for summary in _found(connection, options, options.limit or (sys.maxsize if exports else _SHOWN)):
                if not exports:
                    print(_line(summary))
                elif not (record := await _record(connection, summary)):
                    continue
                else:
                    if write:
                        write(_row(summary, record))
                    if options.json:
                        print(to_json(record))
                count += 1
    if not options.json and (options.csv or not count):
        print(f"Wrote {count:,} rows." if options.csv else "No decision fits.")
    return 0


async def _found(connection: Connection, options: Namespace, wanted: int) -> AsyncIterator[DecisionSummary]:
    order = ListDecisionsRequest(
        rule_set=options.rule_set,
        all_rule_sets=not options.rule_set,
        decision=Decision.Value(f"DECISION_{options.decision or 'UNSPECIFIED'}"),
        session_id=options.session,
        rule_id=options.rule,
        key_id=options.key,
        text=" ".join(options.words),
        since=options.since,
        until=options.until,
    )
    while wanted:
        order.limit = min(wanted, LARGEST_PAGE)
        page = (await connection.call(order)).decisions
        for summary in page:
            yield summary
        if len(page) < order.limit:
            return
        order.after, wanted = page[-1].request_id, wanted - len(page)


async def _record(connection: Connection, summary: DecisionSummary) -> GetDecisionResponse | None:
    """None if it has expired since it was listed."""
    try:
        record: GetDecisionResponse = await connection.call(GetDecisionRequest(request_id=summary.request_id))
    except NotFoundError:
        return None
    return record


def _line(summary: DecisionSummary) -> str:
    when, words = f"{summary.created_at.ToDatetime():%Y-%m-%d %H:%M:%S}", " ".join(summary.excerpt.split())
    verdict = f"{decision_name(summary.decision):7}  {summary.hri:.2f}"
    return printable(f"{summary.request_id}  {when}  {verdict}  {summary.rule_set}  {words[:_SHOWN_CHARACTERS]}")


def _row(summary: DecisionSummary, record: GetDecisionResponse) -> list[object]:
    response = record.response
    return [
        *(summary.request_id, summary.created_at.ToJsonString(), summary.rule_set, summary.rule_set_version),
        *(summary.key_id, summary.session_id, decision_name(summary.decision)),
        *(response.hri, response.fcs, response.rcs, response.sas, ", ".join(summary.rule_ids)),
        *(record.request.prompt, record.request.output, "\n".join(finding.message for finding in response.findings)),
    ]
