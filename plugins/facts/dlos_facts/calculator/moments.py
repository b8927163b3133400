"""Works out dates, times of day, weekdays and the spans between them."""

import calendar
import datetime
from collections.abc import Iterator, Sequence
from itertools import islice, permutations

import numpy as np

from dlos_facts.calculator.figures import DAY, Figure
from dlos_facts.calculator.terms import Term
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, ends

_NEAREST = 8
_MOST_COST = 12.0
_DAY_MINUTES = 24 * 60
_PLAIN_YEAR = 2001
_MOST_DAYS = 40_000
_COUNTING_BOTH = 3.0
_SLIPPED_DAYS, _SLIPPED_MINUTES = 31, 120

Found = Iterator[tuple[pb.Value, Term]]


def moment_workings(value: pb.Value, figures: Sequence[Figure]) -> tuple[list[Term], list[Term]]:
    """A date, time or weekday from another and a span, or a span from two of them: those that fit, and near misses."""
    starts = _nearest(figures, value.kind)
    spans = [figure for figure in _nearest(figures, pb.VALUE_KIND_QUANTITY, 2 * _NEAREST) if _is_span(figure.value)]
    if value.kind in (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME, pb.VALUE_KIND_WEEKDAY):
        found: Found = (pair for start in starts for pair in _moved(start, spans[:_NEAREST]))
    elif _is_span(value) or value.kind == pb.VALUE_KIND_NUMBER:
        found = gaps(figures)
    else:
        return [], []
    cheap = sorted((pair for pair in found if pair[1].cost < _MOST_COST), key=lambda pair: pair[1].cost)
    own = [term for result, term in cheap if _fits(value, result)]
    shown = [figure.value for figure in figures if figure.passage is None]
    near = ((result, term) for result, term in cheap if _is_near(value, result) and not _fits(value, result))
    rivals = (term for result, term in near if not any(_fits(each, result) for each in shown))
    return own[:_NEAREST], list(islice(rivals, _NEAREST))


def gaps(figures: Sequence[Figure]) -> Found:
    """The span between each two dates, and each two times."""
    for first, last in permutations(_nearest(figures, pb.VALUE_KIND_DATE), 2):
        term = _term(f"{first.text} to {last.text}", first, last)
        one, other = _day(first.value, last.value.year), _day(last.value, first.value.year)
        if one and other:
            days = (other - one).days
            # With no year given, a short span may run over the new year.
            days += 365 * (days < -270 and not (first.value.year and last.value.year))
            if days > 0:
                yield _span(days, DAY), term
                yield (
                    _span(days + 1, DAY),
                    term._replace(working=f"{term.working}, both counted", cost=term.cost + _COUNTING_BOTH),
                )
                if one < other:
                    yield _span(int(np.busday_count(one, other)), 1, "business day"), term._replace(cost=term.cost + 1)
        if (first.value.year and last.value.year) or (first.value.month and last.value.month):
            years = last.value.year - first.value.year if first.value.year and last.value.year else 0
            months = 12 * years + (
                last.value.month - first.value.month if first.value.month and last.value.month else 0
            )
            months -= 0 < last.value.day < first.value.day
            if months > 0:
                whole = _span(months // 12, 12, "month") if months >= 24 else _span(months, 1, "month")
                yield whole, term._replace(cost=term.cost + 1)
    for first, last in permutations(_nearest(figures, pb.VALUE_KIND_TIME), 2):
        minutes = (last.value.amount - first.value.amount) % _DAY_MINUTES
        term = _term(f"{first.text} to {last.text}", first, last)
        if minutes:
            overnight = 2 * (last.value.amount < first.value.amount)
            yield (
                _span(minutes, 60) if minutes % 30 else _span(minutes / 60, 3600),
                term._replace(cost=term.cost + overnight),
            )


def _moved(start: Figure, spans: Sequence[Figure]) -> Found:
    for span in spans:
        for sign, mark in ((1, "+"), (-1, "−")):
            term = _term(f"{start.text} {mark} {span.text}", start, span)
            result = _after(start.value, span.value, sign)
            if result is None:
                continue
            yield result, term
            if result.kind == pb.VALUE_KIND_DATE and sign > 0 and (last := _after(result, _span(1, DAY), -1)):
                yield last, term._replace(working=f"last day of {term.working}", cost=term.cost + _COUNTING_BOTH)
            for more in spans if result.kind != pb.VALUE_KIND_WEEKDAY and term.cost < _MOST_COST - 3 else ():
                if more is not span and (later := _after(result, more.value, sign)):
                    longer = _term(f"{term.working} {mark} {more.text}", start, span, more)
                    yield later, longer._replace(cost=longer.cost + 1.5)


def _after(start: pb.Value, span: pb.Value, sign: int) -> pb.Value | None:
    amount = sign * span.amount
    if start.kind == pb.VALUE_KIND_TIME:
        minutes = (start.amount + amount / 60) % _DAY_MINUTES
        fits = span.unit == "s" and span.amount % DAY
        return pb.Value(kind=start.kind, amount=minutes, ambiguous=start.ambiguous) if fits else None
    steps = amount / DAY if span.unit == "s" else amount
    if not steps.is_integer() or abs(steps) > _MOST_DAYS:
        return None
    if start.kind == pb.VALUE_KIND_WEEKDAY:
        week = 5 if span.unit == "business day" else 7
        return (
            pb.Value(kind=start.kind, amount=(min(start.amount, week - 1) + steps) % week)
            if span.unit != "month"
            else None
        )
    if span.unit == "month":
        year, month = divmod(12 * (start.year or _PLAIN_YEAR) + max(start.month, 1) - 1 + int(steps), 12)
        if not 0 < year < datetime.MAXYEAR or not (start.month or start.year):
            return None
        day = min(start.day, calendar.monthrange(year, month + 1)[1])
        return pb.Value(kind=start.kind, year=start.year and year, month=start.month and month + 1, day=day)
    first = _day(start)
    if first is None:
        return None
    last = first + datetime.timedelta(steps)
    if span.unit == "business day" and start.year:
        moved = np.busday_offset(first, int(steps), roll="backward" if sign > 0 else "forward")
        last = datetime.date.fromisoformat(str(moved))
    elif span.unit == "business day":
        last += datetime.timedelta(2 * int(steps / 5))
    return pb.Value(kind=start.kind, year=start.year and last.year, month=last.month, day=last.day)


def _fits(value: pb.Value, result: pb.Value) -> bool:
    if value.kind == pb.VALUE_KIND_DATE and (bool(value.day), bool(value.month)) > (
        bool(result.day),
        bool(result.month),
    ):
        return False
    return compare(value, result) is Match.AGREES


def _is_near(value: pb.Value, result: pb.Value) -> bool:
    if value.kind == pb.VALUE_KIND_DATE:
        one, other = _day(value, result.year), _day(result, value.year)
        return one is not None and other is not None and abs((one - other).days) <= _SLIPPED_DAYS
    if value.kind == pb.VALUE_KIND_TIME:
        return abs(value.amount - result.amount) <= _SLIPPED_MINUTES
    return value.kind == pb.VALUE_KIND_WEEKDAY or (
        value.unit == result.unit and 0.5 < result.amount / (value.amount or 1) < 2
    )


def _nearest(figures: Sequence[Figure], kind: int, most: int = _NEAREST) -> list[Figure]:
    found: dict[tuple[object, ...], Figure] = {}
    for figure in sorted((figure for figure in figures if figure.value.kind == kind), key=lambda each: each.cost):
        for v in ends(figure.value):
            found.setdefault(
                (v.amount, v.unit, v.year, v.month, v.day), figure._replace(value=v, text=_end_text(figure, v))
            )
    return list(found.values())[:most]


def _end_text(figure: Figure, end: pb.Value) -> str:
    is_an_end = figure.value.HasField("range_end") and end.kind == pb.VALUE_KIND_TIME
    return "{}:{:02}".format(*divmod(int(end.amount), 60)) if is_an_end else figure.text


def _is_span(value: pb.Value) -> bool:
    return value.kind == pb.VALUE_KIND_QUANTITY and value.unit in ("s", "month", "business day") and value.amount > 0


def _span(count: float, size: int, unit: str = "s") -> pb.Value:
    return pb.Value(kind=pb.VALUE_KIND_QUANTITY, amount=count * size, written=count, unit=unit, precision=size)


def _term(working: str, *figures: Figure) -> Term:
    passages = tuple(passage for figure in figures for passage in figure.passages)
    parts = tuple(Term(0, figure.text, figure=figure) for figure in figures)
    return Term(0, working, cost=1 + sum(f.cost for f in figures), passages=passages, step="calendar", parts=parts)


def _day(value: pb.Value, year: int = 0) -> datetime.date | None:
    year = value.year or year or _PLAIN_YEAR
    fits = 1000 < year < 3000 and 0 < value.month <= 12 and 0 < value.day <= calendar.monthrange(year, value.month)[1]
    return datetime.date(year, value.month, value.day) if fits else None
