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
BELIEVED, EVEN_BELIEF = 0.75, 0.55

_FITTED: dict[str, float] = json.loads(WEIGHTS.read_bytes())
_MOST_LOGIT = 30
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
        target, figures = self.target, self.figures
        own, rivals = moment_workings(target.value, figures)
        if target.value.kind in AMOUNTS:
            fitting, near = amount_workings(target, figures, self.most)
            own, rivals = own + fitting, rivals + near
        own = [term for term in own if term.cost < self.most]
        return (
            [(t, working_traits(t, target, figures) | match_traits(t, target, len(own))) for t in own],
            [(t, working_traits(t, target, figures) | rival_traits(t)) for t in rivals],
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
        belief = min(belief, EVEN_BELIEF if puzzle.is_asked else _DOUBTED)
    return Verdict(belief, working if belief >= _POSSIBLE else None, rival if belief < _DOUBTED else None, own > 0)


def _likeliest(candidates: Sequence[tuple[Term, Traits]]) -> tuple[Term | None, float]:
    """The best, and the odds of all together. Those of a working that the search cannot find are 1."""
    odds = [_odds(traits) for _, traits in candidates]
    return candidates[odds.index(max(odds))][0] if odds and max(odds) > _WORTH_SHOWING else None, sum(odds)


def _odds(traits: Traits) -> float:
    return math.exp(min(_MOST_LOGIT, sum(_FITTED.get(name, 0) * size for name, size in traits.items())))
