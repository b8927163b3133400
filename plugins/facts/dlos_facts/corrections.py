"""Puts the evidence's value in the place of one that is plainly wrong."""

import calendar
import re

from dlos_facts.conflicts import Conflict
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Span

_NUMERAL = re.compile(r"\d[\d,]*(?:\.\d+)?")
_BARE_NUMERAL = re.compile(r"\d+(?:\.\d+)?")
# A scale, as in "$2 million", would multiply a bare number that took the digits' place.
_NO_SCALE = re.compile(
    r"\D*\d[\d,.]*(?!\d)(?![,.]\d)(?! ?(?:[kmb]n?\b|thousand|[mb]illion|[百千万亿]))\D*", re.IGNORECASE
)
_ARTICLE, _AFTER_AN = re.compile(r"\b[Aa]n? \Z"), re.compile(r"\W?(?:8|1[18](?!\d)|[AEIOaeio])")
_LIMITS = (pb.BOUND_ABOVE, pb.BOUND_BELOW)


def respelled(claim: pb.Claim, value: pb.Value, passage: pb.Passage, stated: pb.Value) -> str:
    """The stated value as it would stand in the claim. Empty if its sense or grammar would not fit there."""
    said, text = claim.text[value.start : value.end], passage.text[stated.start : stated.end]
    if (
        value.kind == pb.VALUE_KIND_NUMBER
        and (value.amount == 1) != (stated.amount == 1)
        and claim.words[value.end_word :]
    ):
        return ""
    if _ARTICLE.search(claim.text, 0, value.start) and bool(_AFTER_AN.match(said)) != bool(_AFTER_AN.match(text)):
        return ""
    if stated.ambiguous and not value.ambiguous and stated.kind in (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME):
        return ""
    widens = stated.HasField("range_end") and value.kind == pb.VALUE_KIND_QUANTITY and "-" not in said
    if value.HasField("range_end") != stated.HasField("range_end"):
        return text if widens and stated.kind == value.kind and passage.language == claim.language else ""
    if stated.bound != value.bound and (stated.bound in _LIMITS or value.bound == pb.BOUND_ABOVE):
        return ""
    if value.kind == stated.kind and passage.HasField("field") and (spoken := _as_spoken(said, value, stated)):
        return spoken
    if value.kind != pb.VALUE_KIND_NUMBER and _BARE_NUMERAL.fullmatch(text):
        # A JSON field has its unit in its key, if anywhere.
        same_unit = stated.unit in ("", value.unit) and (not stated.unit or _size(stated) == _size(value))
        if not same_unit or value.kind in (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME) or not _NO_SCALE.fullmatch(said):
            return text if value.kind == stated.kind == pb.VALUE_KIND_DATE and said.isdecimal() else ""
        cents = "0" * (value.kind == pb.VALUE_KIND_MONEY and text[-2:-1] == ".")
        return _NUMERAL.sub(text + cents, said)
    if value.kind != stated.kind or (passage.language != claim.language and any(map(str.isalpha, text))):
        return ""
    if value.kind == pb.VALUE_KIND_QUANTITY and ("-" in said) != ("-" in text):
        # "A 60-day trial" takes the number of "30 days", and not its form.
        number = _NUMERAL.search(text)
        return _NUMERAL.sub(number[0], said, 1) if number and _size(stated) == _size(value) else ""
    return text


def corrected(output: str, claim: pb.Claim, conflict: Conflict, quoted: Span | pb.Claim) -> str | None:
    """The quoted span of the output, with the conflict's value put right."""
    value = next((value for value in claim.values if value.first_word == conflict.words[0]), None)
    span = span_in_output(output, claim, value) if value and conflict.correction else None
    if span is None or span[0] < quoted.start or span[1] > quoted.end or output[slice(*span)] == conflict.correction:
        return None
    return output[quoted.start : span[0]] + conflict.correction + output[span[1] : quoted.end]


def span_in_output(output: str, claim: pb.Claim, value: pb.Value) -> tuple[int, int] | None:
    """None if the value is borrowed, or has markup inside it."""
    word, said = claim.words[value.first_word], claim.text[value.start : value.end]
    start = word.source_start + value.start - word.start
    found = word.HasField("source_start") and start >= claim.start and output.startswith(said, start, claim.end)
    return (start, start + len(said)) if found else None


def _as_spoken(said: str, value: pb.Value, stated: pb.Value) -> str:
    """A record's "2025-06-09" or "14:30:00" in the form that the claim has."""
    if stated.kind == pb.VALUE_KIND_TIME:
        hour, minute = divmod(int(stated.amount), 60)
        half = re.search(r" ?[ap]\.?m\.?$", said, re.IGNORECASE)
        letter = "AP"[hour >= 12] if half and half[0].isupper() else "ap"[hour >= 12]
        return (
            f"{hour % 12 or 12}:{minute:02}{re.sub('(?i)[ap]', letter, half[0])}" if half else f"{hour:02}:{minute:02}"
        )
    if stated.kind != pb.VALUE_KIND_DATE or not (stated.day and value.day and re.search("[A-Za-z]{3}", said)):
        return ""
    month, year = calendar.month_name[stated.month], stated.year if value.year else ""
    return f"{stated.day} {month} {year}".strip() if said[0].isdigit() else f"{month} {stated.day}, {year}".strip(", ")


def _size(value: pb.Value) -> float:
    """That of the unit that it was written in."""
    return round(value.amount / value.written, 9) if value.written else 1
