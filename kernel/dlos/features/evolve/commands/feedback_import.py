"""`dlos feedback import`: labelled cases, which are judged first, or verdicts on logged decisions."""

import hashlib
import json
import re
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from dlos.cli.case_files import Case, cases_in, read_file
from dlos.cli.connection import Connection, connect, connect_to_log, signature
from dlos.cli.terminal import printable, progress_bar
from dlos.config import Config
from dlos.core.errors import BadRequestError, NotFoundError
from dlos.features.evolve.commands.verdict_sheets import read_sheet
from dlos_sdk import CheckStatus
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest

_STARTS_AS_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{")
_FAILED = (CheckStatus.CHECK_STATUS_ERROR, CheckStatus.CHECK_STATUS_PARTIAL)

Verdicts = list[tuple[str, FeedbackRequest]]


async def run(options: Namespace, config: Config) -> int:
    cases: list[Case] = []
    verdicts: Verdicts = []
    unfilled, source = 0, signature(options.source, "--source")
    for name, content in map(read_file, options.files):
        if name.lower().endswith((".json", ".jsonl")) or _STARTS_AS_JSON.match(content):
            cases += cases_in(name, content, labelled=True)
        else:
            sheet = read_sheet(name, content)
            verdicts, unfilled = verdicts + sheet.verdicts, unfilled + sheet.unfilled
    left_out: list[str] = []
    async with connect(options, config, config.data) if cases else connect_to_log(options, config) as connection:
        # All are judged before any is rejected, so that no case is flagged for being like another.
        verdicts += await _judged(connection, cases, options.rule_set, left_out)
        counts = await _sent(connection, verdicts, source, left_out)
    for cause in left_out:
        print(printable(f"dlos: left out {cause}"), file=sys.stderr)
    figures = {"accepted": counts[True], "rejected": counts[False], "unfilled": unfilled, "left_out": len(left_out)}
    words = ", ".join(f"{count} {key.replace('_', ' ')}" for key, count in figures.items() if count)
    print(json.dumps(figures) if options.json else f"Imported {counts.total()} labels: {words}.")
    return int(bool(left_out))


async def _judged(connection: Connection, cases: Sequence[Case], rule_set: str, left_out: list[str]) -> Verdicts:
    verdicts, seen = [], Counter[bytes]()
    with progress_bar() as progress:
        for case in progress.track(cases, description="Judging"):
            request = case.request
            request.rule_set = request.rule_set or rule_set
            # A case must not join the live conversation that it was taken from.
            request.session_id = request.session_id and _key(request.session_id.encode())
            content = request.SerializeToString(deterministic=True)
            seen[content] += bool(request.session_id)
            # So that importing a file again replaces its labels, and does not double them.
            request.idempotency_key = _key(content + str(seen[content]).encode())
            try:
                response = await connection.call(request)
            except BadRequestError as error:
                left_out.append(f"{case.place}: {error}")
                continue
            if failed := [check for check in response.checks if check.status in _FAILED]:
                left_out.append(f"{case.place}: the checker {failed[0].checker} failed: {failed[0].reason}")
                continue
            feedback = FeedbackRequest(request_id=response.request_id, accepted=not case.bad, group=case.group)
            if case.bad and case.spans:
                feedback.span.start, feedback.span.end = min(case.spans)[0], max(end for _, end in case.spans)
            verdicts.append((case.place, feedback))
    return verdicts


async def _sent(connection: Connection, verdicts: Verdicts, source: str, left_out: list[str]) -> Counter[bool]:
    counts = Counter[bool]()
    with progress_bar() as progress:
        for place, feedback in progress.track(verdicts, description="Labelling"):
            feedback.source = feedback.source or source
            try:
                await connection.call(feedback)
                counts[feedback.accepted] += 1
            except (BadRequestError, NotFoundError) as error:
                left_out.append(f"{place}: {error}")
    return counts


def _key(content: bytes) -> str:
    return f"import-{hashlib.sha256(content).hexdigest()[:32]}"
