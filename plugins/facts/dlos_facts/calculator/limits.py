"""Holds the user's figures against the evidence's: "58 days > 45 days"."""

from collections.abc import Iterator, Sequence

from dlos_facts.calculator.figures import DAY, Figure
from dlos_facts.calculator.moments import gaps
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import ends, sort_of

_MOST_OWN, _MOST_EACH, _MOST_NOTES = 4, 3, 7
_SECONDS = {"business day": 1.4 * DAY, "month": 365.25 * DAY / 12}
_SPAN_NAMES = {60: "minutes", 3600: "hours", DAY: "days", 1: "months", 12: "years"}
_UNORDERED = (pb.VALUE_KIND_IDENTIFIER, pb.VALUE_KIND_WEEKDAY, pb.VALUE_KIND_ORDINAL)
# A bare number is most often an age or a count, and now and then a measure whose unit was left out.
_OTHER_SORT = 3.5
_MOST_COST = 8.0
_ALIKE, _ALIKE_SPANS = 3, 15
_TIME_UNITS = ("s", *_SECONDS)


def comparisons(own: Sequence[Figure], limits: Sequence[Figure]) -> list[str]:
    """The likeliest to matter first."""
    own = sorted((f for f in own if f.value.kind not in _UNORDERED), key=lambda figure: figure.cost)[:_MOST_OWN]
    notes: list[str] = []
    for span, term in sorted(gaps(own), key=lambda gap: gap[1].cost)[:1]:
        text = f"{span.written:g} {_SPAN_NAMES[int(span.precision)]}"
        notes.append(f"{term.working} is {text}")
        own = [Figure(span, text, 0), *own]
    ranked = sorted(each for figure in own for each in sorted(_against(figure, limits))[:_MOST_EACH])
    return [*notes, *(note for _, note in ranked)][:_MOST_NOTES]


def _against(figure: Figure, limits: Sequence[Figure]) -> Iterator[tuple[float, str]]:
    seen = set()
    for limit in sorted(limits, key=lambda each: each.cost):
        one, other = figure.value, limit.value
        alike = sort_of(one) == sort_of(other)
        cost = limit.cost + (0 if alike else _OTHER_SORT) + figure.cost / 2
        if cost > _MOST_COST or limit.text in seen:
            continue
        if alike and one.kind == pb.VALUE_KIND_DATE:
            parts = [part for part in ("year", "month", "day") if getattr(one, part) and getattr(other, part)]
            if "month" not in parts and "year" not in parts:
                continue
            mine, theirs = ([getattr(value, part) for part in parts] for value in (one, other))
            sign = "before" if mine < theirs else "after" if mine > theirs else "="
        elif alike or {one.kind, other.kind} == {pb.VALUE_KIND_NUMBER, pb.VALUE_KIND_QUANTITY}:
            size, bounds = _size(one, alike), [_size(end, alike) for end in ends(other)]
            if (
                pb.VALUE_KIND_NUMBER in (one.kind, other.kind)
                and not min(bounds) / _ALIKE <= size <= max(bounds) * _ALIKE
            ):
                continue
            if one.unit in _TIME_UNITS and not min(bounds) / _ALIKE_SPANS <= size <= max(bounds) * _ALIKE_SPANS:
                continue
            less, more = ("before", "after") if one.kind == pb.VALUE_KIND_TIME else ("<", ">")
            sign = less if size < min(bounds) else more if size > max(bounds) else "within" if bounds[1:] else "="
        else:
            continue
        seen.add(limit.text)
        yield cost, f"{figure.text} {sign} {limit.text}"


def _size(value: pb.Value, in_base_units: bool) -> float:
    return round(value.amount * _SECONDS.get(value.unit, 1), 6) if in_base_units else value.written or value.amount
