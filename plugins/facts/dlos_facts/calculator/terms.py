"""Amounts, and the steps that make one of two.

Each has a cost in bits: how unlikely it is that a writer meant it. A search spends no more bits than its target has
digits to tell a right working from a chance one.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dlos_facts.calculator.figures import Figure
from dlos_sdk.v1.analysis_pb2 import Passage

MONEY, PERCENT, BARE = "money", "percent", ""
"""Any other unit is a measure, such as days. A bare number may stand for anything."""

ADD, SUBTRACT, MULTIPLY, DIVIDE = 1.0, 1.5, 1.0, 2.5
_MIXING = 2.0
_MOST_SHOWN, _FEW = 12, 4
_SUMS = frozenset(("plus", "minus", "adjusted"))


class Term(NamedTuple):
    amount: float
    working: str
    unit: str = BARE
    cost: float = 0
    uses: int = 0
    """A bit for each figure in it, since a working takes a figure once."""
    passages: tuple[Passage, ...] = ()
    is_sum: bool = False
    is_constant: bool = False
    """Such as the 12 months of a year, which no text need state. It only multiplies or divides."""
    as_factor: float = 0
    """What it costs beyond that to multiply or divide by it: a deadline in the evidence is seldom a count."""
    step: str = ""
    """The last one, which made it of its parts."""
    parts: tuple["Term", ...] = ()
    figure: Figure | None = None
    """Set if it is one figure of a text."""

    @property
    def sides(self) -> tuple["Term", ...]:
        """Those of a difference, the larger first."""
        return self.parts if self.step == "minus" else ()

    @property
    def is_a_bare_multiple(self) -> bool:
        """Such as twice or half of one figure, by a count that no text gives. That is as often a slip."""
        return len(self.figures) == 1 and any(part.is_constant and part.amount <= _FEW for part in self.parts)

    @property
    def figures(self) -> list[Figure]:
        return [self.figure] if self.figure else [figure for part in self.parts for figure in part.figures]

    @property
    def bracketed(self) -> str:
        return f"({self.working})" if self.is_sum else self.working


def spelled(amount: float) -> str:
    return f"{amount:.2f}".removesuffix(".00") if round(amount, 2) == round(amount, 6) else f"{amount:.6g}"


def mixing(one: str, other: str) -> float:
    """What it costs to take one unit for the other."""
    return 0 if one == other else _MIXING if BARE in (one, other) else math.inf


def joined(step: str, one: Term, other: Term, amount: float, working: str, unit: str, cost: float) -> Term:
    cost, uses, passages = cost + one.cost + other.cost, one.uses | other.uses, one.passages + other.passages
    return Term(amount, working, unit, cost, uses, passages, step in _SUMS, False, 0, step, (one, other))


def plus(one: Term, other: Term) -> Term:
    working, cost = f"{one.working} + {other.working}", ADD + mixing(one.unit, other.unit)
    return joined("plus", one, other, one.amount + other.amount, working, one.unit or other.unit, cost)


def minus(one: Term, other: Term) -> Term:
    working, cost = f"{one.working} − {other.bracketed}", SUBTRACT + mixing(one.unit, other.unit)
    return joined("minus", one, other, one.amount - other.amount, working, one.unit or other.unit, cost)


def times(term: Term, factor: Term) -> Term:
    unit = term.unit if factor.unit == BARE or term.unit in (MONEY, PERCENT) else BARE
    working, cost = f"{term.bracketed} × {factor.bracketed}", MULTIPLY + factor.as_factor + term.as_factor
    return joined("times", term, factor, term.amount * factor.amount, working, unit, cost)


def over(term: Term, divisor: Term) -> Term:
    unit = term.unit if divisor.unit == BARE or (term.unit in (MONEY, PERCENT) and divisor.unit != term.unit) else BARE
    below = f"({divisor.working})" if divisor.uses.bit_count() > 1 else divisor.working
    cost = DIVIDE + divisor.as_factor / 2
    return joined("over", term, divisor, term.amount / divisor.amount, f"{term.bracketed} ÷ {below}", unit, cost)


def shares(percent: Term) -> Iterator[tuple[float, str]]:
    """The factors that a percentage stands for, each with the form of its working."""
    share = percent.amount / 100
    yield share, f"{percent.bracketed} of {{}}"
    yield 1 + share, f"{{}} plus {percent.bracketed}"
    if share < 1:
        yield 1 - share, f"{{}} less {percent.bracketed}"


def share_of(term: Term, percent: Term, factor: float, form: str) -> Term:
    step, working = "adjusted" if form[0] == "{" else "share", form.replace("{}", term.bracketed)
    cost = MULTIPLY + (0.5 if term.unit in (MONEY, BARE) else 1.5)
    return joined(step, term, percent, term.amount * factor, working, term.unit, cost)


def total(terms: Sequence[Term], cost: float = 0) -> Term:
    shown = [term.working for term in terms[:_MOST_SHOWN]]
    shown += [f"{len(terms) - _MOST_SHOWN} more"] * (len(terms) > _MOST_SHOWN)
    uses = 0
    for term in terms:
        uses |= term.uses
    passages = tuple(passage for term in terms[:_MOST_SHOWN] for passage in term.passages)
    amount, working = sum(term.amount for term in terms), " + ".join(shown).replace("+ −", "− ")
    return Term(amount, working, terms[0].unit, cost, uses, passages, is_sum=True, step="total", parts=tuple(terms))


def mean(terms: Sequence[Term], cost: float) -> Term:
    whole = total(terms, cost)
    working = f"{whole.bracketed} ÷ {len(terms)}"
    return whole._replace(amount=whole.amount / len(terms), working=working, is_sum=False, step="mean")
