"""Weighs the workings that come to a figure against those that come near it.

With enough figures at hand nearly anything can be derived. A figure is believed if a likely working gives it, and
doubted if a likelier one gives something else.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dlos_facts.calculator.amounts import amount_workings
from dlos_facts.calculator.figures import AMOUNTS, Figure
from dlos_facts.calculator.moments import moment_workings
from dlos_facts.calculator.terms import Term
from dlos_facts.calculator.traits import Traits, figure_traits, match_traits, rival_traits, working_traits
from dlos_sdk.values import ends

WEIGHTS = Path(__file__).with_name("weights.json")
WEIGHTS_VERSION = hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:8]
BELIEVED = 0.75

_FITTED: dict[str, float] = json.loads(WEIGHTS.read_bytes())
_MOST_LOGIT, _EVEN = 30, 0.55
_POSSIBLE, _DOUBTED, _WORTH_SHOWING = 0.35, 0.15, 0.4


class Puzzle(NamedTuple):
    target: Figure
    figures: Sequence[Figure]
    most: float = math.inf
    """The bits that a working may cost. With a limit, no rivals are sought."""
    is_asked: bool = False
    """Whether there is a question, which may call for a count that it gives no figure for."""

    def candidates(self) -> tuple[list[tuple[Term, Traits]], list[tuple[Term, Traits]]]:
        """The workings that come to the figure, and their rivals."""
        own, rivals = moment_workings(self.target.value, self.figures)
        if self.target.value.kind in AMOUNTS:
            own, rivals = (a + b for a, b in zip((own, rivals), amount_workings(*self[:3]), strict=True))
        own = [term for term in own if term.cost < self.most]
        return (
            [(t, working_traits(t, *self[:2]) | match_traits(t, self.target, len(own))) for t in own],
            [(t, working_traits(t, *self[:2]) | rival_traits(t)) for t in rivals],
        )


class Verdict(NamedTuple):
    belief: float = 0
    """The probability that the figure is right, if half of all were."""
    working: Term | None = None
    rival: Term | None = None
    """What the writer seems to have meant, which comes to something else."""
    is_reachable: bool = False
    """Whether any working comes to it, however unlikely."""


def verdict_on(puzzle: Puzzle) -> Verdict:
    value = puzzle.target.value
    if value.HasField("range_end") and (parts := ends(value)) != [value]:
        near, far = (verdict_on(puzzle._replace(target=puzzle.target._replace(value=parts[n]))) for n in (0, -1))
        if near.working and far.working:
            both = near.working._replace(working=f"{near.working.working} to {far.working.working}")
            return Verdict(min(near.belief, far.belief), both)
        return Verdict()
    (working, own), (rival, other) = map(_likeliest, puzzle.candidates())
    odds = _odds(figure_traits(puzzle.target)) * (1 + own) / (1 + other)
    belief = odds / (1 + odds)
    if working and working.is_a_bare_multiple:
        belief = min(belief, _EVEN if puzzle.is_asked else _DOUBTED)
    return Verdict(belief, working if belief >= _POSSIBLE else None, rival if belief < _DOUBTED else None, own > 0)


def _likeliest(candidates: Sequence[tuple[Term, Traits]]) -> tuple[Term | None, float]:
    """The best, and the odds of all together. Those of a working that the search cannot find are 1."""
    odds = [_odds(traits) for _, traits in candidates]
    return candidates[odds.index(max(odds))][0] if odds and max(odds) > _WORTH_SHOWING else None, sum(odds)


def _odds(traits: Traits) -> float:
    return math.exp(min(_MOST_LOGIT, sum(_FITTED.get(name, 0) * size for name, size in traits.items())))
