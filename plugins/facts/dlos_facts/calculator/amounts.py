"""Works out an amount from the figures around it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dlos_facts.calculator.figures import AMOUNTS, DAY, Figure
from dlos_facts.calculator.search import Search, Target
from dlos_facts.calculator.terms import BARE, MONEY, PERCENT, Term, mean, spelled, total
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import ends, sort_of

_FREE_BITS, _MOST_BITS = 6.5, 20.0
_ABOUT, _ROUNDED = 0.03, 2
_CONVERTING, _A_RUN = 1.5, 1.5
_A_COUNT, _A_MEASURE = 1.5, 2.5
_USERS = (pb.ORIGIN_USER, pb.ORIGIN_PROMPT)
_LONGEST_RUN = 12
_BEAM = 4.0
# A slip leaves a figure within this factor of the right one.
_A_SLIP = 1.6
_CONSTANTS = ((2, 3.0), (3, 5.0), (12, 4.5), (7, 5.5), (4, 5.5), (52, 7.0), (100, 7.0), (1000, 6.0))
_POWERS_OF_TEN = frozenset(("100", "1000"))
_DURATIONS = {
    "s": ((60, "minutes"), (3600, "hours"), (DAY, "days"), (7 * DAY, "weeks")),
    "month": ((1, "months"), (12, "years")),
}


def amount_workings(target: Figure, figures: Sequence[Figure], most: float) -> tuple[list[Term], list[Term]]:
    """Those that come to it and cost less than `most`, and the plainest of those that come near it."""
    value = target.value
    if not 0 < abs(_written(value)) < 1e15:
        return [], []
    search, own, rivals = Search(list(_operands(figures, value))), list[Term](), list[Term]()
    shown = {abs(_written(figure.value)) for figure in figures if figure.passage is None}
    for scale in _scales(target, figures):
        amount, step = abs(_written(value)) / scale, value.precision / unit_size(value) / scale or 1
        exact = step / 2 if not math.isclose(step, 1) else 0.005
        rough = max(step / 2, _ABOUT * amount if value.bound else 0)
        for slack in dict.fromkeys((exact, rough)):
            budget = min(affordable(amount, slack) - _ROUNDED * (slack != exact), most)
            found = search.workings(Target(amount - slack - 1e-9, amount + slack + 1e-9, _unit(value)), budget, _BEAM)
            found = [term for term in found if not _is_a_slipped_point(term, len(figures))]
            own += [t._replace(cost=t.cost + _ROUNDED) for t in found if abs(t.amount - amount) > exact + 1e-9]
            own += found if slack == exact else ()
            if own:
                break
        near = search.plainest(Target(amount / _A_SLIP, amount * _A_SLIP, _unit(value))) if most == math.inf else []
        rivals += [t for t in near if abs(t.amount - amount) > rough + 1e-9 and round(t.amount, 2) not in shown]
    return own, [term for term in rivals if term.unit == _unit(value) or not _has_measures(term)]


def _has_measures(term: Term) -> bool:
    return any(figure.value.kind != pb.VALUE_KIND_NUMBER for figure in term.figures)


def digits_of(value: pb.Value) -> float:
    """In bits: how much a working would have to get right by chance."""
    amount = abs(_written(value))
    return math.log2(max(1, amount / _grain(amount))) if value.kind in AMOUNTS and amount < 1e15 else 0


def _is_a_slipped_point(term: Term, constants: int) -> bool:
    """One figure times a power of ten is the very error to catch. Units are converted where values are compared."""
    has_one_figure = term.uses.bit_count() == 2 and bool(term.uses >> constants)
    if has_one_figure and not _POWERS_OF_TEN.isdisjoint(term.working.split()):
        return True
    sizes = (abs(_written(figure.value)) for figure in term.figures)
    is_shifted = any(math.isclose(term.amount, size * factor) for size in sizes for factor in (0.1, 10, 100))
    return is_shifted and len(term.figures) > 2 and all("evidence" in figure.traits for figure in term.figures)


def affordable(amount: float, slack: float) -> float:
    """The bits that a working may cost: a round figure is easily hit by chance, and each further digit less so."""
    return min(_FREE_BITS + math.log2(amount / max(_grain(amount), 2 * slack)), _MOST_BITS)


def _scales(target: Figure, figures: Sequence[Figure]) -> list[float]:
    """A table's figures are taken as printed, so "$4.2 million" is sought in its scale and as 4.2 too."""
    digits = "".join(character for character in target.text if character in "0123456789.").strip(".")
    scales = [1.0]
    if target.value.kind in (pb.VALUE_KIND_NUMBER, pb.VALUE_KIND_MONEY) and digits and digits.count(".") < 2:
        scales += [s for s in (1e3, 1e6, 1e9) if math.isclose(float(digits) * s, abs(target.value.amount))]
        scales += [figure.value.scale for figure in figures if figure.value.scale][:1]
    return list(dict.fromkeys(scales))


def _grain(amount: float) -> float:
    """The coarsest step, of those that people round to, which the amount is a multiple of."""
    steps = (first * 10.0**power for power in range(14, -5, -1) for first in (5, 1))
    return next((step for step in steps if step <= amount and round(amount / step, 6).is_integer()), 1e-4)


def _operands(figures: Sequence[Figure], target: pb.Value) -> Iterator[Term]:
    cheapest: dict[tuple[float, str], Term] = {}
    rows: dict[object, list[Term]] = defaultdict(list)
    units = (BARE, MONEY) if _unit(target) == BARE else (_unit(target),)
    for number, figure in enumerate(figures):
        for value in ends(figure.value) if figure.value.kind in AMOUNTS else ():
            amount = abs(_written(value))
            working = spelled(amount) if figure.value.HasField("range_end") else figure.text
            term = Term(amount, working, _unit(value), figure.cost, 1 << number, figure.passages, figure=figure)
            if figure.passage and figure.passage.origin not in _USERS and term.unit not in (MONEY, PERCENT):
                term = term._replace(as_factor=_A_COUNT if term.unit == BARE else _A_MEASURE)
            if figure.group is not None and (term.unit in units or (term.unit == BARE and amount > 99)):
                is_taken_off = value.amount < 0 and figure.passage is None
                rows[figure.group].append(term._replace(amount=-amount) if is_taken_off else term)
            for each in (term, *_converted(term, value, target)):
                known = cheapest.get((each.amount, each.unit))
                if known is None or each.cost < known.cost:
                    cheapest[each.amount, each.unit] = each
    yield from cheapest.values()
    yield from (Term(n, str(n), BARE, cost, 1 << len(figures), is_constant=True) for n, cost in _CONSTANTS)
    for row in rows.values():
        yield from _runs(row[:_LONGEST_RUN])


def _runs(row: Sequence[Term]) -> Iterator[Term]:
    if len(row) > 1:
        cost = sum(term.cost for term in row) / len(row) + _A_RUN
        yield total(row, cost)
        yield mean(row, cost + 1)
    if len(row) > 3:
        yield total(row[:-1], cost + 2)
        yield total(row[1:], cost + 2)


def _converted(term: Term, value: pb.Value, target: pb.Value) -> Iterator[Term]:
    if value.kind != pb.VALUE_KIND_QUANTITY or value.unit == "°C":
        return
    if value.unit == target.unit and unit_size(value) != unit_size(target):
        yield term._replace(amount=abs(value.amount) / unit_size(target), unit=_unit(target))
        return
    for size, name in _DURATIONS.get(value.unit, ()):
        amount = abs(value.amount) / size
        if (
            size != unit_size(value)
            and 1 < amount <= 400
            and (2 * amount).is_integer()
            and _is_next(size, unit_size(value))
        ):
            unit = f"{sort_of(value)} {size:g} {value.unit}"
            yield term._replace(
                amount=amount, working=f"{spelled(amount)} {name}", unit=unit, cost=term.cost + _CONVERTING
            )


def _is_next(size: float, other: float) -> bool:
    return max(size, other) / min(size, other) <= 60


def _written(value: pb.Value) -> float:
    return value.written if value.kind == pb.VALUE_KIND_QUANTITY or value.scale else value.amount


def unit_size(value: pb.Value) -> float:
    """That of the unit that it was written in."""
    is_measure = value.kind == pb.VALUE_KIND_QUANTITY and value.unit != "°C"
    return round(value.amount / value.written, 9) if is_measure and value.written and value.amount else 1


def _unit(value: pb.Value) -> str:
    if value.kind == pb.VALUE_KIND_QUANTITY:
        return f"{sort_of(value)} {unit_size(value):g} {value.unit}"
    return {pb.VALUE_KIND_MONEY: MONEY, pb.VALUE_KIND_PERCENT: PERCENT}.get(value.kind, BARE)
