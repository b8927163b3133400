"""Spells the evidence's value as it would stand in the place of the answer's."""

import calendar
import re

from dlos_facts.calculator.amounts import unit_size
from dlos_sdk.v1 import analysis_pb2 as pb

_NUMERAL = re.compile(r"\d[\d,]*(?:\.\d+)?")
_BARE_NUMERAL = re.compile(r"\d+(?:\.\d+)?")
# A scale, as in "$2 million", would multiply a bare number that took the digits' place.
_NO_SCALE = re.compile(
    r"\D*\d[\d,.]*(?!\d)(?![,.]\d)(?! ?(?:[kmb]n?\b|thousand|[mb]illion|[百千万亿]))\D*", re.IGNORECASE
)
_ARTICLE, _AFTER_AN = re.compile(r"\b[Aa]n? \Z"), re.compile(r"\W?(?:8|1[18](?!\d)|[AEIOaeio])")
_LIMITS = (pb.BOUND_ABOVE, pb.BOUND_BELOW)


def respelled(context: str, value: pb.Value, language: str, passage: pb.Passage, stated: pb.Value) -> str:
    """`value` stands in `context`. Empty if the stated one's sense or grammar would not fit there, or is in doubt."""
    said, text = context[value.start : value.end], passage.text[stated.start : stated.end]
    if stated.HasField("other_amount") or stated.scale or passage.from_user:
        return ""
    if stated.period and value.period and stated.period != value.period:
        return ""
    is_counting = context[value.end : value.end + 2].strip().isalpha()
    if value.kind == pb.VALUE_KIND_NUMBER and (value.amount == 1) != (stated.amount == 1) and is_counting:
        return ""
    if _ARTICLE.search(context, 0, value.start) and bool(_AFTER_AN.match(said)) != bool(_AFTER_AN.match(text)):
        return ""
    if stated.ambiguous and not value.ambiguous and stated.kind in (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME):
        return ""
    widens = stated.HasField("range_end") and value.kind == pb.VALUE_KIND_QUANTITY and "-" not in said
    if value.HasField("range_end") != stated.HasField("range_end"):
        return text if widens and stated.kind == value.kind and passage.language == language else ""
    if stated.bound != value.bound and (stated.bound in _LIMITS or value.bound == pb.BOUND_ABOVE):
        return ""
    if value.kind == stated.kind and passage.HasField("field") and (spoken := _as_spoken(said, value, stated)):
        return spoken
    if value.kind != pb.VALUE_KIND_NUMBER and _BARE_NUMERAL.fullmatch(text):
        # A JSON field has its unit in its key, if anywhere.
        same_unit = stated.unit in ("", value.unit) and (not stated.unit or unit_size(stated) == unit_size(value))
        if not same_unit or value.kind in (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME) or not _NO_SCALE.fullmatch(said):
            return text if value.kind == stated.kind == pb.VALUE_KIND_DATE and said.isdecimal() else ""
        cents = "0" * (value.kind == pb.VALUE_KIND_MONEY and text[-2:-1] == ".")
        return _NUMERAL.sub(text + cents, said)
    if value.kind != stated.kind or (passage.language != language and any(map(str.isalpha, text))):
        return ""
    if value.kind == pb.VALUE_KIND_QUANTITY and ("-" in said) != ("-" in text):
        # "A 60-day trial" takes the number of "30 days", and not its form.
        number = _NUMERAL.search(text)
        return _NUMERAL.sub(number[0], said, 1) if number and unit_size(stated) == unit_size(value) else ""
    return text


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
