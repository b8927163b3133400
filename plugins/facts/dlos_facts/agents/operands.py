"""The amounts in records as the calculator's terms, and a search among those that are related."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dlos_facts.calculator.amounts import affordable, unit_size
from dlos_facts.calculator.search import Search, Target
from dlos_facts.calculator.terms import BARE, MONEY, PERCENT, Term, spelled, times
from dlos_sdk.v1 import analysis_pb2 as pb

MAX_OPERANDS = 10
MAX_RUN = 12
_MOST_SINGLES, _MOST_TOTALS, _MOST_FACTORS, _MOST_SHARES = 16, 14, 4, 2
_CENT = 0.005
_ABOUT = 0.03
# The more amounts there are at hand, the fewer bits a working among them may cost.
_CROWDING, _MOST_CROWDING, _UNCUED = 1.6, 5.5, 1
# Where a word asks for arithmetic, one step between the nearest amounts is always affordable.
_ONE_STEP = 5.2


@dataclass(frozen=True)
class Operands:
    """In each list the most closely related come first."""

    totals: Sequence[Term]
    """Sums of what belongs together: a list's amounts, or a run of those in the output."""
    singles: Sequence[Term]
    factors: Sequence[float]
    shares: Sequence[float]
    """Percentages, as fractions."""

    def working_of(self, value: pb.Value, *, is_cued: bool) -> Term | None:
        """Where no word hints at arithmetic, only the plainest is believed."""
        amount = abs(value.amount)
        if known := next(
            (term for term in self.totals[: _MOST_TOTALS if is_cued else 4] if equals(value, term.amount)), None
        ):
            return known
        slack = _slack(value, amount)
        bits = affordable(amount / unit_size(value), slack / unit_size(value)) if amount else 0
        # An amount is no part of its own working.
        terms = [term for term in self._terms() if term.unit != MONEY or not equals(value, term.amount)]
        budget = bits - min(_CROWDING * math.log2(len(terms) or 1), _MOST_CROWDING)
        budget = max(budget, _ONE_STEP) if is_cued and amount else budget - _UNCUED
        return Search(terms).find(Target(amount - slack, amount + slack, MONEY), budget)

    def _terms(self) -> Iterator[Term]:
        factors = [plain(factor)._replace(is_constant=True) for factor in self.factors if factor > 1]
        shares = [Term(100 * share, f"{spelled(100 * share)}%") for share in self.shares]
        bit, singles = 1, dict[str, int]()
        for terms, most, unit, least in (
            (self.singles, _MOST_SINGLES, MONEY, 1.0),
            (self.totals, _MOST_TOTALS, MONEY, 2.0),
            (factors, _MOST_FACTORS, BARE, 1.0),
            (shares, _MOST_SHARES, PERCENT, 1.0),
        ):
            distinct = {term.amount: term for term in reversed(terms) if term.amount}
            order = list(dict.fromkeys(term.amount for term in terms if term.amount))[:most]
            for rank, amount in enumerate(order, 1):
                term, uses = distinct[amount], bit
                if terms is self.singles:
                    singles[term.working] = bit
                elif terms is self.totals:
                    # Or an amount could go into a working twice, alone and within its total.
                    uses |= sum({singles.get(part, 0) for part in term.working.split()})
                yield term._replace(unit=unit, cost=least + math.log2(rank), uses=uses)
                bit <<= 1


def plain(amount: float, passage: pb.Passage | None = None) -> Term:
    return Term(amount, spelled(amount), passages=(passage,) if passage else ())


def stated(value: pb.Value, passage: pb.Passage | None = None) -> Term:
    """Its amount is in the base unit, and its working as it was written."""
    return plain(abs(value.amount), passage)._replace(working=spelled(abs(value.amount) / unit_size(value)))


def product(term: Term, factor: float) -> Term:
    return times(term, plain(factor))


def shown(term: Term, value: pb.Value) -> str:
    """With its result in the unit of the claimed value."""
    return f"{term.working} = {spelled(round(term.amount / unit_size(value), 2))}"


def equals(value: pb.Value, amount: float) -> bool:
    return math.isclose(abs(value.amount), amount, abs_tol=_slack(value, abs(amount)))


def _slack(value: pb.Value, amount: float) -> float:
    return _ABOUT * amount if value.bound == pb.BOUND_ABOUT else _CENT * abs(unit_size(value))
