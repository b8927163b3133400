"""What the commands share in showing their results."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console, JustifyMethod
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from dlos_sdk import Decision

# An output must not be able to steer the terminal that shows it.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub(" ", text)


def decision_name(decision: Decision.ValueType) -> str:
    return Decision.Name(decision).removeprefix("DECISION_")


def progress_bar() -> Progress:
    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], justify: JustifyMethod = "right") -> None:
    """The first column names each row. `justify` is for the others, which mostly hold figures."""
    table = Table(headings[0], box=None, pad_edge=False, collapse_padding=True)
    for heading in headings[1:]:
        table.add_column(heading, justify=justify)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    # Wide enough that no figure is ever cut to fit.
    Console(width=200, highlight=False).print(table)
