"""Finds where the output says what an example sentence says: vectors first, then NLI on the near matches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dlos_sdk import CheckRequest, Entailment, Label, Unit
from dlos_state.lexicon import COEFFICIENTS, HAN, probability
from dlos_state.models import Models, Vectors, entailment_features
from dlos_state.pieces import Piece, pieces_of
from dlos_state.stance import is_meant_otherwise, stance_features, stance_of_example

Features = dict[str, float]
Candidate = tuple[str, Features]

_NEAR = 0.25
_EXAMPLES_WEIGHED, _EXAMPLES_ASKED = 6, 5
_SAYS, _SURE = 0.5, 0.9
# Examples come nearest first, so after such an answer the others hardly ever match. Skipping them halves the work.
_HOPELESS = 0.01
# A counter-example counts against a match once it is almost as near as the nearest example.
_UNLESS_MARGIN = 0.25
# From here on a piece restates a counter-example, and the author has the last word.
_RESTATES = 0.9


@dataclass(frozen=True)
class Examples:
    means: Sequence[str]
    unless: Sequence[str] = ()


@dataclass(frozen=True)
class Match:
    piece: Piece
    example: str
    probability: float
    features: Features

    @property
    def holds(self) -> bool:
        return self.probability >= 0.5

    def unit(self, part: str, rule_id: str) -> Unit:
        """A near miss has no risk, or several of them would add up to a finding that no rule backs."""
        return Unit(
            start=self.piece.start,
            end=self.piece.end,
            part=part,
            rule_id=rule_id,
            label=Label.LABEL_VIOLATED if self.holds else Label.LABEL_CONSISTENT,
            risk=self.probability if self.holds else 0,
            features={name: value for name, value in self.features.items() if value} | {"match": self.probability},
        )


class Meanings:
    def __init__(self, call: CheckRequest, models: Models) -> None:
        self._call = call
        self._models = models

    def expect(self, examples: Sequence[str]) -> None:
        """Fetches the vectors of many rules in one call."""
        if examples and self._pieces:
            self._models.embed(examples, keep=True)

    def nearest(self, examples: Sequence[str]) -> float:
        return float(self._cosines(examples).max()) if self._pieces else 0.0

    def find(self, examples: Examples) -> list[Match]:
        """The best match of each piece that came near."""
        matches = []
        for piece, candidates in self.candidates(examples):
            best = None
            for example, features in self.ask(piece, worth_asking(candidates, COEFFICIENTS["doubt"]), examples.unless):
                match = Match(piece, example, probability(COEFFICIENTS["meaning"], features), features)
                best = match if not best or match.probability > best.probability else best
                if best.holds or best.probability < _HOPELESS:
                    break
            if best:
                matches.append(best)
        return matches

    def candidates(self, examples: Examples) -> Iterator[tuple[Piece, list[Candidate]]]:
        """Each piece that lies near, with the examples that it may mean and what is known of them without NLI."""
        if not examples.means or not self._pieces:
            return
        cosines = self._cosines(examples.means)
        rows = np.flatnonzero(cosines.max(axis=1) >= _NEAR)
        if not rows.size:
            return
        centre = self._models.embed(examples.means, keep=True).sum(axis=0)
        central = self._vectors @ centre / np.linalg.norm(centre)
        excepted = self._cosines(examples.unless).max(axis=1) if examples.unless else np.full(len(cosines), -1)
        for row in rows:
            piece, near = self._pieces[row], dict(zip(examples.means, cosines[row].tolist(), strict=True))
            nearest = max(near.values())
            if excepted[row] >= max(nearest, _RESTATES):
                continue
            shared = {
                "nearest": nearest,
                "central": float(central[row]),
                "has_unless": float(bool(examples.unless)),
                "unless": max(0, float(excepted[row]) - nearest + _UNLESS_MARGIN),
            }
            found = [
                (example, shared | {"similarity": near[example]} | stance_features(piece.stance, piece.around, shown))
                for example in sorted(_readable(piece, examples.means), key=lambda example: -near[example])
                if not is_meant_otherwise(piece.stance, shown := stance_of_example(example))
            ]
            yield piece, found[:_EXAMPLES_WEIGHED]

    def ask(self, piece: Piece, candidates: Sequence[Candidate], unless: Sequence[str]) -> Iterator[Candidate]:
        """Adds the model's answer to each, but where a counter-example lies nearer, only a clear answer counts."""
        for example, features in candidates:
            answer = self._entail(piece, example)
            if features["unless"] >= _UNLESS_MARGIN:
                cosines = self._models.embed(unless, keep=True) @ self._models.embed([piece.text])[0]
                if answer.entailment < _SURE or self._entail(piece, unless[cosines.argmax()]).entailment >= _SAYS:
                    continue
            yield example, features | entailment_features(answer)

    def _entail(self, piece: Piece, example: str) -> Entailment:
        return self._models.entail(piece.in_context, example, piece.language, "en" if example.isascii() else "")

    @cached_property
    def _pieces(self) -> list[Piece]:
        return list(pieces_of(self._call))

    @cached_property
    def _vectors(self) -> Vectors:
        return self._models.embed([piece.text for piece in self._pieces])

    def _cosines(self, examples: Sequence[str]) -> Vectors:
        return self._vectors @ self._models.embed(examples, keep=True).T


def worth_asking(candidates: Sequence[Candidate], doubt: Features) -> list[Candidate]:
    return [candidate for candidate in candidates if probability(doubt, candidate[1]) >= 0.5][:_EXAMPLES_ASKED]


def _readable(piece: Piece, examples: Sequence[str]) -> Sequence[str]:
    """The model is at its best within one language, and English alone never needs the large one."""
    chinese = bool(HAN.search(piece.text))
    return [example for example in examples if bool(HAN.search(example)) == chinese] or examples
