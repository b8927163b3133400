"""Reads request ids and verdicts from a CSV file, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import charset_normalizer

from dlos.core.errors import SetupError
from dlos_sdk import Axis
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_ID = re.compile("[0-9a-f]{32}", re.IGNORECASE)
# Each column's headings, the likeliest first.
_HEADINGS = {
    "id": ("requestid", "decisionid", "id", "request"),
    "verdict": ("verdict", "accepted", "rejected", "label", "feedback"),
    "comment": ("comment", "comments", "note", "notes"),
    "source": ("source", "reviewer"),
    **{name: (name,) for name in ("axis", "group", "start", "end")},
}
_ACCEPTS = dict.fromkeys(("ok", "good", "accept", "accepted"), True) | dict.fromkeys(
    ("bad", "reject", "rejected"), False
)
_AFFIRMS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_AXES = {
    **dict.fromkeys(("fcs", "facts"), Axis.AXIS_FCS),
    **dict.fromkeys(("rcs", "logic", "reasoning"), Axis.AXIS_RCS),
    **dict.fromkeys(("sas", "state"), Axis.AXIS_SAS),
}


@dataclass
class Sheet:
    verdicts: list[tuple[str, FeedbackRequest]] = field(default_factory=list)
    """Each with its file and line."""
    unfilled: int = 0


def read_sheet(name: str, content: bytes) -> Sheet:
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    # Text is hardly ever valid UTF-8 by chance.
    decoded = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if decoded is None or content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SetupError(f"{name}: is not a text file; save it as CSV in UTF-8")
    separator, header = _layout(name, str(decoded))
    headings = list(map(_squeezed, header))
    columns = {key: found for key, names in _HEADINGS.items() if (found := next(filter(headings.count, names), ""))}
    if twice := [heading for heading in columns.values() if headings.count(heading) > 1]:
        raise SetupError(f"{name}: has two columns named {twice[0]}; rename one")
    sheet, begun = Sheet(), False
    for place, row in _rows(name, str(decoded), separator):
        cells = dict(zip(headings, row, strict=False))
        values = {key: cells.get(columns.get(key, "?"), "") for key in _HEADINGS}
        if _squeezed(values["id"]) == columns["id"]:
            begun = True
        elif begun := begun or bool(_ID.fullmatch(values["id"])):
            if values["verdict"]:
                sheet.verdicts.append((place, _feedback(place, values, columns["verdict"])))
            else:
                sheet.unfilled += bool(values["id"])
    if not sheet.verdicts:
        raise SetupError(f"{name}: holds no verdict; write ok or bad in the column {columns['verdict']}")
    return sheet


def _layout(name: str, text: str) -> tuple[str, list[str]]:
    """The separator and the header. Two bare columns need none."""
    for separator in _SEPARATORS:
        lines = islice(io.StringIO(text, newline=None), _TITLE_ROWS)
        # A line at a time, since a wrong separator can leave a quote open.
        for row in (next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)) for line in lines):
            if all(set(_HEADINGS[key]) & set(map(_squeezed, row)) for key in ("id", "verdict")):
                return separator, row
            if len(row) > 1 and _ID.fullmatch(row[0].strip()) and not any(map(str.strip, row[2:])):
                return separator, ["request_id", "verdict"]
    raise SetupError(f"{name}: has no header with the columns request_id and verdict, and holds no labelled case")


def _rows(name: str, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield f"{name}, line {line}", [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise SetupError(f"{name}, line {line}: is not CSV: {error}; check its quotes") from None


def _feedback(place: str, values: dict[str, str], heading: str) -> FeedbackRequest:
    if not values["id"]:
        raise SetupError(f"{place}: has a verdict but no request id")
    feedback = FeedbackRequest(
        request_id=values["id"].lower(),
        accepted=_accepted(place, values["verdict"], heading),
        comment=values["comment"],
        source=values["source"],
        group=values["group"],
    )
    if axis := values["axis"].lower().removeprefix("axis_"):
        if axis not in _AXES:
            raise SetupError(f"{place}: axis: must be facts, logic or state, not {values['axis'][:40]!r}")
        feedback.axis = _AXES[axis]
    if values["start"] or values["end"]:
        if not all(re.fullmatch(r"\d{1,9}(?:[.,]0+)?", values[key]) for key in ("start", "end")):
            raise SetupError(f"{place}: start and end: must both be whole numbers, or both be empty")
        feedback.span.start, feedback.span.end = (int(re.split("[.,]", values[key])[0]) for key in ("start", "end"))
    return feedback


def _accepted(place: str, verdict: str, heading: str) -> bool:
    word = verdict.lower()
    if word in _ACCEPTS:
        return _ACCEPTS[word]
    if word not in _AFFIRMS:
        raise SetupError(f"{place}: {heading}: must be ok or bad, not {verdict[:40]!r}")
    if heading not in ("accepted", "rejected"):
        cause = "could mean either; write ok or bad, or head the column accepted or rejected"
        raise SetupError(f"{place}: {heading}: {verdict!r} {cause}")
    return _AFFIRMS[word] == (heading == "accepted")


def _squeezed(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
