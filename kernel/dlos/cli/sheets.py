"""Writes CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dlos.cli.terminal import printable
from dlos.core.errors import SetupError

_CELL_CHARACTERS = 32_000
# With another separator than the comma, quotes protect nothing, and a cell starts after each separator and line break.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\n]))(?=[\s"]*+[=+\-@＝＋－＠])')


@contextmanager
def new_sheet(path: Path, headings: Sequence[str]) -> Iterator[Callable[[Iterable[object]], object]]:
    """Gives the function that writes a row. A sheet that is not finished is not left behind."""
    try:
        # Excel needs the BOM. A file that is there may hold somebody's labels.
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            sheet = csv.writer(file, quoting=csv.QUOTE_ALL)
            try:
                sheet.writerow(headings)
                yield lambda row: sheet.writerow(_inert(str(cell)) for cell in row)
                file.flush()
            except BaseException:
                path.unlink()
                raise
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts as a formula does."""
    return _FORMULA.sub("'", printable(text)[:_CELL_CHARACTERS])[:_CELL_CHARACTERS]
