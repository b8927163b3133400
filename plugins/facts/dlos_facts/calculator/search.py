"""Finds the likeliest working of a figure from others, over several steps."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, permutations
from typing import NamedTuple

from dlos_facts.calculator import terms as t
from dlos_facts.calculator.terms import BARE, MONEY, PERCENT, Term

MAX_OPERANDS = 36
_MOST_PAIR_COST = 12
# How many steps are undone, and in how many tries.
_ROUNDS = ((1, 3000), (3, 1500))
_LEAST_REST = 1.0
_ROUNDING_UP = 1.5
_AS_PERCENT = 1.5
_PLAIN_SINGLES, _PLAIN_PAIRS, _PLAINEST = 7, 30, 24


class Target(NamedTuple):
    low: float
    high: float
    unit: str

    def shifted(self, by: float) -> "Target":
        return Target(self.low + by, self.high + by, self.unit)

    def scaled(self, by: float, unit: str) -> "Target":
        return Target(self.low * by, self.high * by, unit)


class Search:
    """All workings of one step are tabled. Longer ones are undone from the target, step by step, down to the table."""

    def __init__(self, operands: Sequence[Term]) -> None:
        singles = sorted((term for term in operands if term.amount > 0), key=_cost)[:MAX_OPERANDS]
        pairs = (
            term
            for one, other in permutations(singles, 2)
            if one.cost + other.cost < _MOST_PAIR_COST - 1 and not one.uses & other.uses
            for term in _steps(one, other)
        )
        self._by_cost = sorted([*singles, *(term for term in pairs if term.cost < _MOST_PAIR_COST)], key=_cost)
        self._by_amount = sorted(self._by_cost, key=lambda term: term.amount)
        self._amounts = [term.amount for term in self._by_amount]
        self._tries_left = 0

    def find(self, target: Target, budget: float) -> Term | None:
        return min(self.workings(target, budget, beam=0), key=_cost, default=None)

    def workings(self, target: Target, budget: float, beam: float) -> list[Term]:
        """The cheapest, and others that cost at most `beam` more."""
        found: dict[tuple[int, str], Term] = {}
        # Short workings first, so that they are found before the tries run out.
        for steps, tries in _ROUNDS:
            self._tries_left = tries
            for term in self._solutions(target, budget, 0, steps, beam):
                # The same figures in another order are the same working.
                key, budget = (term.uses, term.step if term.uses.bit_count() < 3 else ""), min(budget, term.cost + beam)
                found[key] = min(found.get(key, term), term, key=_cost)
        return [term for term in found.values() if term.cost <= budget]

    def plainest(self, target: Target) -> list[Term]:
        """The cheapest workings that come to anything in a wide range."""
        singles = [term for term in self._by_cost if not term.parts][:_PLAIN_SINGLES]
        worked = [term for term in self._by_cost if term.parts]
        longer = (
            term
            for first in worked[:_PLAIN_PAIRS]
            for last in singles
            if not first.uses & last.uses
            for term in chain(_steps(first, last), _steps(last, first))
        )
        near = (
            term
            for term in chain(worked, longer)
            if target.low <= term.amount <= target.high and term.unit in (target.unit, BARE)
        )
        return heapq.nsmallest(_PLAINEST, near, key=_cost)

    def _solutions(self, target: Target, budget: float, used: int, steps: int, beam: float = 0) -> Iterator[Term]:
        """Each costs less than `beam` more than any before it."""
        self._tries_left -= 1
        for term in self._by_amount[bisect_left(self._amounts, target.low) : bisect_right(self._amounts, target.high)]:
            # A product or a quotient of two measures has a unit that is not followed.
            is_compound = term.unit == BARE and not term.is_sum and term.uses.bit_count() > 1 and target.unit != MONEY
            cost = term.cost + t.mixing(term.unit, target.unit) / (4 if is_compound and target.unit != PERCENT else 1)
            # A figure alone is no working.
            is_alone = (not used and term.uses.bit_count() == 1) or term.is_constant
            if cost < budget and not term.uses & used and not is_alone:
                budget = min(budget, cost + beam)
                yield term._replace(cost=cost, unit=target.unit)
        for last in self._by_cost if steps else ():
            if last.cost + t.ADD + _LEAST_REST >= budget or self._tries_left <= 0:
                break
            for rest, cost, redo in () if last.uses & used else _undone(target, last):
                left = budget - last.cost - cost
                if left > _LEAST_REST and rest.high > 0:
                    for first in list(self._solutions(rest, left, used | last.uses, steps - 1))[-1:]:
                        budget = min(budget, first.cost + last.cost + cost + beam)
                        yield redo(first)._replace(cost=first.cost + last.cost + cost, unit=target.unit)


def _cost(term: Term) -> float:
    return term.cost


def _is_factor(term: Term) -> bool:
    return term.unit not in (MONEY, PERCENT) and term.amount != 1


def _steps(one: Term, other: Term) -> Iterator[Term]:
    if t.mixing(one.unit, other.unit) < math.inf and not (one.is_constant or other.is_constant):
        if one.uses < other.uses:
            yield t.plus(one, other)
            if one.passages == other.passages != ():
                yield t.mean((one, other), one.cost + other.cost + t.ADD)
        if one.amount > other.amount:
            yield t.minus(one, other)
        if one.unit != PERCENT and one.amount != other.amount:
            change = abs(one.amount - other.amount) / other.amount * 100
            working = f"change from {other.bracketed} to {one.bracketed}"
            yield t.joined("change", one, other, change, working, PERCENT, _AS_PERCENT + t.mixing(one.unit, other.unit))
    if other.unit == PERCENT and one.unit != PERCENT:
        yield from (t.share_of(one, other, *share) for share in t.shares(other))
    if _is_factor(other) and one.amount != 1 and (not _is_factor(one) or one.uses < other.uses):
        yield t.times(one, other)
    if (_is_factor(other) or one.unit == other.unit) and other.amount not in (1, one.amount):
        quotient = t.over(one, other)
        yield quotient
        if quotient.unit == BARE and quotient.amount > 1 and not round(quotient.amount, 9).is_integer():
            cost = quotient.cost + _ROUNDING_UP
            for rounded, way in ((math.ceil, "up"), (math.floor, "down")):
                whole = quotient._replace(amount=rounded(quotient.amount), step="rounded", cost=cost)
                yield whole._replace(working=f"{quotient.working} rounded {way}", is_sum=True)


def _undone(target: Target, last: Term) -> Iterator[tuple[Target, float, Callable[[Term], Term]]]:
    """If `last` went into the last step: what the rest came to, what that step costs, and the step itself."""
    if (mixing := t.mixing(last.unit, target.unit)) < math.inf and not last.is_constant:
        yield target.shifted(-last.amount), t.ADD + mixing, partial(t.plus, other=last)
        yield target.shifted(last.amount), t.SUBTRACT + mixing, partial(t.minus, other=last)
        rest = Target(last.amount - target.high, last.amount - target.low, target.unit)
        yield rest, t.SUBTRACT + mixing, partial(t.minus, last)
    if _is_factor(last):
        unit = target.unit if last.unit == BARE or target.unit in (MONEY, PERCENT) else BARE
        yield target.scaled(1 / last.amount, unit), t.MULTIPLY + last.as_factor, partial(t.times, factor=last)
        yield target.scaled(last.amount, unit), t.DIVIDE + last.as_factor / 2, partial(t.over, divisor=last)
    elif last.unit == MONEY and target.unit == MONEY:
        yield target.scaled(1 / last.amount, BARE), t.MULTIPLY, partial(t.times, last)
    elif last.unit == PERCENT and target.unit != PERCENT:
        for factor, form in t.shares(last):
            redo = partial(t.share_of, percent=last, factor=factor, form=form)
            yield target.scaled(1 / factor, target.unit), t.MULTIPLY + 0.5, redo
    if last.unit != PERCENT and target.unit == PERCENT:
        yield target.scaled(last.amount / 100, last.unit), _AS_PERCENT, partial(_as_percent, whole=last)


def _as_percent(part: Term, whole: Term) -> Term:
    working = f"{part.bracketed} out of {whole.bracketed}"
    return t.joined("percentage", part, whole, 100 * part.amount / whole.amount, working, PERCENT, _AS_PERCENT)
