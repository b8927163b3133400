"""Fit the weights by which the calculator tells a meant working from a chance one. It needs no model.

Right figures that no source states are set against the corpus's wrong ones, and against themselves moved a little.
"""

import argparse
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import roc_auc_score

from dlos_facts.calculator.amounts import digits_of
from dlos_facts.calculator.figures import AMOUNTS
from dlos_facts.calculator.traits import Traits, figure_traits
from dlos_facts.calculator.weighing import WEIGHTS, Puzzle
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare
from training.reader import public, variants
from training.reader.examples import Allowed, Example
from training.reader.framed import frames_of

_SHRINKING = 0.5
_MOST_MOVE = 0.3
# A writer's wrong figure often comes of a true working on the wrong rate. Telling that is the reader's job.
_WRITTEN_WRONG = 0.25


class Case(NamedTuple):
    is_right: bool
    figure: Traits
    own: Sequence[Traits]
    rivals: Sequence[Traits]
    weight: float = 1


def puzzles_in(example: Example) -> Iterator[tuple[Puzzle, bool]]:
    """Each with whether its figure is right. Of a wrong answer, only those at fault."""
    for entry in (entry for frame in frames_of(example.request) for entry in frame.entries):
        value = entry.value
        marks = [each.allowed for each in example.stretches if each.start < value.end and value.start < each.end]
        is_blamed = any(not allowed & Allowed.SOUND for allowed in marks)
        is_claimed = all(allowed & Allowed.SUPPORTED for allowed in marks)
        if entry.puzzle and not value.HasField("range_end") and (is_blamed if example.is_wrong else is_claimed):
            yield entry.puzzle, not example.is_wrong


def moved(puzzle: Puzzle, rng: random.Random) -> Puzzle | None:
    """As round as it was, or roundness would give it away."""
    value, sign = pb.Value(), rng.choice((-1, 1))
    value.CopyFrom(puzzle.target.value)
    if value.kind in AMOUNTS:
        grains = round(2 ** digits_of(value))
        factor = 1 + sign * rng.randint(1, max(1, int(grains * rng.uniform(0, _MOST_MOVE)))) / max(grains, 2)
        value.amount, value.written = round(value.amount * factor, 6), round(value.written * factor, 6)
    elif value.kind == pb.VALUE_KIND_DATE and value.day:
        value.day = (value.day - 1 + sign * rng.choice((1, 2, 3, 7, 10))) % 28 + 1
    elif value.kind == pb.VALUE_KIND_TIME:
        value.amount = (value.amount + sign * rng.choice((10, 15, 30, 60))) % (24 * 60)
    elif value.kind == pb.VALUE_KIND_WEEKDAY:
        value.amount = (value.amount + sign) % 7
    is_known = any(compare(value, each.value) is Match.AGREES for each in (puzzle.target, *puzzle.figures))
    return None if is_known else puzzle._replace(target=puzzle.target._replace(value=value))


def cases_of(puzzles: Iterable[tuple[Puzzle, bool]]) -> Iterator[Case]:
    def case(puzzle: Puzzle, is_right: bool) -> Case:
        own, rivals = ([traits for _, traits in side] for side in puzzle.candidates())
        return Case(is_right, figure_traits(puzzle.target), own, rivals)

    rng = random.Random(0)
    for puzzle, is_right in puzzles:
        yield case(puzzle, is_right)._replace(weight=1 if is_right else _WRITTEN_WRONG)
        if is_right and (wrong := moved(puzzle, rng)):
            yield case(wrong, is_right=False)


def examples_in(part: str, data: Path | None, limit: int) -> list[Example]:
    """Each exchange with a worked figure, wholly right and with its sums wrong."""
    exchanges = [
        (source, exchange, sums)
        for source in variants.sources_in(part)
        for exchange in source.exchanges
        if (sums := [number for number, place in enumerate(exchange.places) if place.kind == "sum"])
    ]
    chosen = random.Random(0).sample(exchanges, min(limit, len(exchanges)))
    examples = [variants.variant(source, each, wrong) for source, each, sums in chosen for wrong in ((), sums[-1:])]
    buckets = public.TRAIN_BUCKETS if part == variants.TRAIN else public.DEVELOPMENT_BUCKETS
    groups = public.groups_in(data / "tatqa.jsonl", buckets) if data else []
    return examples + [example for group in groups for example in group if not example.is_wrong]


class Model:
    """The odds that `dlos_facts.calculator.weighing` gives, for all cases at once."""

    def __init__(self, cases: Sequence[Case], names: DictVectorizer) -> None:
        self.is_right = np.array([case.is_right for case in cases])
        self.sizes = np.array([case.weight for case in cases])
        self._figures = names.transform([case.figure for case in cases])
        self._sides = [
            (sign, names.transform([t for each in side for t in each]), np.repeat(range(len(side)), [*map(len, side)]))
            for sign, side in ((1, [case.own for case in cases]), (-1, [case.rivals for case in cases]))
        ]

    def logits(self, weights: Any) -> Any:
        return self._figures @ weights + sum(sign * np.log(sums) for sign, *_, sums in self._odds(weights))

    def loss(self, weights: Any) -> tuple[float, Any]:
        logits = self.logits(weights)
        errors = self.sizes * (expit(logits) - self.is_right)
        slope = self._figures.T @ errors + 2 * _SHRINKING * weights
        for sign, traits, owners, odds, sums in self._odds(weights):
            slope += sign * traits.T @ (odds * (errors / sums)[owners])
        losses = np.logaddexp(0, np.where(self.is_right, -logits, logits))
        return self.sizes @ losses + _SHRINKING * weights @ weights, slope

    def _odds(self, weights: Any) -> Iterator[tuple[int, Any, Any, Any, Any]]:
        for sign, traits, owners in self._sides:
            odds = np.exp(np.minimum(traits @ weights, 30))
            yield sign, traits, owners, odds, 1 + np.bincount(owners, odds, len(self.is_right))


def fit(training: Sequence[Case], development: Sequence[Case]) -> dict[str, float]:
    names = DictVectorizer().fit(traits for case in training for traits in (case.figure, *case.own, *case.rivals))
    weights = minimize(Model(training, names).loss, np.zeros(len(names.feature_names_)), jac=True, method="L-BFGS-B").x
    held_out = Model(development, names)
    area = roc_auc_score(held_out.is_right, held_out.logits(weights), sample_weight=held_out.sizes)
    print(f"{len(development)} figures: AUC {area:.3f}")
    named = zip(names.feature_names_, weights, strict=True)
    return {name: round(float(weight), 2) for name, weight in named if abs(weight) >= 0.03}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of the public sets")
    parser.add_argument("--limit", type=int, default=1500, help="the most exchanges to use")
    options = parser.parse_args()
    training, development = (
        list(cases_of(each for e in examples_in(part, options.data, options.limit) for each in puzzles_in(e)))
        for part in (variants.TRAIN, variants.DEVELOPMENT)
    )
    WEIGHTS.write_text(json.dumps(fit(training, development), indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
