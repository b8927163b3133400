"""Puts the evidence's value in the place of one that is plainly wrong."""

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
_LIMITS = (pb.BOUND_ABOVE, pb.BOUND_BELOW)


def respelled(claim: pb.Claim, value: pb.Value, passage: pb.Passage, stated: pb.Value) -> str:
    """The stated value as it would stand in the claim. Empty if it would not say there what the passage says."""
    said, text = claim.text[value.start : value.end], passage.text[stated.start : stated.end]
    if stated.ambiguous and not value.ambiguous and stated.kind in (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME):
        return ""
    widens = stated.HasField("range_end") and value.kind == pb.VALUE_KIND_QUANTITY and "-" not in said
    if value.HasField("range_end") != stated.HasField("range_end"):
        return text if widens and stated.kind == value.kind and passage.language == claim.language else ""
    if stated.bound != value.bound and (stated.bound in _LIMITS or value.bound == pb.BOUND_ABOVE):
        return ""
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
    word = claim.words[conflict.words[0]]
    value = next((value for value in claim.values if value.first_word == conflict.words[0]), None)
    if not conflict.correction or value is None or not word.HasField("source_start"):
        return None
    said = claim.text[value.start : value.end]
    start = word.source_start + value.start - word.start
    # Markup inside the value breaks the match, and then nothing is put in.
    if said == conflict.correction or start < quoted.start or not output.startswith(said, start, quoted.end):
        return None
    return output[quoted.start : start] + conflict.correction + output[start + len(said) : quoted.end]


def _size(value: pb.Value) -> float:
    """That of the unit that it was written in."""
    return round(value.amount / value.written, 9) if value.written else 1
