"""`dlos check`: each output with its findings marked."""

from argparse import Namespace

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from dlos.calls.json_codec import to_json
from dlos.cli.case_files import Case, read_cases
from dlos.cli.judge import open_judge
from dlos.cli.terminal import decision_name, printable
from dlos.config import Config
from dlos_sdk import CheckStatus, Decision, ValidateResponse

_COLOURS = {Decision.DECISION_PASS: "green", Decision.DECISION_REWRITE: "yellow", Decision.DECISION_BLOCK: "red"}


async def run(options: Namespace, config: Config) -> int:
    cases = [case for name in options.files for case in read_cases(name, labelled=False)]
    console = Console(highlight=False)
    status = 0
    async with open_judge(options, config) as judge:
        for case in cases:
            response, _ = await judge.judge(case)
            if options.json:
                print(to_json(response), flush=True)
            else:
                _show(console, case, response)
            status = max(status, int(response.decision != Decision.DECISION_PASS))
    return status


def _show(console: Console, case: Case, response: ValidateResponse) -> None:
    decision = decision_name(response.decision)
    scores = (
        f"HRI {response.hri:.2f} (facts {response.fcs:.2f}, reasoning {response.rcs:.2f}, state {response.sas:.2f})"
    )
    console.print(
        Text.assemble((decision, f"bold {_COLOURS[response.decision]}"), f"  {scores}  ", (case.place, "dim")),
        soft_wrap=True,
    )
    console.print(Padding(_marked(case.request.output, response), (1, 2), expand=False))
    for number, finding in enumerate(response.findings, 1):
        kind = f"  {finding.checker}, {finding.rule_id}, risk {finding.risk:.2f}"
        console.print(
            Text.assemble("  ", (f"[{number}] ", "bold red"), printable(finding.message), (printable(kind), "dim")),
            soft_wrap=True,
        )
        for citation in finding.evidence[:2]:
            console.print(Text(printable(f"      {citation.id}: “{citation.quote}”"), "cyan"), soft_wrap=True)
    for check in response.checks:
        if check.status != CheckStatus.CHECK_STATUS_OK:
            status = CheckStatus.Name(check.status).removeprefix("CHECK_STATUS_").lower()
            console.print(Text(printable(f"  {check.checker} {status}: {check.reason}"), "yellow"), soft_wrap=True)
    console.print()


def _marked(output: str, response: ValidateResponse) -> Text:
    """Each finding is also numbered, so that it shows without colour."""
    text = Text(printable(output))
    spans = [(f.end, f.start, number) for number, f in enumerate(response.findings, 1) if f.start < f.end]
    for end, start, _ in spans:
        text.stylize("underline red", start, end)
    spans.sort()
    marked = Text()
    pieces = text.divide([end for end, _, _ in spans])
    for piece, (_, _, number) in zip(pieces, spans, strict=False):
        marked.append_text(piece).append(f"[{number}]", "bold red")
    return marked.append_text(pieces[-1])
