"""Derives totals, differences and products from related values. The search is small, so chance seldom finds one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

from dlos_sdk.v1 import analysis_pb2 as pb

MAX_OPERANDS = 10
MAX_RUN = 12
_MAX_FACTORS = 4
_CENT = 0.005
_ABOUT = 0.03


@dataclass(frozen=True)
class Term:
    amount: float
    working: str
    passages: tuple[pb.Passage, ...] = ()
    is_sum: bool = False
    sides: tuple["Term", "Term"] | None = None
    """Those of a difference, the larger first."""

    def shown(self, value: pb.Value) -> str:
        """With its result in the unit of the claimed value."""
        return f"{self.working} = {spelled(self.amount / _unit_size(value))}"

    @property
    def is_an_item(self) -> bool:
        """Whether it is the sum of two, less one of them."""
        large, small = self.sides or (self, self)
        return (
            large is not small
            and large.is_sum
            and len(large.passages) == 2
            and small.passages[:1] in (large.passages[:1], large.passages[1:])
        )

    @property
    def bracketed(self) -> str:
        return f"({self.working})" if self.is_sum else self.working


def spelled(amount: float) -> str:
    return f"{amount:.2f}".removesuffix(".00")


def plain(amount: float, passage: pb.Passage | None = None) -> Term:
    return Term(amount, spelled(amount), (passage,) if passage else ())


def stated(value: pb.Value, passage: pb.Passage | None = None) -> Term:
    """Its amount is in the base unit, and its working as it was written."""
    return replace(plain(abs(value.amount), passage), working=spelled(abs(value.amount) / _unit_size(value)))


def total(terms: Sequence[Term]) -> Term:
    shown = [term.working for term in terms[:MAX_RUN]] + [f"{len(terms) - MAX_RUN} more"] * (len(terms) > MAX_RUN)
    working = " + ".join(shown)
    return Term(sum(term.amount for term in terms), working, _passages(terms), is_sum=True)


def product(term: Term, factor: float) -> Term:
    return Term(term.amount * factor, f"{term.bracketed} × {spelled(factor)}", term.passages)


def difference(one: Term, other: Term) -> Term:
    large, small = sorted((one, other), key=lambda term: -term.amount)
    working = f"{large.working} − {small.bracketed}"
    return Term(large.amount - small.amount, working, _passages((large, small)), is_sum=True, sides=(large, small))


@dataclass(frozen=True)
class Operands:
    totals: Sequence[Term]
    """Sums of what belongs together: a list's amounts, or a run of those in the output."""
    singles: Sequence[Term]
    """The most closely related first."""
    factors: Sequence[float]
    shares: Sequence[float]
    """Percentages, as fractions."""


def derivations(operands: Operands, *, sums: bool, differences: bool) -> Iterator[Term]:
    """The simplest first."""
    factors = list(dict.fromkeys(factor for factor in operands.factors if factor > 1))[:_MAX_FACTORS]
    singles = _distinct(operands.singles)
    totals = list({term.amount: term for term in reversed(operands.totals)}.values())[::-1][: 3 * MAX_OPERANDS]
    pool = _distinct([*singles[: MAX_OPERANDS - 3], *totals])
    yield from totals
    pairs = [difference(*pair) for pair in combinations(pool, 2)] if differences else []
    yield from pairs
    if sums:
        yield from map(total, combinations(pool, 2))
    for factor in factors:
        yield from (product(term, factor) for term in pool)
        # These are only tried among the nearest few.
        near = [difference(*pair) if differences else total(pair) for pair in combinations(pool[:4], 2)]
        yield from (product(term, factor) for term in near)
        yield from (Term(t.amount / factor, f"{t.bracketed} ÷ {spelled(factor)}", t.passages) for t in pool[:4])
    for share in operands.shares[:2]:
        for term in pool[:4]:
            yield from (product(term, rate) for rate in (share, 1 - share, 1 + share))


def equals(value: pb.Value, amount: float) -> bool:
    slack = _ABOUT * amount if value.bound == pb.BOUND_ABOUT else _CENT * _unit_size(value)
    return math.isclose(abs(value.amount), amount, abs_tol=slack)


def _unit_size(value: pb.Value) -> float:
    return value.amount / value.written if value.kind == pb.VALUE_KIND_QUANTITY and value.written else 1


def _distinct(terms: Sequence[Term]) -> list[Term]:
    first: dict[float, Term] = {}
    for term in terms:
        if term.amount:
            first.setdefault(term.amount, term)
    return list(islice(first.values(), MAX_OPERANDS))


def _passages(terms: Sequence[Term]) -> tuple[pb.Passage, ...]:
    return tuple(passage for term in terms[:MAX_RUN] for passage in term.passages)
