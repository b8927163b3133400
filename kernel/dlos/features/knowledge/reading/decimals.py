"""A row is read alone, far from the rows that show what its "1,250" means. So that is settled here."""

import re
from collections.abc import Iterable, Sequence

EITHER_MARK = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,2}[.,][0-9]{3}(?![.,]?[0-9])")
_AMOUNT = re.compile(r"(\D{0,5}?)(\d[\d.,]*\d)((?: ?[^\d\s,.][^\d,]{0,12})?)")
_BY_COMMA = re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_BY_POINT = re.compile(r"\d+\.\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")


def settle_decimals(rows: Sequence[list[str]]) -> set[int]:
    """Where the table proves a decimal comma, each row with a figure that could be misread gets decimal points.

    Gives the columns that may still hold such a figure.
    """
    doubtful = [row for row in rows if any(map(EITHER_MARK.search, row))]
    if not doubtful:
        return set()
    marks = [_proven_marks(column) for column in zip(*rows, strict=True)]
    of_table = set().union(*marks)
    columns = [n for n, own in enumerate(marks) if (own or of_table) == {","}]
    unsettled = {n for n, own in enumerate(marks) if n not in columns and own != {"."}}
    for row in doubtful:
        for n in columns:
            if (amount := _AMOUNT.fullmatch(row[n])) and _BY_COMMA.fullmatch(amount[2]):
                row[n] = amount[1] + _with_point(amount[2]) + amount[3]
            elif EITHER_MARK.search(row[n]):
                unsettled.add(n)
    return unsettled


def _proven_marks(cells: Iterable[str]) -> set[str]:
    numbers = (amount[2] for amount in map(_AMOUNT.fullmatch, set(cells)) if amount)
    readings = {(bool(_BY_COMMA.fullmatch(number)), bool(_BY_POINT.fullmatch(number))) for number in numbers}
    return {"," if comma else "." for comma, point in readings if comma != point}


def _with_point(number: str) -> str:
    whole, _, decimals = number.replace(".", "").partition(",")
    # Three decimals could be misread again.
    decimals = decimals.removesuffix("0") if len(decimals) == 3 else decimals
    return f"{whole}.{decimals}" if decimals else whole
